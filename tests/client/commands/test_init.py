import json

import pytest

from ctxbox.agents.table import DIALECTS
from ctxbox.base.json_text import JsonText
from tests.support.developer import Developer

MOD = ".claude/skills/ctxbox-fold"
MOD_FILES = {
    f"{folder}/{name}"
    for folder in (MOD, ".claude/skills/ctxbox-events")
    for name in (".claude-plugin/plugin.json", "hooks/hooks.json", "hooks/ctxbox.js")
}
CLAUDE_CODES = {".mcp.json", ".claude/settings.json", *MOD_FILES}
READ_BACK = ["mcp__ctxbox__ctx_read", "mcp__ctxbox__ctx_search"]


@pytest.fixture
def developer(tmp_path):
    developer = Developer(tmp_path)
    for folder in (".claude", ".codex"):
        (developer.home / folder).mkdir()
    return developer


def files(developer):
    found = (file for file in developer.project.rglob("*") if file.is_file() and ".git" not in file.parts)
    return {file.relative_to(developer.project).as_posix(): file.read_text() for file in found}


def hook_command(developer):
    return json.loads(files(developer)[".claude/settings.json"])["hooks"]["SessionStart"][0]["hooks"][0]["command"]


def test_init_wires_the_checkouts_root_without_the_token_and_remove_undoes_it(developer):
    (developer.project / "src").mkdir()
    login = {"CTXBOX_URL": "http://ctxbox.invalid", "CTXBOX_TOKEN": "my-own-token"}
    assert "trust the hooks" in developer.run("ctxbox", "init", cwd=developer.project / "src", **login).stdout
    wired = files(developer)
    assert set(wired) == {*CLAUDE_CODES, ".codex/config.toml", ".codex/hooks.json"}
    assert not any(private in str(wired) for private in (*login.values(), str(developer.bin)))
    assert developer.run("ctxbox", "init").stdout.count("unchanged") == len(wired)
    developer.run("ctxbox", "init", "--remove", "--agent", "codex")
    assert set(files(developer)) == CLAUDE_CODES


def test_init_says_what_folding_stores_or_that_it_is_off(developer):
    said = developer.run("ctxbox", "init").stdout
    assert "Stored on the server" in said and "`fold = false`" in said
    (developer.project / ".ctxbox.toml").write_text("fold = false")
    said = developer.run("ctxbox", "init").stdout
    assert "Folding is off" in said and "Stored on the server" not in said


@pytest.mark.parametrize("allowed", [[], ["Bash(ls)"], READ_BACK[:1]])
def test_only_the_tools_that_read_back_are_allowed_and_the_users_own_rules_come_back(developer, allowed):
    settings = developer.project / ".claude/settings.json"
    settings.parent.mkdir()
    original = json.dumps({"permissions": {"allow": allowed}})
    settings.write_text(original)
    for _ in range(2):
        developer.run("ctxbox", "init", "--agent", "claude-code")
        assert sorted(json.loads(settings.read_text())["permissions"]["allow"]) == sorted({*allowed, *READ_BACK})
    developer.run("ctxbox", "init", "--remove")
    assert files(developer) == {".claude/settings.json": original}


def test_a_mod_that_a_formatter_or_another_version_wrote_is_still_ours(developer):
    developer.run("ctxbox", "init", "--agent", "claude-code")
    wired = files(developer)
    for name in MOD_FILES:
        (developer.project / name).write_text(wired[name].replace("{", "{\n\t").replace("VERSION = ", "VERSION = -"))
    developer.run("ctxbox", "init", "--agent", "claude-code")
    assert files(developer) == wired


def test_one_malformed_file_stops_every_change(developer):
    (developer.project / ".codex").mkdir()
    (developer.project / ".codex/hooks.json").write_text("{oops")
    done = developer.run("ctxbox", "init", check=False)
    assert done.returncode == 1 and "hooks.json" in done.stderr and "Traceback" not in done.stderr
    assert files(developer) == {".codex/hooks.json": "{oops"}


def test_a_teammate_without_the_client_is_not_blocked(developer):
    developer.run("ctxbox", "init")
    assert developer.run("sh", "-c", hook_command(developer), input="{}", PATH="/usr/bin:/bin").stdout == ""


def test_a_client_off_the_path_is_named_by_its_quoted_path(developer):
    assert "not on your PATH" in developer.run(str(developer.bin / "ctxbox"), "init", PATH="/usr/bin:/bin").stdout
    payload = '{"hook_event_name": "SessionStart"}'
    assert "not logged in" in developer.run("sh", "-c", hook_command(developer), input=payload, PATH="/bin").stdout


def test_a_hook_that_does_not_run_is_found_out(developer):
    (developer.bin / "ctxbox-hook").write_text("#!/bin/sh\nexit 1\n")
    assert "does not run" in developer.run("ctxbox", "init", check=False).stderr
    assert files(developer) == {}


