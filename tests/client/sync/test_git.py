"""Git gives the same answers in a mirror as on the laptop, or the sync knows why not."""

import os
import subprocess
import time
import unicodedata

import pytest

from tests.support.mirrors import contents, real_contents
from tests.support.projects import commit_all, git, write


def assert_git_agrees(tree, project):
    for command in (["status", "--short", "--branch"], ["diff"], ["diff", "--cached"], ["log", "--all", "--stat"]):
        assert git(tree, "--no-optional-locks", "-c", "diff.autoRefreshIndex=false", *command) == git(
            project, "--no-optional-locks", "-c", "diff.autoRefreshIndex=false", *command
        )


@pytest.mark.parametrize("index", ["--index-version=2", "--index-version=4", "--split-index"])
def test_git_sees_an_edit_that_keeps_size_and_time_and_need_not_read_the_rest(laptop, project, index):
    write(project, {"dir/edited": "one", "dir/same": "one", ".gitignore": "same"})
    for name in ("edited", "same"):
        os.utime(project / "dir" / name, (1e9, 1e9))
    commit_all(project)
    git(project, "add", "-f", "dir/same")
    git(project, "update-index", index)
    laptop.sync()
    write(project, {"dir/edited": "two"})
    os.utime(project / "dir/edited", (1e9, 1e9))
    tree = laptop.sync()
    if index != "--split-index":
        assert git(tree, "diff-files", "--name-only") == "dir/edited\n"  # this one judges by stat data alone
    assert git(tree, "status", "--short", "dir") == " M dir/edited\nA  dir/same\n"


def test_an_ignored_file_travels_for_as_long_as_git_tracks_it(laptop, project):
    commit_all(write(project, {".gitignore": "build/\n*.log", "src/a": "1", "src/a.log": "1", "build/in/b": "1"}))
    for name in ("src/a.log", "build/in/b"):
        for command, is_tracked in ((["add", "-f"], True), (["rm", "-q", "--cached"], False)):
            time.sleep(0.06)  # so that the stamps are old enough to be trusted
            laptop.sync()
            git(project, *command, name)
            assert (name in real_contents(laptop.sync())) == is_tracked


def test_git_agrees_before_the_first_commit_and_across_branches_and_packing(laptop, project):
    git(write(project, {"a": "1", "b/c": "2"}), "init", "-q", "-b", "main")
    assert_git_agrees(laptop.sync(), project)
    commit_all(project)
    git(project, "switch", "-qc", "other")
    git(project, "rm", "-rq", "b")
    commit_all(write(project, {"a": "3", "b": "now a file"}), "Second")
    for command in (["gc", "-q"], ["switch", "-q", "main"], ["rm", "-q", "a"]):
        laptop.sync()
        git(project, *command)
        assert_git_agrees(laptop.sync(), project)


def test_git_agrees_in_a_linked_worktree_and_in_a_submodule(laptop_at, project):
    library = commit_all(write(project.parent / "library", {"lib": "1"}), "Library")
    commit_all(write(project, {"a": "1"}))
    git(project, "worktree", "add", "-q", linked := project.parent / "linked")
    git(linked, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "vendor")
    write(linked, {"a": "2", "vendor/lib": "2"})
    tree = laptop_at(linked).sync()
    assert_git_agrees(tree, linked)
    assert_git_agrees(tree / "vendor", linked / "vendor")


def test_a_git_file_cannot_have_another_repository_uploaded(laptop, project):
    other = commit_all(write(project.parent / "other", {"a": "1"}))
    write(project, {".git": f"gitdir: {other}/.git"})
    assert contents(laptop.sync()) == {}


def test_a_stash_and_a_rebase_in_progress_show(laptop, project):
    commit_all(write(project, {"a": "1"}))
    git(project, "switch", "-qc", "other")
    commit_all(write(project, {"a": "2"}), "Theirs")
    git(project, "switch", "-q", "main")
    commit_all(write(project, {"a": "3"}), "Ours")
    git(write(project, {"a": "4"}), "stash", "-qm", "half done")
    with pytest.raises(subprocess.CalledProcessError):
        git(project, "rebase", "other")
    tree = laptop.sync()
    assert "half done" in git(tree, "stash", "list")
    assert "rebase in progress" in git(tree, "status")
    assert git(tree, "status") == git(project, "status")


def test_git_agrees_with_a_separate_git_folder(laptop, project):
    git(write(project, {"a": "1"}), "init", "-q", "-b", "main", "--separate-git-dir", project.parent / "store")
    git(project, "add", "a")
    git(project, "commit", "-qm", "First")
    assert_git_agrees(laptop.sync(), project)


def test_the_machines_line_endings_and_ignore_rules_apply_in_the_mirror(laptop, project, home, monkeypatch):
    system = '[core]\n autocrlf = true\n[includeIf "gitdir:/elsewhere/"]\n path = other\n[alias]\n autocrlf = no'
    write(home, {"system": system, "other": "[core] autocrlf = false", ".config/git/ignore": "*.bak"})
    monkeypatch.setenv("GIT_CONFIG_SYSTEM", str(home / "system"))
    commit_all(write(project, {"a": "line\r\n" * 100}))
    write(project, {"a": "line\r\n" * 99 + "edit\r\n", "a.bak": "x"})
    tree = laptop.sync()
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("HOME", os.devnull)
    assert git(tree, "diff", "--numstat") == "1\t1\ta\n"
    assert git(tree, "status", "--short") == " M a\n"


@pytest.mark.parametrize("condition", ["hasconfig:remote.*.url:https://work.example/**", "onbranch:work"])
def test_a_conditional_include_counts_only_where_git_says_so(laptop, project, home, condition):
    write(home, {".gitconfig": f'[includeIf "{condition}"]\n path = work', "ignored-at-work": "*.csv"})
    write(home, {"work": "[core]\n excludesFile = ~/ignored-at-work"})
    write(commit_all(write(project, {"a": "1"})), {"data.csv": "x"})
    assert "data.csv" in real_contents(laptop.sync())
    if condition.startswith("onbranch"):
        git(project, "switch", "-qc", "work")
    else:
        git(project, "remote", "add", "origin", "https://work.example/shop.git")
    assert "data.csv" not in real_contents(laptop.sync())


def test_a_repositorys_config_cannot_have_another_file_uploaded(laptop, project):
    secret = write(project.parent, {"secret": "canary"}) / "secret"
    commit_all(write(project, {"a": "1"}))
    git(project, "config", "core.excludesFile", secret)
    git(project, "config", "core.attributesFile", secret)
    (project / ".git/info/exclude").unlink()
    (project / ".git/info/exclude").symlink_to(secret)
    assert "canary" not in str(contents(laptop.sync()))


def test_names_that_a_mac_spells_decomposed_are_the_names_that_git_has(laptop, project):
    commit_all(write(project, {"café/résumé": "1\n"}))
    git(project, "config", "core.precomposeunicode", "true")
    laptop.sync()
    for name in ("café/résumé", "café"):
        (project / name).rename((project / name).with_name(unicodedata.normalize("NFD", name.split("/")[-1])))
    write(project, {unicodedata.normalize("NFD", "café/résumé"): "2\n"})
    assert git(laptop.sync(), "-c", "core.quotepath=false", "status", "--short") == " M café/résumé\n"
