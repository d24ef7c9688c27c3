import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxbox.client.hidden_paths import HiddenPaths
from ctxbox.git.index import parse_index
from tests.support.projects import write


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