def test_init_wires_the_agents_that_it_finds_and_says_why(developer):
    (developer.home / ".codex").rmdir()
    (developer.project / "GEMINI.md").write_text("Mine.\n")
    (developer.bin / "opencode").touch(0o755)
    said = developer.run("ctxbox", "init").stdout
    assert [line for line in said.splitlines() if line.startswith("Found")] == [
        "Found Claude Code (~/.claude)",
        "Found Gemini CLI (GEMINI.md)",
        "Found OpenCode (`opencode` on the PATH)",
    ]
    assert {name.partition("/")[0] for name in files(developer)} == {
        *(".mcp.json", ".claude", "GEMINI.md", ".gemini", "opencode.json", ".opencode")
    }


def test_with_no_agent_it_prints_the_config_to_paste_without_the_token(tmp_path):
    developer = Developer(tmp_path, "https://ctxbox.invalid", "my-own-token")
    said = developer.run("ctxbox", "init").stdout
    stdio, http = (json.JSONDecoder().raw_decode("{" + part)[0]["mcpServers"] for part in said.split(":\n{")[1:])
    assert stdio["ctxbox"] == {"command": "ctxbox", "args": ["mcp"], "cwd": str(developer.project)}
    assert http["ctxbox"]["url"] == "https://ctxbox.invalid/mcp" and "my-own-token" not in said
    assert files(developer) == {}


def test_a_dry_run_shows_the_difference_and_changes_nothing(developer):
    said = developer.run("ctxbox", "init", "--dry-run").stdout
    assert '+++ b/.mcp.json\n@@ -0,0 +1,10 @@\n+{\n+  "mcpServers"' in said and files(developer) == {}
    developer.run("ctxbox", "init")
    wired = files(developer)
    assert '-  "mcpServers"' in developer.run("ctxbox", "init", "--dry-run", "--remove").stdout
    assert files(developer) == wired


@pytest.mark.parametrize("agent", DIALECTS)
def test_files_as_people_save_them_survive_wiring_and_come_back_byte_for_byte(developer, agent):
    developer.run("ctxbox", "init", "--agent", agent)
    names = [name for name in files(developer) if name.endswith((".json", ".md")) and name not in MOD_FILES]
    developer.run("ctxbox", "init", "--remove")
    assert [path.name for path in developer.project.iterdir()] == [".git"]
    json_file, markdown = '\ufeff{\r\n\t// 注释\r\n\t"mine": "a//b" /* why */\r\n}\r\n', "\ufeff# 规则\r\nMine.\r\n"
    originals = {developer.project / name: (json_file if name.endswith("n") else markdown).encode() for name in names}
    for path, content in originals.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    developer.run("ctxbox", "init", "--agent", agent)
    for path, content in originals.items():
        wired = path.read_bytes()
        assert b"ctxbox" in wired and wired.startswith(content[:14]) and wired.count(b"\n") == wired.count(b"\r\n")
        assert path.suffix == ".md" or JsonText(wired.decode("utf-8-sig")).value["mine"] == "a//b"
    assert "updated" not in developer.run("ctxbox", "init", "--agent", agent).stdout
    developer.run("ctxbox", "init", "--remove")
    assert {path: path.read_bytes() for path in originals} == originals


def test_another_file_under_the_plugins_name_is_never_replaced(developer):
    (plugin := developer.project / ".opencode/plugins/ctxbox.js").parent.mkdir(parents=True)
    plugin.write_text("// mine\n")
    assert "rename it" in developer.run("ctxbox", "init", check=False).stderr
    developer.run("ctxbox", "init", "--remove")
    assert files(developer) == {".opencode/plugins/ctxbox.js": "// mine\n"}


@pytest.mark.parametrize("agent", DIALECTS)
def test_the_hook_and_init_work_where_posix_only_modules_are_missing(developer, agent):
    (developer.home / "sitecustomize.py").write_text(
        "import os, sys\nsys.modules.update(dict.fromkeys(['fcntl', 'pwd', 'grp', 'resource', 'termios']))\n"
        "del os.getuid, os.geteuid, os.setsid, os.O_NOFOLLOW"
    )
    env = {"PYTHONPATH": str(developer.home)}
    developer.run("ctxbox", "init", "--agent", agent, **env)
    assert "not recorded (" not in developer.hook("Stop", agent=agent, env=env).stderr
    ping = """{ echo '{"id": 1, "method": "ping"}'; timeout 30 sh -c 'until [ -s out ]; do sleep 0.05; done'; }"""
    assert "not logged in" in developer.run("sh", "-c", f"{ping} | ctxbox mcp > out; cat out", **env).stdout


def test_an_agent_can_be_named_as_its_program_is(developer):
    developer.run("ctxbox", "init", "--agent", "claude")
    assert hook_command(developer) == "ctxbox-hook claude-code ; exit 0"
    assert "claude-code" in developer.run("ctxbox", "init", "--agent", "clod", check=False).stderr
