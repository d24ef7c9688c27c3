"""What the user wrote under our names outlives `ctxbox init` and `ctxbox init --remove`."""

import json

import pytest

from ctxbox.agents.contract import Programs
from ctxbox.agents.table import load_agent
from ctxbox.client.init.files import apply
from ctxbox.client.init.ownership import plan_agent
from ctxbox.client.init.switches import switched_off
from tests.support.projects import write

BRIDGE = {"command": "ctxbox", "args": ["mcp"]}


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("CTXBOX_HOME", str(tmp_path / "mine"))
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


def init(root, agent, *, remove=False, programs=None):
    """Returns the entries that are reported as the user's."""
    edits = plan_agent(root, load_agent(agent), programs or Programs(), remove=remove)
    for edit in edits:
        apply(edit)
    return [name for edit in edits for name in edit.foreign]


def files(root):
    return {str(path.relative_to(root)): path.read_text() for path in root.rglob("*") if path.is_file()}


def servers(entry, table="mcpServers"):
    return json.dumps({table: {"ctxbox": entry}})


OWN_ENTRIES = [
    ("claude-code", ".mcp.json", servers({"type": "http", "url": "https://x.test/mcp"})),
    ("claude-code", ".mcp.json", servers(BRIDGE | {"command": "/opt/bin/ctxbox", "env": {"A": "b"}})),
    ("claude-code", ".mcp.json", servers(BRIDGE | {"command": "/opt/bin/ctxbox"})),
    ("claude-code", ".mcp.json", servers(BRIDGE)),
    ("codex", ".codex/config.toml", '[mcp_servers.ctxbox] # mine\ncommand = "/opt/ctxbox"\nargs = ["mcp"]\n'),
    ("cursor", ".cursor/mcp.json", servers(BRIDGE)),
    ("vscode", ".vscode/mcp.json", servers(BRIDGE, "servers")),
]


@pytest.mark.parametrize(("agent", "name", "original"), OWN_ENTRIES)
def test_an_entry_that_was_there_first_is_never_touched(root, agent, name, original):
    write(root, {name: original})
    for remove in (True, False, False, True, True):
        init(root, agent, remove=remove)
        assert files(root)[name] == original
        assert (len(files(root)) == 1) == remove


@pytest.mark.parametrize(
    ("agent", "name", "original"),
    [
        ("claude-code", ".claude/settings.json", '{"enabledMcpjsonServers": ["ctxbox"]}'),
        ("gemini-cli", ".gemini/settings.json", servers(BRIDGE)),
        ("opencode", "opencode.json", servers({"type": "local", "command": ["/opt/ctxbox", "mcp"]}, "mcp")),
    ],
)
def test_ours_come_out_from_beside_theirs_in_one_file(root, agent, name, original):
    write(root, {name: original})
    init(root, agent)
    init(root, agent)
    assert files(root)[name] != original
    init(root, agent, remove=True)
    assert files(root) == {name: original}


@pytest.mark.parametrize(
    ("entry", "is_kept"),
    [(BRIDGE, False), (BRIDGE | {"env": {"A": "b"}}, True), (BRIDGE | {"args": ["mcp", "-v"]}, True)],
)
def test_a_teammate_with_no_record_deletes_only_an_entry_of_exactly_our_shape(root, monkeypatch, entry, is_kept):
    write(root, {".mcp.json": servers(entry)})
    init(root, "claude-code")
    monkeypatch.setenv("CTXBOX_HOME", str(root.parent / "theirs"))
    assert init(root, "claude-code", remove=True) == (["mcpServers.ctxbox"] if is_kept else [])
    assert files(root) == ({".mcp.json": servers(entry)} if is_kept else {})


def test_once_the_user_deletes_their_entry_the_next_one_is_ours(root):
    write(root, {".mcp.json": servers(BRIDGE | {"command": "/opt/ctxbox"})})
    assert init(root, "claude-code") == ["mcpServers.ctxbox"]
    (root / ".mcp.json").unlink()
    assert init(root, "claude-code") == []
    init(root, "claude-code", remove=True)
    assert files(root) == {}


def test_our_entry_follows_a_moved_install_and_keeps_what_was_added_to_it(root):
    init(root, "claude-code", programs=Programs("/old/ctxbox", "/old/ctxbox-hook"))
    write(root, {".mcp.json": servers(BRIDGE | {"command": "/old/ctxbox", "env": {"A": "b"}})})
    init(root, "claude-code")
    assert files(root)[".mcp.json"] == servers(BRIDGE | {"env": {"A": "b"}})


def test_an_existing_jsonc_is_edited_and_no_second_config_appears(root):
    original = '{\n  // mine\n  "theme": "dark",\n}\n'
    write(root, {"opencode.jsonc": original})
    init(root, "opencode")
    assert "opencode.json" not in files(root)
    assert '"mcp"' in files(root)["opencode.jsonc"]
    write(root, {"opencode.json": "{}"})
    init(root, "opencode")
    init(root, "opencode", remove=True)
    assert files(root) == {"opencode.jsonc": original, "opencode.json": "{}"}


@pytest.mark.parametrize(
    ("agent", "settings", "named"),
    [
        ("claude-code", {"../home/.claude/settings.json": '{"disableAllHooks": true}'}, "is true in ~/.claude"),
        ("claude-code", {".claude/settings.local.json": '{"disabledMcpjsonServers": ["ctxbox"]}'}, 'lists "ctxbox"'),
        ("claude-code", {".claude/settings.local.json": '{"disabledMcpjsonServers": ["other"]}'}, None),
        ("claude-code", {".claude/settings.local.json": "{oops"}, None),
        (
            "claude-code",
            {
                ".claude/settings.json": '{"disableAllHooks": true}',
                ".claude/settings.local.json": '{"disableAllHooks": false}',
            },
            None,
        ),
        ("codex", {"../home/.codex/config.toml": "[features]\nhooks = false"}, "`features.hooks` is false"),
        ("gemini-cli", {".gemini/settings.json": '{"hooksConfig": {"enabled": false}}'}, "`hooksConfig.enabled`"),
        ("opencode", {"opencode.jsonc": servers({"enabled": False}, "mcp")}, "`mcp.ctxbox.enabled`"),
    ],
)
def test_a_setting_that_turns_us_off_is_named_unless_a_nearer_file_overrides_it(root, agent, settings, named):
    write(root, settings)
    loaded = load_agent(agent)
    found = list(switched_off(root, loaded.title, loaded.off_switches))
    assert [named in fact for fact in found] == ([True] if named else [])
