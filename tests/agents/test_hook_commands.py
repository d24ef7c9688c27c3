"""Runs each agent's hook command in the shells that agents use. Windows PowerShell exists only on Windows."""

import json
import random
import subprocess

import pytest

from ctxbox.agents.contract import ConfigFile, Programs
from ctxbox.agents.launching import hook_command
from ctxbox.agents.table import DIALECTS, load_agent
from ctxbox.client.init.entries import with_entries, without_entries
from tests.support.conda import install_from_conda_forge

AGENTS = [name for name in DIALECTS if name != "opencode"]  # its plugin starts the hook without a shell
ECHO = '#!/bin/sh\necho "$@"\ncat\n'
AWKWARD = '我的 it\'s ‘a’ "b" “c” $HOME `d` (e) & 50%; #f, @g {h} [i]'
EVENT = json.dumps({"prompt": "修复 café"}, ensure_ascii=False)


@pytest.fixture(params=["sh", "bash", "pwsh"])
def run(request, tmp_path):
    """Runs a line as an agent does, with the event on stdin."""
    shell = [request.param, "-c"]
    if request.param == "pwsh":
        shell = [install_from_conda_forge("powershell=7.6.6") / "pwsh", "-NoProfile", "-NonInteractive", "-Command"]
    env = {"HOME": str(tmp_path), "PATH": f"{tmp_path}/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}
    env |= {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    options = {"input": EVENT, "capture_output": True, "encoding": "utf-8"}
    return lambda line, **more: subprocess.run([*shell, line], env=env | more, **options)


def install(folder, script=ECHO):
    folder.mkdir(parents=True)
    hook = folder / "ctxbox-hook"
    hook.write_text(script)
    hook.chmod(0o755)
    return Programs(hook=str(hook))


def hooks_file(agent, programs):
    configs = [each for each in load_agent(agent).configs(programs) if isinstance(each, ConfigFile)]
    return next(each for each in configs if any(entry.path[0] == "hooks" for entry in each.entries))


def command_of(agent, programs):
    entry = next(entry.value for entry in hooks_file(agent, programs).entries if entry.path[0] == "hooks")
    return entry.get("hooks", [entry])[0]["command"]


@pytest.mark.parametrize("agent", AGENTS)
def test_the_hook_gets_the_event_and_its_answer_comes_back(agent, run, tmp_path):
    install(tmp_path / "bin")
    for programs in (Programs(), install(tmp_path / AWKWARD)):
        done = run(command_of(agent, programs))
        assert (done.returncode, done.stdout.rstrip("\n")) == (0, f"{agent}\n{EVENT}"), done.stderr


def test_a_tool_calls_hook_is_spared_only_while_the_mod_carries_that_sessions_events(run, tmp_path):
    config = hooks_file("claude-code", install(tmp_path / AWKWARD))
    (line,) = (entry.value["hooks"][0]["command"] for entry in config.entries if entry.path[-1] == "PostToolUse")
    for carried in ({}, {"CTXBOX_CARRIED": "another"}):
        done = run(line, CLAUDE_CODE_SESSION_ID="s1", **carried)
        assert (done.returncode, done.stdout.rstrip("\n"), done.stderr) == (0, f"claude-code\n{EVENT}", "")
    done = run(line, CLAUDE_CODE_SESSION_ID="s1", CTXBOX_CARRIED="s1")
    assert done.returncode == 0 and bool(done.stdout) == ("pwsh" in str(done.args[0]))


def test_a_hook_that_is_missing_or_fails_blocks_nothing(run, tmp_path):
    failing = install(tmp_path / "my tools", "#!/bin/sh\nexit 2\n")
    for programs in (Programs(), Programs(hook="/no such/ctxbox-hook"), failing):
        done = run(command_of("claude-code", programs))
        assert (done.returncode, done.stdout) == (0, "")
    assert run(command_of("cursor", Programs())).returncode not in (0, 2)  # it takes those two for a verdict


def test_any_folder_can_hold_the_hook(run, tmp_path):
    choose = random.Random(8)
    names = ["".join(choose.choices(AWKWARD + "''‚‛„!*?~<>|=", k=6)) for _ in range(40)]
    installed = [install(tmp_path / name / str(n), f"#!/bin/sh\necho {n}\n") for n, name in enumerate(names)]
    done = run("\n".join(hook_command(programs, "codex", always_succeeds=False) for programs in installed))
    assert done.stdout.split() == [str(n) for n in range(40)], done.stderr


@pytest.mark.parametrize("agent", AGENTS)
def test_no_command_has_what_windows_powershell_cannot_parse(agent):
    command = command_of(agent, Programs(hook="C:/Users/Jo O'Neil/ctxbox-hook.exe"))
    assert command.removesuffix(" ; exit 0") == f"""C:/'Users/Jo O'"'"'Neil/ctxbox-hook.exe' {agent}"""


@pytest.mark.parametrize(
    "earlier",
    [
        "ctxbox-hook codex || exit 0",
        "'/my tools/ctxbox-hook' codex; exit 0",
        "& 'C:/Jo''s/ctxbox-hook.exe' codex",
        hook_command(Programs(hook=f"/{AWKWARD}/ctxbox-hook"), "codex"),
    ],
)
def test_any_earlier_form_is_updated_and_removed(earlier):
    config = hooks_file("codex", Programs())
    current = with_entries(config, "")
    old = current.replace(json.dumps(command_of("codex", Programs())), json.dumps(earlier))
    assert old != current
    assert json.loads(with_entries(config, old)) == json.loads(current)
    assert without_entries(config, old) == ""
