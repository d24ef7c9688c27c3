import subprocess
import sys
import unicodedata
from dataclasses import fields

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from ctxbox.base.errors import InvalidInputError
from ctxbox.base.path_patterns import rebased_lines
from ctxbox.client.hidden_paths import HiddenPaths
from ctxbox.client.secret_patterns import remember_secret_patterns
from ctxbox.client.sync.surroundings import surroundings_of
from ctxbox.config.hide import KEYS
from ctxbox.config.project import ProjectConfig, parse_project_config
from ctxbox.workspace.hidden import HiddenRules
from tests.support.projects import write
from tests.support.server import environment

PATHS = st.lists(st.sampled_from(["a", "b", "ab", "a.b"]), min_size=1, max_size=4).map("/".join)
PATTERNS = st.tuples(
    st.sampled_from(["", "/"]),
    st.lists(st.sampled_from(["a", "b", "*", "a*", "*.b", "?b", "[ab]", "a\\.b"]), min_size=1, max_size=3).map(
        "/".join
    ),
    st.sampled_from(["", "/"]),
).map("".join)


def config_hiding(pattern):
    return parse_project_config(f"hide = ['{pattern}']".encode()).hide


@given(PATTERNS, st.sampled_from(["", "**/"]), PATHS)
def test_the_quick_check_never_changes_a_verdict(pattern, start, path):
    pattern = start + pattern.lstrip("/") if start else pattern
    assert HiddenRules((), [pattern]).hides(path) == GitIgnoreSpec.from_lines([pattern]).match_file(path)


@given(st.lists(st.tuples(st.sampled_from(["", "!"]), PATTERNS).map("".join), max_size=5), PATHS)
def test_leaving_out_the_lines_that_cannot_match_never_changes_a_verdict(lines, path):
    assert HiddenRules((), lines).hides(path) == GitIgnoreSpec.from_lines(lines).match_file(path)


@given(PATTERNS, PATHS)
def test_a_pattern_means_the_same_from_a_folder_above_or_below(pattern, path):
    def hides(lines, relative):
        return HiddenRules((), lines).hides(relative)

    assert hides(rebased_lines([pattern], "/top", "/top/a"), path) == hides([pattern], f"a/{path}")
    assert hides(rebased_lines([pattern], "/top/a", "/top"), f"a/{path}") == hides([pattern], path)
    assert not hides(rebased_lines([pattern], "/top/a", "/top"), f"b/{path}")


def test_only_the_administrator_can_unhide():
    assert not HiddenRules(["!.npmrc"]).hides(".npmrc")
    assert HiddenRules([], ["!.npmrc"]).hides(".npmrc")
    assert not HiddenRules().hides("id_rsa.pub")
    assert HiddenRules().hides("line\nbreak/id_rsa")


@pytest.mark.parametrize("path", [".config/ctxbox/login.json", ".kube/config", "x/.docker/config.json"])
def test_saved_logins_are_hidden(path):
    assert HiddenRules().hides(path)
    assert not HiddenRules().hides("service/ctxbox/config.json")


@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        ("./a.txt", "a.txt"),
        ("./data/", "data/x"),
        (" data//./x", "data/x"),
        ("#notes#", "#notes#"),
        ("./", "x"),
        (r"*\.csv", "a.csv"),
        (r"data\.cache", "data/.cache"),
        ("résumé.txt", unicodedata.normalize("NFD", "résumé.txt")),
    ],
)
def test_a_pattern_hides_what_its_writer_meant(pattern, path):
    assert HiddenRules((), config_hiding(pattern)).hides(path)
    assert not HiddenRules().hides(path)


@pytest.mark.parametrize("pattern", ["../a", "~/a", "C:/a", "data\\a.csv", "*.{csv,tsv}"])
def test_a_pattern_that_would_hide_nothing_is_refused(pattern):
    with pytest.raises(InvalidInputError, match="would hide nothing"):
        config_hiding(pattern)


def test_the_hook_obeys_every_config_from_the_checkouts_top_down(tmp_path):
    configs = {".ctxbox.toml": 'hide = ["./app/a.txt", "data/"]', "app/.ctxbox.toml": 'hide = ["*.db", "!a.txt"]'}
    write(tmp_path, configs | {".git/HEAD": ""})
    hidden = HiddenPaths(str(tmp_path / "app"))
    assert all(map(hidden.hides, ["a.txt", "../data", f"{tmp_path}/data/x", "x/y.db", "/elsewhere/.env"]))
    assert not any(map(hidden.hides, ["b.txt", "../a.txt", "../y.db", "/elsewhere/data/x"]))


