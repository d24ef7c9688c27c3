"""What the doctor says of the mod. It asks the real Claude Code, and needs no server."""

import json

import pytest

from tests.support.developer import Developer
from tests.support.http_stub import http_stub
from tests.support.projects import write
from tests.support.real_agents import ClaudeCode


@pytest.fixture
def developer(tmp_path):
    developer = Developer(tmp_path)
    developer.run("ctxbox", "init", "--agent", "claude-code")
    return developer


def folding_line(developer, *, trusted=True):
    with http_stub(lambda *_: (404, "text/plain", b"")) as model:
        env = ClaudeCode(developer, trusted=trusted).environment(model)
        said = developer.run("ctxbox", "doctor", check=False, **env).stdout
    return next(" ".join(line.split()) for line in said.splitlines() if " folding " in line)


def test_it_says_whether_claude_code_loads_the_mod_and_why_not(developer):
    (developer.bin / "claude").symlink_to(ClaudeCode.program)
    assert folding_line(developer) == "ok folding Claude Code loads the mod"
    assert "does not trust this project" in folding_line(developer, trusted=False)
    write(developer.home, {".claude/settings.json": '{"enabledPlugins": {"ctxbox-fold@skills-dir": false}}'})
    assert "the mod is disabled" in folding_line(developer)
    policy = {"pluginConfigs": {"cc-plugin-sec-default@builtin": {"options": {"allowManagedModsOnly": True}}}}
    write(developer.home, {".claude/remote-settings.json": json.dumps(policy)})
    assert "allowManagedModsOnly` is true" in folding_line(developer)
    write(developer.project, {".ctxbox.toml": "fold = false"})
    assert folding_line(developer) == "skip folding .ctxbox.toml has fold = false"


def test_mods_that_are_turned_off_by_other_means_than_a_setting_are_named(developer):
    (developer.bin / "claude").symlink_to(ClaudeCode.program)
    developer.env["CLAUDE_CODE_SAFE_MODE"] = "1"
    assert "mods are turned off" in folding_line(developer)


def test_a_claude_code_without_mods_is_named(developer):
    write(developer.bin, {"claude": "#!/bin/sh\necho '2.1.90 (Claude Code)'"})
    (developer.bin / "claude").chmod(0o755)
    assert "2.1.90 has no mods" in folding_line(developer)


def test_without_the_program_it_goes_by_the_mods_last_start(developer):
    assert "has not loaded the mod here yet" in folding_line(developer)
    start = {"version": 1, "event": "start", "session": "s1", "folder": str(developer.project)}
    developer.run("ctxbox", "fold", input=json.dumps(start))
    assert folding_line(developer).startswith("ok folding Claude Code last loaded the mod")
