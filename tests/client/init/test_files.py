import json
import tomllib

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ctxbox.agents.contract import Programs
from ctxbox.agents.table import DIALECTS, load_agent
from ctxbox.base.errors import InvalidInputError
from ctxbox.base.json_text import JsonText
from ctxbox.client.init.entries import with_entries, without_entries
from ctxbox.client.init.files import apply, plan

SETTINGS, MCP, TOML = ".claude/settings.json", ".mcp.json", ".codex/config.toml"
FOREIGN = {"type": "command", "command": "./lint.sh"}


def config(name, programs=None):
    files = (file for agent in DIALECTS for file in load_agent(agent).configs(programs or Programs()))
    return next(file for file in files if file.path == name)


@pytest.fixture
def edit(tmp_path, monkeypatch):
    monkeypatch.setenv("CTXBOX_HOME", str(tmp_path / "home"))

    def edit(name, content=None, *, remove=False):
        path = tmp_path / name
        if content is not None:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        apply(plan(tmp_path, config(name), remove=remove))
        return path.read_bytes().decode() if path.exists() else None

    return edit


@pytest.mark.parametrize(
    ("name", "original"),
    [
        (SETTINGS, ""),
        (SETTINGS, "{}"),
        (SETTINGS, '{"hooks": {}, "enabledMcpjsonServers": [ ]}\n'),
        (SETTINGS, '\ufeff{\r\n\t// 注释 "hooks"\r\n\t"model": "a//b" // why\r\n}\r\n'),
        (SETTINGS, "{\n  // nothing yet\n}"),
        (SETTINGS, json.dumps({"hooks": {"Stop": [{"hooks": [FOREIGN]}]}, "n": 1.50}, indent=4)),
        (SETTINGS, json.dumps({"hooks": {"Stop": [{"hooks": [FOREIGN]}]}}, separators=(",", ":"))),
        (MCP, '/* a */ {"mcpServers": {\n "other": {"command": "x"} /* b */\n}}'),
        (TOML, '\ufeff# 注释\r\nmodel = "x"\r\n\r\n[mcp_servers.other]\r\ncommand = "y" # why\r\n'),
        (TOML, 'model = "x"'),
        (TOML, 'mcp_servers = { other = { command = "y" } }\n'),
        (TOML, "[mcp_servers]\n"),
    ],
)
def test_wiring_is_repeatable_keeps_the_style_and_comes_out_byte_for_byte(edit, name, original):
    wired = edit(name, original)
    bare = wired.removeprefix("\ufeff")
    value = tomllib.loads(bare) if name == TOML else JsonText(bare).value
    assert "ctxbox" in value.get("mcp_servers", value.get("mcpServers", value.get("enabledMcpjsonServers")))
    characters = iter(wired)
    assert all(character in characters for character in original if not character.isspace())
    assert wired.count("\r\n") == (wired.count("\n") if "\r\n" in original else 0)
    assert edit(name) == wired
    assert edit(name, remove=True) == original


@pytest.mark.parametrize("name", [SETTINGS, MCP, TOML])
def test_a_file_that_we_made_goes_again(edit, tmp_path, name):
    assert "ctxbox" in edit(name)
    assert edit(name, remove=True) is None
    assert list(tmp_path.iterdir()) == []


def test_what_the_user_added_since_survives_removal(edit):
    settings = json.loads(edit(SETTINGS, "{}"))
    settings["hooks"]["Stop"][0]["hooks"].append(FOREIGN)
    assert json.loads(edit(SETTINGS, json.dumps(settings), remove=True)) == {"hooks": {"Stop": [{"hooks": [FOREIGN]}]}}
    later = '\n# about the next table\n[tools]\nweb = "on"\n'
    assert edit(TOML, edit(TOML, "a = 1\n") + later, remove=True) == "a = 1\n" + later


def test_an_entry_from_another_install_is_updated_in_place_and_keeps_its_tuning():
    elsewhere = Programs("/my tools/ctxbox", "/my tools/ctxbox-hook")
    for name in (SETTINGS, MCP, TOML):
        assert with_entries(config(name), with_entries(config(name, elsewhere), "")) == with_entries(config(name), "")
    tuned = with_entries(config(TOML), "").replace('"approve"', '"prompt"')
    assert with_entries(config(TOML), tuned) == tuned
    earlier = tomllib.loads(with_entries(config(TOML), '[mcp_servers.ctxbox]\ncommand = "ctxbox"\n\n[other]\n'))
    assert earlier["mcp_servers"]["ctxbox"]["tools"] == {"ctx_fetch_and_index": {"approval_mode": "prompt"}}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (SETTINGS, b'{\n"a": 1,\n}', "Trailing comma: line 2"),
        (SETTINGS, b'{"a": 1', "line 1"),
        (SETTINGS, b"[]", "top level should be an object"),
        (SETTINGS, b'{"hooks": {"Stop": {}}}', "hooks.Stop should be a list"),
        (SETTINGS, b'{"hooks": {}, "hooks": {}}', "Duplicate key"),
        (MCP, "{}".encode("utf-16"), "UTF-16"),
        (MCP, '{"a": "中"}'.encode("gbk"), "not UTF-8"),
        (TOML, b"model = \n", "line 1"),
    ],
)
def test_a_malformed_file_is_refused_with_the_cause(edit, tmp_path, name, content, cause):
    with pytest.raises(InvalidInputError, match=cause):
        edit(name, content)
    assert (tmp_path / name).read_bytes() == content


def test_a_linked_private_file_stays_linked_and_private(edit, tmp_path):
    (tmp_path / "real.json").write_text("{}")
    (tmp_path / "real.json").chmod(0o600)
    (tmp_path / MCP).symlink_to("real.json")
    assert "ctxbox" in edit(MCP)
    assert (tmp_path / MCP).is_symlink() and (tmp_path / MCP).stat().st_mode & 0o777 == 0o600


VALUES = st.recursive(
    st.integers() | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=5,
)


@given(st.dictionaries(st.text(max_size=3), VALUES, min_size=1), st.sampled_from([None, 0, 2, "\t"]), st.booleans())
@example({"docs": "https://a.test"}, None, False)
def test_any_json_keeps_its_values_and_comes_back_with_no_record_of_the_original(value, indent, escaped):
    original = json.dumps(value, indent=indent, ensure_ascii=escaped)
    wired = with_entries(config(SETTINGS), original)
    assert json.loads(wired).items() > value.items()
    assert without_entries(config(SETTINGS), wired) == original


def test_trailing_commas_are_kept_where_the_agent_allows_them():
    document = JsonText('{\n  "a": 1,\n}', trailing_commas=True)
    document.add((), "b", 2)
    assert document.text == '{\n  "a": 1,\n  "b": 2,\n}'
    document.remove(("b",))
    assert document.text == '{\n  "a": 1,\n}'
