import os
import shutil
import tarfile
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxbox.git import checkouts
from ctxbox.git.identity import id_of_checkout
from ctxbox.git.origin import address_of
from ctxbox.git.project import checkout_root, current_branch, project_id
from ctxbox.git.repository import find_repository
from tests.support.projects import commit_all, git, write


@pytest.fixture(autouse=True)
def fresh_records(tmp_path, monkeypatch):
    monkeypatch.setenv("CTXBOX_HOME", str(tmp_path / "client"))


@pytest.fixture
def origin(tmp_path):
    seed = commit_all(write(tmp_path / "seed", {"a": "a"}))
    git(seed, "branch", "release")
    git(tmp_path, "clone", "--bare", seed, "origin.git")
    return tmp_path / "origin.git"


def clone(origin, name, *options):
    git(origin.parent, "clone", *options, origin.as_uri(), name)
    return origin.parent / name


def id_of(folder):
    return project_id(str(folder))


def test_a_project_keeps_one_identity_through_its_life_and_across_its_folders(tmp_path):
    main = tmp_path / "我的 api"
    (main / "src").mkdir(parents=True)
    before_git = project_id(str(main))
    git(main, "init", "-b", "trunk")
    git(main, "commit", "--allow-empty", "-m", "first")
    git(main, "remote", "add", "origin", "https://example.com/api.git")
    git(main, "worktree", "add", "-b", "fix/cart", str(tmp_path / "linked"))
    (tmp_path / "alias").symlink_to(main)
    folders = [main, main / "src", tmp_path / "linked", tmp_path / "alias"]
    assert {project_id(str(folder)) for folder in folders} == {before_git}
    assert before_git.isascii() and " " not in before_git
    assert checkout_root(str(main / "src")) == str(main)
    assert [current_branch(str(folder)) for folder in (main, tmp_path / "linked", tmp_path)] == [
        "trunk",
        "fix/cart",
        "",
    ]


@pytest.mark.parametrize("make", [Path.mkdir, Path.touch])
def test_an_empty_dot_git_neither_splits_a_project_nor_joins_two(tmp_path, make):
    main = commit_all(write(tmp_path / "main", {"app/a": "a"}))
    folders = [main / "app", write(tmp_path / "one", {"a": "a"}), write(tmp_path / "two", {"a": "a"})]
    before = [id_of(folder) for folder in folders]
    for folder in (tmp_path, main / "app"):
        make(folder / ".git")
    assert [id_of(folder) for folder in folders] == before and len(set(before)) == 3
    assert checkout_root(str(main / "app")) == str(main)


def test_unrelated_repositories_of_one_name_are_distinct(tmp_path):
    git(tmp_path, "init", "a/api")
    git(tmp_path, "init", "b/api")
    assert project_id(str(tmp_path / "a/api")) != project_id(str(tmp_path / "b/api"))


