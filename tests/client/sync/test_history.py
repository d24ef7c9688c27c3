"""Which of git's objects reach a mirror, and how often."""

import os
import shutil
import subprocess
import time

import pytest

from ctxbox.git import packs, survey
from tests.support.mirrors import objects_in
from tests.support.projects import commit_all, git, write

NOTICE = "ctxbox hides this file"


def settle():
    """Until a change is this old, its file's stamp is not trusted."""
    time.sleep(0.06)


def test_only_what_a_ref_or_the_index_reaches_travels(laptop, project):
    commit_all(write(project, {"a": "kept"}))
    git(write(project, {".env": "canary", "draft": "canary too"}), "add", ".env", "draft")
    git(project, "reset", "-q")
    (project / "draft").unlink()
    git(write(project, {"b": "a canary that was amended away"}), "add", "b")
    git(project, "commit", "-qm", "Second")
    git(write(project, {"b": "amended"}), "commit", "-qam", "Second", "--amend")
    git(write(project, {"c": "staged"}), "add", "c")
    git(project, "tag", "-am", "a tag's message", "v1")
    held = objects_in(laptop.sync())
    assert b"canary" not in held
    assert all(word in held for word in (b"kept", b"amended", b"staged", b"a tag's message"))


@pytest.mark.parametrize("is_reachable", [True, False])
def test_a_blob_leaves_the_server_when_its_path_becomes_hidden_and_can_come_back(laptop, project, is_reachable):
    commit_all(write(project, {"a": "kept"}))
    git(write(project, {"plan": "canary"}), "add", "plan")
    assert b"canary" in objects_in(laptop.sync())
    git(project, *(["commit", "-qm", "Plan"] if is_reachable else ["reset", "-q"]))
    held = objects_in(laptop.sync(denied=["plan"]))
    assert b"canary" not in held and b"kept" in held
    if is_reachable:
        assert git(laptop.sync(), "show", "HEAD:plan") == "canary"


def test_a_file_that_was_moved_twice_to_get_its_hidden_name_is_hidden_under_all_three(laptop, project, monkeypatch):
    monkeypatch.setattr(survey, "_COMMITS_AT_ONCE", 2)
    commit_all(write(project, {"first": "canary 0", "kept": "kept 0"}))
    for old, new in (("first", "second"), ("second", ".env")):
        commit_all(write(project, {old: f"canary as {old}", "kept": f"kept {old}"}))
        assert b"canary 0" in objects_in(laptop.sync())
        git(project, "mv", old, new)
        commit_all(project)
    held = objects_in(laptop.sync())
    assert b"canary" not in held and b"kept 0" in held


def test_a_staged_move_to_a_hidden_name_hides_the_blob_until_it_is_undone(laptop, project):
    commit_all(write(project, {"settings": "canary"}))
    laptop.sync()
    git(project, "mv", "settings", ".env")
    assert b"canary" not in objects_in(laptop.sync())
    git(project, "mv", ".env", "settings")
    assert git(laptop.sync(), "show", "HEAD:settings") == "canary"


def test_a_hidden_file_stays_behind_in_a_merge_a_conflict_a_tree_ref_and_an_untracked_stash(laptop, project):
    commit_all(write(project, {".env": "canary base\n"}))
    git(project, "switch", "-qc", "other")
    commit_all(write(project, {".env": "canary theirs\n"}))
    git(project, "switch", "-q", "main")
    commit_all(write(project, {".env": "canary ours\n"}))
    git(write(project, {"tree.key": "canary in a tree"}), "add", "tree.key")
    git(project, "update-ref", "refs/snapshots/one", git(project, "write-tree").strip())
    git(project, "reset", "-q")
    for name in ("older", "newer"):
        git(write(project, {f"{name}.key": f"canary {name}", name: name}), "stash", "-qu")
    with pytest.raises(subprocess.CalledProcessError):
        git(project, "merge", "other")
    assert b"canary" not in objects_in(laptop.sync())
    tree = commit_all(write(project, {".env": "canary merged\n"})) and laptop.sync()
    assert b"canary" not in objects_in(tree)
    assert git(tree, "show", "stash@{1}^3:older") == "older"


def test_a_bundle_of_certificates_shows_in_git_but_the_key_that_it_once_held_does_not(laptop, project):
    certificate = "-----BEGIN CERTIFICATE-----\nAA\n-----END CERTIFICATE-----\n"
    commit_all(write(project, {"ca.pem": "-----BEGIN PRIVATE KEY-----\ncanary\n"}))
    commit_all(write(project, {"ca.pem": certificate}))
    tree = laptop.sync()
    assert git(tree, "show", "HEAD:ca.pem") == certificate and b"canary" not in objects_in(tree)


@pytest.mark.parametrize(
    "kind",
    ["--depth=1", "--filter=blob:none", "--filter=tree:0", "--ref-format=reftable", "--sparse", "sha256", "split"],
)
def test_every_kind_of_clone_has_its_history_without_hidden_blobs(laptop_at, project, kind):
    origin = project / "origin"
    git(project, "init", "-q", "-b", "main", f"--object-format={'sha256' if kind == 'sha256' else 'sha1'}", origin)
    for version in "123":
        commit_all(write(origin, {".env": f"canary {version}", "a": version, "in/b": version, "in/c.key": "canary"}))
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(project, "clone", "-q", *[kind] * kind.startswith("-"), f"file://{origin}", clone := project / "clone")
    if kind == "split":
        git(clone, "update-index", "--split-index")
    laptop = laptop_at(clone)
    tree = laptop.sync()
    assert git(tree, "log", "--oneline") == git(clone, "log", "--oneline")
    assert NOTICE in git(tree, "show", "HEAD:.env") and git(tree, "show", "HEAD:a") == "3"
    if kind == "--depth=1":
        git(clone, "fetch", "-q", "--unshallow")
    git(clone, "log", "-p")  # a partial clone now fetches what it lacked
    tree = laptop.sync()
    assert git(tree, "show", "HEAD~2:a") == "1" and b"canary" not in objects_in(tree)


