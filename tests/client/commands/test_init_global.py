"""`ctxbox init --global`, on a home folder of the test's own."""

import json
import threading
import time

import pytest

from ctxbox.agents.table import DIALECTS
from tests.support.developer import Developer
from tests.support.projects import write

ALL = [word for name in DIALECTS for word in ("--agent", name)]
THEIRS = {
    ".claude.json": '{\n  "primaryApiKey": "sk-mine",\n  "numStartups": 3,\n  "mcpServers": {}\n}',
    ".claude/settings.json": '\ufeff{\r\n\t"model": "opus"\r\n}\r\n',
    ".codex/config.toml": '# mine\nmodel = "gpt-5.5"',
    ".gemini/GEMINI.md": "请用中文回答\n",
    ".config/opencode/opencode.jsonc": '{\n  // mine\n  "theme": "dark",\n}\n',
}


@pytest.fixture
def developer(tmp_path):
    return Developer(tmp_path, "http://127.0.0.1:9")


def files_in(folder):
    found = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in found.items() if not name.startswith("ctxbox/")}


def init(developer, *words, **options):
    return developer.run("ctxbox", "init", "--global", *words, **options).stdout


@pytest.mark.parametrize("theirs", [{}, THEIRS])
def test_it_wires_every_agent_touches_no_project_and_is_removed_byte_for_byte(developer, theirs):
    write(developer.home, theirs)
    home, project = files_in(developer.home), files_in(developer.project)
    shown = init(developer, *ALL, "--dry-run")
    assert "b/~/.codex/hooks.json" in shown and "sk-mine" not in shown and files_in(developer.home) == home

    init(developer, *ALL)
    wired = files_in(developer.home)
    for name in (".claude.json", ".codex/config.toml", ".gemini/settings.json", ".cursor/mcp.json"):
        assert b"--global" in wired[name]
    assert {".copilot/mcp-config.json", ".copilot/hooks/ctxbox.json", ".config/opencode/plugins/ctxbox.js"} < {*wired}
    settings = wired[".claude/settings.json"]
    assert b"mcp__ctxbox__ctx_read" in settings and b"enabledMcpjsonServers" not in settings
    assert "updated" not in init(developer, *ALL) and files_in(developer.project) == project

    assert "still wire every project" in developer.run("ctxbox", "init", "--remove").stdout
    init(developer, "--remove")
    assert files_in(developer.home) == home


def test_it_follows_the_variables_that_move_an_agents_folder(developer, tmp_path):
    folders = {"CLAUDE_CONFIG_DIR": str(tmp_path / "work claude"), "CODEX_HOME": str(tmp_path / "work codex")}
    write(tmp_path, {"work claude/history.jsonl": "", "work codex/history.jsonl": ""})
    assert "Found Claude Code" in init(developer, **folders)
    assert {".claude.json", "settings.json", "skills/ctxbox-fold/hooks/ctxbox.js"} < {
        *files_in(tmp_path / "work claude")
    }
    assert {"config.toml", "hooks.json"} < {*files_in(tmp_path / "work codex")} and not files_in(developer.home)
    assert (tmp_path / "work claude/.claude.json").stat().st_mode & 0o077 == 0
    init(developer, "--remove", **folders)
    assert files_in(tmp_path / "work claude") == files_in(tmp_path / "work codex") == {"history.jsonl": b""}


def test_it_waits_for_claude_code_to_finish_rewriting_its_state(developer):
    state, lock = developer.home / ".claude.json", developer.home / ".claude.json.lock"
    lock.mkdir()
    running = threading.Thread(target=init, args=(developer, "--agent", "claude-code"))
    running.start()
    time.sleep(2)
    state.write_text('{"numStartups": 4}')
    lock.rmdir()
    running.join()
    assert json.loads(state.read_text()).keys() == {"numStartups", "mcpServers"} and not lock.exists()


def test_the_home_folder_is_not_wired_as_a_project(developer):
    done = developer.run("ctxbox", "init", "--agent", "codex", cwd=developer.home, check=False)
    assert done.returncode and "--global" in done.stderr and not files_in(developer.home)


def test_of_two_wirings_one_takes_each_event_and_a_lone_one_takes_all(developer):
    def fire(prompt, *flags):
        event = {"hook_event_name": "Stop", "session_id": "s", "last_assistant_message": prompt}
        developer.run("ctxbox-hook", "codex", *flags, input=json.dumps(event))

    for flags in ((), ("--global",), ("--global",), ()):
        fire("twice, by both", *flags)
    assert len(developer.spooled()) == 2
    for _ in range(2):
        fire("twice, by one", "--global")
    assert len(developer.spooled()) == 4


def test_cursor_leaves_claude_codes_hook_alone_only_if_it_has_its_own(developer, tmp_path):
    init(developer, "--agent", "claude-code")
    developer.hook("stop", cursor_version="3", conversation_id="c", hook_event_name="beforeSubmitPrompt", prompt="a")
    assert len(developer.spooled()) == 1
    init(developer, "--agent", "cursor")
    developer.hook("stop", cursor_version="3", conversation_id="c", hook_event_name="beforeSubmitPrompt", prompt="b")
    assert len(developer.spooled()) == 1


@pytest.mark.parametrize(
    ("config", "is_off"),
    [
        ("enabled = false", True),
        ("\ufeff# 不上传\r\nenabled = false\r\n", True),
        ('enabled = "no"', True),
        ("enabled = false\nhide = [", True),
        ("enabled = true", False),
        ("# enabled = false", False),
    ],
)
def test_a_project_can_opt_out_with_all_below_it(developer, config, is_off):
    write(developer.project, {".ctxbox.toml": config, "lib/.ctxbox.toml": "enabled = true"})
    developer.hook("Stop", last_assistant_message="Done.", cwd=str(developer.project / "lib"))
    assert bool(developer.spooled()) != is_off


def test_a_dry_run_shows_no_key_from_a_line_that_only_gains_a_comma(developer):
    key = "sk-ant-" + "a1B2" * 9
    (developer.home / ".claude.json").write_text(json.dumps({"primaryApiKey": key}, indent=2))
    shown = init(developer, "--agent", "claude-code", "--dry-run")
    assert "mcpServers" in shown and key not in shown