def test_the_hook_obeys_the_rules_of_subfolders_for_paths_that_need_not_exist(tmp_path):
    rules = {"data/.ctxbox.toml": 'hide = ["*.csv"]', "bad/.ctxbox.toml": "hide = [a]", "hr/.cursorignore": "pay/"}
    hidden = HiddenPaths(str(write(tmp_path, rules | {".git/HEAD": ""})))
    assert all(map(hidden.hides, ["data/gone/a.csv", "bad/anything", "hr/pay/2024.txt"]))
    assert not any(map(hidden.hides, ["a.csv", "data/a.txt", "pay/2024.txt"])) and not hidden.fault
    assert hidden.hides("hr/pay", is_folder=True) and not hidden.hides("hr/pay", is_folder=False)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".ctxbox.toml", 'hide = ["a"]\nprose = fals'),
        (".ctxbox.toml", 'hidden = ["a"]'),
        (".claude/settings.json", '{"permissions": {"deny": ["Read(a)"'),
    ],
)
def test_everything_is_hidden_while_a_governing_file_cannot_be_read(tmp_path, name, text):
    write(tmp_path, {".git/HEAD": "", "app/b": ""})
    assert not HiddenPaths(str(tmp_path / "app")).hides("b")
    hidden = HiddenPaths(str(write(tmp_path, {name: text}) / "app"))
    assert hidden.hides("b") and name in hidden.fault


def test_a_config_above_a_checkout_governs_it_too(tmp_path):
    write(tmp_path, {".ctxbox.toml": f'hide = ["api/data/", "{tmp_path}/api/plan"]', "api/.git/HEAD": ""})
    hidden = HiddenPaths(str(tmp_path / "api"))
    assert [hidden.hides(path) for path in ("data/a", "plan", "src/a")] == [True, True, False]


def test_the_target_of_a_link_with_a_secrets_name_is_hidden(tmp_path):
    (tmp_path / ".env").symlink_to("deploy/live.conf")
    (tmp_path / "settings").symlink_to("deploy/test.conf")
    assert [HiddenPaths(str(tmp_path)).hides(f"deploy/{name}.conf") for name in ("live", "test")] == [True, False]


def test_the_administrators_patterns_are_remembered_for_their_own_server(tmp_path, monkeypatch):
    monkeypatch.setenv("CTXBOX_HOME", str(tmp_path / "home"))
    remember_secret_patterns("https://ours.example", ["*.dump", "!.npmrc"])
    for url, verdicts in [("https://ours.example/", [True, False]), ("https://other.example", [False, True])]:
        monkeypatch.setenv("CTXBOX_URL", url)
        assert [HiddenPaths(str(tmp_path)).hides(name) for name in ("a.dump", ".npmrc")] == verdicts


def test_our_own_folder_is_hidden_in_a_project_but_hides_no_project_in_it(tmp_path, monkeypatch):
    monkeypatch.setenv("CTXBOX_HOME", str(tmp_path / "state"))
    assert HiddenPaths(str(tmp_path)).hides("state/spool/a")
    assert not HiddenPaths(str(tmp_path / "state/shop")).hides("a")


def test_the_hook_knows_every_key_of_a_config():
    assert set(KEYS) == {field.name for field in fields(ProjectConfig)}


def test_a_checkout_that_holds_the_home_folder_is_no_part_of_a_workspace(tmp_path, monkeypatch):
    write(tmp_path, {".git/HEAD": "", "me/shop/a": ""})
    shop = str(tmp_path / "me/shop")
    assert surroundings_of(shop).top == str(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    assert surroundings_of(shop).top == shop


def test_a_link_to_a_subfolder_obeys_the_checkout_that_it_leads_into(tmp_path):
    write(tmp_path, {"shop/.git/HEAD": "", "shop/.ctxbox.toml": 'hide = ["/app/plan"]', "shop/app/plan": ""})
    link = tmp_path / "link"
    link.symlink_to(tmp_path / "shop/app")
    assert surroundings_of(str(link)).hide_lists(str(link)) == (("/plan",),)


def test_an_ordinary_path_loads_no_matcher_or_parser(tmp_path):
    write(tmp_path, {".claude/settings.json": '{"permissions": {"deny": ["Read(a.csv)"]}}'})
    code = (
        "import sys; from ctxbox.client.hidden_paths import HiddenPaths;"
        "print(HiddenPaths('.').hides('src/process.env.js'), {'pathspec', 'tomllib'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert done.stdout == "False set()\n"