def test_dotfiles_in_git_do_not_make_the_home_folder_the_project(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    git(tmp_path, "init")
    (tmp_path / "notes").mkdir()
    assert checkout_root(str(tmp_path / "notes")) == str(tmp_path / "notes")
    assert checkout_root(str(tmp_path)) == str(tmp_path)


def test_a_first_checkout_has_the_id_that_its_path_gives(origin):
    folder = clone(origin, "api")
    assert id_of(folder) == id_of_checkout(str(folder))


@pytest.mark.parametrize("move", [os.rename, lambda old, new: (shutil.copytree(old, new), shutil.rmtree(old))])
def test_a_moved_repository_stays_its_project_and_leaves_its_path_to_another(tmp_path, move):
    git(tmp_path, "init", "api")  # with no commit and no remote
    project = id_of(tmp_path / "api")
    for old, new in (("api", "renamed"), ("renamed", "新 place")):
        move(tmp_path / old, tmp_path / new)
        assert id_of(tmp_path / new) == project
    (tmp_path / "api").mkdir()
    newcomer = id_of(tmp_path / "api")
    git(tmp_path, "init", "api")
    assert id_of(tmp_path / "api") == newcomer != project


@pytest.mark.parametrize("options", [(), ("--depth", "1"), ("--depth", "1", "--branch", "release")])
@pytest.mark.parametrize("keeps_first", [True, False])
def test_a_clone_made_again_is_the_same_project(origin, options, keeps_first):
    first = clone(origin, "first")
    project = id_of(first)
    if not keeps_first:
        shutil.rmtree(first)
    second = clone(origin, "second", *options)
    assert id_of(second) == project
    git(second, "commit", "--allow-empty", "-m", "more")
    git(second, "gc", "-q")
    assert id_of(second) == project


def test_a_project_that_began_here_is_found_by_its_clones(tmp_path):
    first = commit_all(write(tmp_path / "first", {"a": "a"}))
    project = id_of(first)
    assert id_of(clone(first, "local")) == project
    git(tmp_path, "init", "--bare", "-b", "main", "pushed.git")
    git(first, "remote", "add", "origin", "../pushed.git")
    git(first, "push", "origin", "main")
    assert id_of(first) == id_of(clone(tmp_path / "pushed.git", "second")) == project


def test_clones_from_before_any_record_each_keep_the_id_that_their_data_has(origin):
    folders = [clone(origin, name) for name in ("one", "two")]
    assert [id_of(folder) for folder in folders] == [id_of_checkout(str(folder)) for folder in folders]


def test_a_fork_and_a_copy_are_projects_of_their_own(origin, tmp_path):
    first = clone(origin, "first")
    project = id_of(first)
    git(tmp_path, "clone", "--bare", origin, "fork.git")
    copy = shutil.copytree(first, tmp_path / "copy")
    assert len({project, id_of(clone(tmp_path / "fork.git", "fork")), id_of(copy)}) == 3


def test_a_path_keeps_its_project_for_the_same_origin_only(origin, tmp_path):
    folder = clone(origin, "work")
    project = id_of(folder)
    shutil.rmtree(folder)
    assert id_of(clone(origin, "work")) == project
    shutil.rmtree(folder)
    assert id_of(clone(tmp_path / "seed", "work")) != project


def test_clones_of_a_template_part_when_they_get_origins_of_their_own(origin):
    shop = clone(origin, "shop")
    project = id_of(shop)
    blog = clone(origin, "blog")
    assert id_of(blog) == project
    for folder in (shop, blog):
        git(folder, "remote", "set-url", "origin", f"https://example.com/{folder.name}")
    assert id_of(shop) == project != id_of(blog)
    assert id_of(clone(origin, "wiki")) not in (project, id_of(blog))


def test_a_projects_only_clone_may_change_its_origin(origin):
    project = id_of(clone(origin, "first"))
    shutil.rmtree(origin.with_name("first"))
    second = clone(origin, "second")
    assert id_of(second) == project
    git(second, "remote", "set-url", "origin", "https://example.com/renamed")
    assert id_of(second) == project


def unpacked(folder, name):
    with tarfile.open(folder.with_name(f"{name}.tar"), "w") as archive:
        archive.add(folder, name)
    shutil.unpack_archive(archive.name, folder.parent, filter="data")
    return folder.with_name(name)


def test_naming_an_origin_claims_nothing_whether_before_or_after_the_real_clone(origin, tmp_path):
    early = id_of(unpacked(clone(origin, "packed"), "early"))
    project = id_of(clone(origin, "real"))
    late = id_of(unpacked(clone(origin, "packed again"), "late"))
    named = commit_all(write(tmp_path / "named", {".ctxbox.toml": f'project = "{project}"'}))
    git(named, "remote", "add", "origin", origin.as_uri())
    repointed = clone(tmp_path / "seed", "repointed")
    git(repointed, "remote", "set-url", "origin", origin.as_uri())
    assert len({early, project, late, id_of(named), id_of(repointed)}) == 5


def test_a_log_that_git_did_not_write_just_then_claims_nothing(origin, tmp_path):
    project = id_of(clone(origin, "real"))
    entry = f"{'0' * 40} {'1' * 40} A <a@example.com> {int(time.time()) - 60} +0000\tclone: from {origin}\n"
    forged = write(tmp_path / "forged", {".git/config": f'[remote "origin"]\nurl = {origin}', ".git/logs/HEAD": entry})
    assert id_of(forged) != project


def test_a_link_to_another_clones_log_claims_nothing(origin, tmp_path):
    id_of(tmp_path / "seed")
    real = clone(origin, "real")
    project = id_of(real)
    forged = write(tmp_path / "forged", {".git/config": f'[remote "origin"]\nurl = {origin}'})
    (forged / ".git/logs").symlink_to(real / ".git/logs")
    assert id_of(forged) != project


def test_a_folder_cannot_pose_as_a_worktree_of_the_one_that_holds_it(tmp_path):
    outer = write(tmp_path / "outer", {"worktrees/w/.git": "gitdir: .", "worktrees/w/commondir": "../.."})
    write(outer, {"worktrees/w/gitdir": ".git"})
    assert id_of(outer / "worktrees/w") != id_of(outer)


@pytest.mark.parametrize(
    "files",
    [
        {".git": "gitdir: ../victim/.git"},
        {".git": "gitdir: ../victim/.git/worktrees/linked"},
        {".git/commondir": "../../victim/.git", ".git/gitdir": "../.git"},
        {".git": "gitdir: worktrees/w", "worktrees/w/commondir": "../../../victim/.git"},
        None,
    ],
)
def test_a_pointer_to_another_repository_claims_nothing(tmp_path, files):
    victim = commit_all(write(tmp_path / "victim", {"a": "a"}))
    git(victim, "worktree", "add", tmp_path / "linked")
    intruder = write(tmp_path / "intruder", files or {"a": "a"})
    if files is None:
        (intruder / ".git").symlink_to(victim / ".git")
    assert id_of(intruder) != id_of(victim) == id_of(tmp_path / "linked")


def test_links_to_the_files_of_another_repository_claim_nothing(tmp_path):
    victim = commit_all(write(tmp_path / "victim", {"src/a": "a"}))
    intruder = write(tmp_path / "intruder", {".git": "gitdir: ../victim/.git"})
    (intruder / "src").symlink_to(victim / "src")
    assert id_of(intruder) != id_of(victim)
    assert find_repository(str(intruder)) is None


@pytest.mark.parametrize("is_link", [False, True])
def test_a_git_folder_that_lies_elsewhere_gives_the_id_even_while_every_file_is_edited(origin, tmp_path, is_link):
    store = tmp_path / "store"
    folder = clone(origin, "api", "--separate-git-dir", store)
    git(folder, "worktree", "add", tmp_path / "tree")
    if is_link:
        (folder / ".git").unlink()
        (folder / ".git").symlink_to(store)
    assert id_of(folder) == id_of(tmp_path / "tree") == id_of_checkout(str(store))
    write(folder, {"a": "edited"})
    assert id_of(folder) == id_of_checkout(str(store))


def test_a_worktree_that_was_moved_by_hand_stays_in_its_project(origin, tmp_path):
    main = clone(origin, "api")
    git(main, "worktree", "add", tmp_path / "tree")
    assert id_of((tmp_path / "tree").rename(tmp_path / "moved")) == id_of_checkout(str(main))


def test_submodules_and_the_worktrees_of_a_bare_repository_keep_the_id_of_their_git_folder(origin, tmp_path):
    outer = commit_all(write(tmp_path / "outer", {"a": "a"}))
    git(outer, "-c", "protocol.file.allow=always", "submodule", "add", origin, "lib")
    git(origin, "worktree", "add", tmp_path / "tree", "release")
    assert id_of(outer / "lib") == id_of_checkout(str(outer / ".git/modules/lib"))
    assert id_of(tmp_path / "tree") == id_of_checkout(str(origin))


def test_damaged_records_and_a_home_that_cannot_be_written_leave_a_project_with_its_path(origin, tmp_path, monkeypatch):
    folder = clone(origin, "api")
    project = id_of(folder)
    (record,) = (tmp_path / "client/checkouts").iterdir()
    record.write_text("[]")
    assert id_of(folder) == project
    monkeypatch.setenv("CTXBOX_HOME", str(folder / "a"))
    assert id_of(folder) == project


def test_only_the_records_of_departed_checkouts_are_forgotten(tmp_path, monkeypatch):
    monkeypatch.setattr(checkouts, "MAX_DEPARTED_CHECKOUTS", 1)
    id_of(write(tmp_path / "stays", {"a": "a"}))
    for name in "abcd":
        id_of(tmp_path / name)
    kept = "".join(record.read_text() for record in (tmp_path / "client/checkouts").iterdir())
    assert [name for name in ("stays", *"abcd") if f'/{name}"' in kept] == ["stays", "c", "d"]


@pytest.mark.parametrize(
    "url",
    [
        "https://me:secret@Example.com/team/api.git",
        "https://example.com/team/api/?token=secret",
        "git@example.com:team/api.git",
        "example.com:team/api",
        "ssh://git@example.com/team/api",
    ],
)
def test_an_origin_has_one_spelling_without_its_login(url):
    assert address_of(url, "/") == "example.com/team/api"


@given(config=st.text(), log=st.binary(), head=st.text())
def test_any_git_files_give_an_id(tmp_path, config, log, head):
    files = {".git/config": f'[remote "origin"]\nurl = {config}', ".git/logs/HEAD": log}
    folder = write(tmp_path / "odd", files | {".git/HEAD": f"ref: refs/heads/{head}"})
    assert id_of(folder) == id_of_checkout(str(folder))
