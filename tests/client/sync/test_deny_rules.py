import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxbox.agents.claude_code import deny_rules as claude_code
from ctxbox.agents.deny_rules import Anchors
from ctxbox.agents.opencode import deny_rules as opencode
from ctxbox.client.hidden_paths import HiddenPaths
from ctxbox.git.index import parse_index
from tests.support.projects import write

KEYS = st.sampled_from(["permissions", "permission", "deny", "read", "action", "sandbox", "filesystem", "denyRead"])


def hides(folder, path, *projects):
    hidden = HiddenPaths(str(folder), [*map(str, projects)])
    assert not hidden.fault
    return hidden.hides(path)


def settings(*rules):
    return json.dumps({"permissions": {"allow": ["Read(**)"], "deny": ["Bash(curl *)", "Edit(**)", *rules]}})


@pytest.mark.parametrize(
    ("file", "rule", "hidden", "shown"),
    [
        ("work/app/.claude/settings.json", "./secrets/**", "a/secrets/x", "secrets.py"),
        ("work/app/.claude/settings.json", "/data/*.csv", "data/a.csv", "x/data/a.csv"),
        ("work/app/.claude/settings.local.json", "*.sqlite", "a/b.sqlite", "a/b.sql"),
        (".claude/settings.json", "**/plans.md", "a/plans.md", "a/plan.md"),
        (".claude/settings.json", "~/work/*/notes/**", "notes/a", "x/notes/a"),
        (".claude/settings.json", "//**/app/*.db", "a.db", "x/a.db"),
        (".claude/settings.json", "~/work/**", "anything", None),
        (".claude/settings.json", "/src/**", None, "src/a"),
        (".claude/settings.json", "~/other/**", None, "other/a"),
    ],
)
def test_claude_codes_read_rules_are_anchored_as_it_anchors_them(home, file, rule, hidden, shown):
    write(home, {file: settings(f"Read({rule})")})
    assert hidden is None or hides(home / "work/app", hidden)
    assert shown is None or not hides(home / "work/app", shown)


def test_settings_that_are_not_quite_json_still_deny(home):
    text = '\ufeff{ // mine\r\n"permissions": {"deny": ["Read(a[12])", "Read(b)",], "allow": ["Read(c)"]}}'
    write(home, {"app/.claude/settings.json": text})
    assert [hides(home / "app", name) for name in ("a1", "b", "c")] == [True, True, False]


CODEX = """
[permissions.work.filesystem]
":root" = "deny"
"~" = "deny"
"~/app/dumps" = "deny"
":workspace_roots" = { "." = "write", "**/*.csv" = "deny" }
"""
OPENCODE = {"permission": {"read": {"*": "allow", "*.csv": "deny", "open.csv": "allow", "dumps/*": "deny"}}}
OPENCODE_2 = {"permissions": [{"action": "read", "resource": each, "effect": "deny"} for each in ("*.csv", "~/app/d*")]}
OPENCODE_ANY_TOOL = {"permission": {"*": {"x*.csv": "deny", "du*/b": "deny"}, "edit": {"*.py": "deny"}}}
CLAUDE_CREDENTIALS = {"files": [{"path": "dumps", "mode": "mask"}, {"path": "~/app/x/a.csv", "mode": "mask"}]}
CLAUDE_SANDBOX = {"sandbox": {"filesystem": {"denyRead": ["~/", "./dumps", "**/*.csv"]}}}


@pytest.mark.parametrize(
    ("file", "content"),
    [
        (".codex/config.toml", CODEX),
        (".codex/work.config.toml", CODEX),
        ("app/.codex/config.toml", CODEX),
        (".config/opencode/config.json", json.dumps(OPENCODE_ANY_TOOL)),
        ("app/.claude/settings.json", json.dumps({"sandbox": {"credentials": CLAUDE_CREDENTIALS}})),
        ("app/opencode.jsonc", "// mine\n" + json.dumps(OPENCODE)),
        (".config/opencode/opencode.json", json.dumps(OPENCODE_2)),
        ("app/.claude/settings.json", json.dumps(CLAUDE_SANDBOX)),
        ("app/.claude/settings.json", settings("Read(*.csv)", "Read(../app/dumps/**)").encode("utf-16")),
        ("app/.geminiignore", "*.csv\r\ndumps\\\r\n"),
    ],
)
def test_each_agents_way_of_denying_a_read_is_obeyed(home, file, content):
    write(home, {file: content})
    assert [hides(home / "app", path) for path in ("x/a.csv", "dumps/a/b", "x/a.py")] == [True, True, False]


def test_opencode_takes_a_bracket_for_itself_and_reads_the_file_that_a_variable_names(home, monkeypatch):
    write(home, {"mine.json": json.dumps({"permission": {"read": {"pages/[id]/*": "deny"}}}), "app/a": ""})
    monkeypatch.setenv("OPENCODE_CONFIG", str(home / "mine.json"))
    assert hides(home / "app", "pages/[id]/a.ts") and not hides(home / "app", "pages/i/a.ts")


def test_a_name_in_another_encoding_is_still_denied(home):
    write(home, {"app/.cursorignore": "données/\n".encode("cp1252")})
    assert hides(home / "app", "données/a") and not hides(home / "app", "docs/a")


def test_a_worktree_obeys_the_local_settings_of_its_main_checkout(home):
    write(home, {"app/.git/HEAD": "", "app/.claude/settings.local.json": settings("Read(/plan)")})
    linked = write(home / "linked", {".git": f"gitdir: {home}/app/.git/worktrees/linked"})
    assert hides(linked, "plan") and not hides(linked, "other")


@given(
    st.recursive(
        st.none() | st.text("a*/!~.", max_size=5), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner)
    )
)
def test_settings_of_any_shape_give_patterns(value):
    for rules in (claude_code.DENY_RULES, opencode.DENY_RULES):
        for base, lines in rules.parse(json.dumps(value), Anchors(project="/p", home="/h", source="/p")):
            assert base.startswith("/") and all(lines)


def test_an_ignore_file_can_undo_only_its_own_lines(home):
    files = {".cursorignore": "# x\n*.csv\n!open.csv\n!c\n", ".geminiignore": "dump/\n!a.csv"}
    app = write(home / "app", files | {".claude/settings.json": settings("Read(c)")})
    assert [hides(app, name) for name in ("a.csv", "dump/x", "c", "open.csv")] == [True, True, True, False]


def test_a_checkouts_rules_reach_its_subfolders_and_its_other_worktrees(home):
    app = write(home / "app", {".git/HEAD": "", ".claude/settings.local.json": settings("Read(/web/keys/**)")})
    assert hides(app / "web", "keys/a", app)
    assert not hides(app / "api", "keys/a", app)
    assert hides(home / "linked", "web/keys/a", app)
    assert hides(write(app / "trees/inner", {".git": "gitdir: x"}), "web/keys/a", app)


@given(st.sampled_from([2, 3, 4]), st.binary(max_size=400))
def test_any_bytes_can_be_read_as_a_git_index(version, rest):
    entries, _ = parse_index(b"DIRC" + version.to_bytes(4) + b"\xff" * 4 + rest)
    assert len(entries) <= len(rest) // 62