@pytest.mark.parametrize("way", ["alternates", "link"])
def test_a_project_cannot_have_another_repositorys_objects_uploaded(laptop, project, way):
    other = commit_all(write(project.parent / "other", {"a": "canary"}))
    git(project, "init", "-q", "-b", "main")
    write(project, {".git/refs/heads/main": git(other, "rev-parse", "HEAD")})
    if way == "link":
        shutil.rmtree(project / ".git/objects")
        (project / ".git/objects").symlink_to(other / ".git/objects")
    else:
        write(project, {".git/objects/info/alternates": f"{other}/.git/objects"})
    assert git(project, "show", "HEAD:a") == "canary"
    assert objects_in(laptop.sync()) == b""
    assert laptop.synced.git_gaps == ["borrowed_objects"]


def test_nothing_that_a_repository_names_is_run(laptop_at, project, monkeypatch):
    origin = commit_all(write(project / "origin", {"a": "1", ".env": "KEY", ".gitattributes": "* filter=x diff=x"}))
    commit_all(write(origin, {"a": "2"}))
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(project, "clone", "-q", "--filter=blob:none", f"file://{origin}", clone := project / "clone")
    git(write(clone, {"a": "3"}), "add", "a")
    ran = project / "ran"
    programs = ["git", ".git/trap", *(f".git/hooks/{name}" for name in ("reference-transaction", "post-index-change"))]
    for name in programs:
        (write(clone, {name: f"#!/bin/sh\necho $0 >> {ran}\nexit 1"}) / name).chmod(0o755)
    keys = "core.fsmonitor core.pager pager.config core.alternateRefsCommand core.sshCommand remote.origin.uploadpack"
    keys += " filter.x.clean filter.x.smudge filter.x.process diff.x.textconv diff.external gpg.program"
    for key in keys.split():
        git(clone, "config", key, clone / ".git/trap")
    with monkeypatch.context() as patch:
        patch.chdir(clone)
        patch.setenv("PATH", f".:{os.environ['PATH']}")
        tree = laptop_at(clone).sync()
    assert git(tree, "show", ":a") == "3" and not ran.exists()
    with pytest.raises(subprocess.CalledProcessError):
        git(clone, "show", "HEAD~:a")
    assert ran.exists()


def test_without_git_the_files_still_travel_and_the_gap_is_named(laptop, project, monkeypatch):
    commit_all(write(project, {"a": "1"}))
    monkeypatch.setenv("PATH", "/nowhere")
    assert (laptop.sync() / "a").read_text() == "1"
    assert laptop.synced.git_gaps == ["unreadable"]


def test_an_unchanged_checkout_starts_no_process_even_in_a_new_client(laptop_at, project, monkeypatch):
    commit_all(write(project, {"a": "1", ".env": "1"}))
    settle()
    laptop_at(project).sync()
    started, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *given, **more: started.append(given) or start(*given, **more))
    write(project, {"a": "an edit is none of git's business"})
    laptop_at(project).sync()
    assert started == []
    git(project, "add", "a")
    started.clear()
    laptop_at(project).sync()
    assert started


def test_nothing_is_sent_twice_after_a_gc_an_add_or_a_new_worktree(laptop_at, project):
    write(project, {f"src/{number}": os.urandom(200) for number in range(1000)})
    for _ in range(2):
        commit_all(write(project, {"large": os.urandom(300_000)}))
    laptop = laptop_at(project)
    laptop.sync()
    assert sum(laptop.sent) > 800_000
    git(project, "gc", "-q")
    laptop.sync()
    assert sum(laptop.sent) < 1000
    git(write(project, {"src/500": "an edit"}), "add", "src/500")
    assert git(laptop.sync(), "diff", "--cached") == git(project, "diff", "--cached")
    assert sum(laptop.sent) < 2000
    git(project, "worktree", "add", "-q", linked := project.parent / "linked")
    second = laptop_at(linked)
    assert git(second.sync(), "log", "--stat") == git(linked, "log", "--stat")
    assert sum(second.sent) < 70_000  # the names and digests of its files, and its own index
    commit_all(write(linked, {"new": os.urandom(300_000)}))
    second.sync()
    assert git(laptop.sync(), "log", "--all", "--stat") == git(project, "log", "--all", "--stat")
    assert sum(laptop.sent) < 2000


def test_a_worktree_is_sent_whole_if_the_server_has_lost_the_other_mirror(laptop_at, project):
    commit_all(write(project, {"large": os.urandom(300_000)}))
    shutil.rmtree(laptop_at(project).sync().parent)
    git(project, "worktree", "add", "-q", linked := project.parent / "linked")
    assert git(laptop_at(linked).sync(), "log", "--stat") == git(linked, "log", "--stat")


def test_many_small_packs_are_made_into_one(laptop, project, monkeypatch):
    monkeypatch.setattr(packs, "MAX_PACKS", 3)
    for number in range(8):
        commit_all(write(project, {"a": str(number)}))
        tree = laptop.sync()
    assert len(list(tree.glob(".git/objects/pack/*.pack"))) <= 4
    assert git(tree, "log", "-p") == git(project, "log", "-p")
