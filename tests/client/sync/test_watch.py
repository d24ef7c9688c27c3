"""A bridge that watches its tree looks only where something has changed, and never misses a change."""

import contextlib
import errno
import mmap
import os
import random
import shutil
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from inotify_simple import Event, INotify, flags

from ctxbox.base.errors import UnavailableError
from ctxbox.client.sync import mirror, tree_watch, walk
from ctxbox.client.sync.transfer import Transfer
from tests.client.sync.test_mirror import NAMES, clear, edit_at_random
from tests.support.mirrors import contents, real_contents
from tests.support.projects import commit_all, git, write

TREE = {"top": "1", "src/a": "1", "src/deep/b": "1", "lib/c": "1", "lib/deep/d": "1"}
FOLDERS = {".", "src", "src/deep", "lib", "lib/deep"}


@pytest.fixture
def looked_at(project, monkeypatch):
    """The project's folders whose files the walks have looked at."""
    folders, statuses_in = set(), walk.statuses_in

    def noting(folder, names):
        if f"{folder}/".startswith(f"{project}/"):
            folders.add(os.path.relpath(folder, project))
        return statuses_in(folder, names)

    monkeypatch.setattr(walk, "statuses_in", noting)
    return folders


@pytest.fixture
def bridge(laptop_at, project, looked_at):
    write(project, TREE)
    laptop = laptop_at(project, stays=True)
    laptop.sync()
    looked_at.clear()
    return laptop


def watches(project):
    """How many of the project's folders this process watches."""
    inodes = {f" ino:{os.stat(folder).st_ino:x} " for folder, _, _ in os.walk(project)}
    text = ""
    for info in Path("/proc/self/fdinfo").iterdir():
        with contextlib.suppress(OSError):
            text += info.read_text()
    return sum(inode in text for inode in inodes)


def test_only_the_folder_of_an_edit_is_looked_at(bridge, project, looked_at):
    bridge.sync()
    assert looked_at == set()
    write(project, {"src/deep/b": "2"})
    assert contents(bridge.sync()) == contents(project)
    assert looked_at == {"src/deep"}


def change_at_random(chance, project, outside):
    found = contents(project, [".git", ".claude"])
    folders = [project, *(project / name for name, value in found.items() if value == "folder")]
    folder = chance.choice(sorted(folders))
    patterns = chance.sample(["a", "a0/", "b c", "*.b", "文档/", "!a"], 2)
    match chance.choice(["edit"] * 8 + ["nest", "nest", "swap", "ignore", "hide", "deny", "exclude", "secret", "git"]):
        case "edit":
            edit_at_random(chance, folder, leave_out=[".git", ".claude", ".gitignore", ".ctxbox.toml"])
        case "nest":
            clear(folder / (name := chance.choice(NAMES)))
            write(folder, {"/".join([name, *chance.choices(NAMES, k=3)]): chance.randbytes(3)})
        case "swap" if folder != project:
            other = chance.choice(sorted(folders))
            if not (other.is_relative_to(folder) or folder.is_relative_to(other)):
                folder.rename(outside / "swapped")
                other.rename(folder)
                (outside / "swapped").rename(other)
        case "ignore":
            write(folder, {".gitignore": "\n".join(patterns)})
        case "hide":
            write(folder, {".ctxbox.toml": f'hide = ["{chance.choice(["a.b", "a0/a", "nothing"])}"]'})
        case "deny":
            rule = f"Read(./{chance.choice(['a', 'a0/**', 'nothing'])})"
            write(folder, {".claude/settings.json": f'{{"permissions": {{"deny": ["{rule}"]}}}}'})
        case "exclude":
            write(project, {".git/info/exclude": "\n".join(patterns)})
        case "secret":
            clear(folder / ".env")
            (folder / ".env").symlink_to(chance.choice(["a", "../a", "a0/a"]))
        case "git":
            command = chance.choice(
                ["add -A", "add -Af", "commit -qam x", "stash -q", "reset -q --hard", "rm -rq --cached ."]
            )
            identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
            subprocess.run(["git", *identity, *command.split()], cwd=project, capture_output=True, check=False)


@pytest.mark.parametrize("seed", range(3))
def test_after_any_change_a_watched_mirror_equals_a_walked_one(laptop_at, project, tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    commit_all(write(project, TREE))
    monkeypatch.setattr(mirror, "INCLUDED_SECONDS", 0)
    watching, neighbour = laptop_at(project, stays=True), laptop_at(project, stays=True)
    with monkeypatch.context() as patch:
        patch.setenv("CTXBOX_HOME", str(tmp_path / "walking"))
        walking = laptop_at(project)
    include = []
    for _ in range(40):
        for _ in range(chance.randint(1, 4)):
            change_at_random(chance, project, tmp_path)
        if chance.random() < 0.15:
            include = chance.sample(["a.b", "/a/a0", "a0/*", "/文档"], chance.randint(0, 1))
        if chance.random() < 0.2:
            time.sleep(0.06)  # so that git's index is old enough to be trusted, too
        laptop = neighbour if chance.random() < 0.1 else watching
        watched = laptop.sync(include=include)
        walked = walking.sync(include=include)
        assert contents(watched, [".git"]) == contents(walked, [".git"])
        assert (watched / ".git/index").read_bytes() == (project / ".git/index").read_bytes()
        assert (laptop.synced.hidden, laptop.synced.faults) == (walking.synced.hidden, walking.synced.faults)
        assert laptop.synced.listings.keys() == walking.synced.listings.keys()


def test_a_file_that_git_starts_to_track_arrives_though_its_folder_is_unchanged(laptop_at, project):
    commit_all(write(project, {".gitignore": "*.log", "src/deep/a.log": "x", "src/deep/b": "x"}))
    laptop = laptop_at(project, stays=True)
    assert "src/deep/a.log" not in real_contents(laptop.sync())
    git(project, "add", "-f", "src/deep/a.log")
    assert "src/deep/a.log" in real_contents(laptop.sync())


def test_a_folder_that_is_replaced_while_a_shell_stands_in_it_is_seen(bridge, project):
    (project / "src/empty").mkdir()
    bridge.sync()
    held_open = os.open(project / "src/empty", os.O_RDONLY)  # this puts off the event of its removal
    (project / "src/empty").rmdir()
    write(project, {"src/empty/new": "x"})
    assert contents(bridge.sync()) == contents(project)
    os.close(held_open)


def test_edits_through_links_and_memory_maps_are_seen(bridge, project, tmp_path):
    write(tmp_path, {"shared": "1", "ignore": ""})
    os.link(tmp_path / "shared", project / "lib/deep/shared")
    (project / "src/deep/.gitignore").symlink_to(tmp_path / "ignore")
    bridge.sync()
    write(tmp_path, {"shared": "2", "ignore": "b"})
    tree = bridge.sync()
    assert (tree / "lib/deep/shared").read_text() == "2"
    assert "src/deep/b" not in real_contents(tree)
    os.link(project / "src/a", project / "twin")
    write(project, {"twin": "2"})
    assert (bridge.sync() / "src/a").read_text() == "2"
    with open(project / "lib/c", "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[:] = b"2"
    assert (bridge.sync() / "lib/c").read_text() == "2"


def test_a_root_that_is_replaced_is_watched_anew(bridge, project, tmp_path):
    shutil.copytree(project.rename(tmp_path / "moved"), project)
    for content in "23":
        write(project, {"src/deep/b": content})
        assert contents(bridge.sync()) == contents(project)


def test_events_that_a_failed_sync_has_read_are_not_lost(bridge, project, monkeypatch):
    def refuse(*arguments, **options):
        raise UnavailableError("lost")

    write(project, {"src/deep/b": "2"})
    with monkeypatch.context() as patch, pytest.raises(UnavailableError):
        patch.setattr(Transfer, "_request", refuse)
        bridge.sync()
    assert contents(bridge.sync()) == contents(project)


@pytest.mark.parametrize("cause", ["overflow", "another client", "a prompt", "time"])
def test_the_whole_tree_is_walked_once_after(bridge, laptop_at, project, looked_at, monkeypatch, cause):
    read = INotify.read

    def overflowing(*arguments, **options):
        read(*arguments, **options)
        return [Event(-1, flags.Q_OVERFLOW, 0, "")]

    write(project, {"src/a": "2"})
    with monkeypatch.context() as patch:
        if cause == "overflow":
            patch.setattr(INotify, "read", overflowing)
        elif cause == "time":
            patch.setattr(tree_watch, "_TRUSTED_SECONDS", 0)
        elif cause == "another client":
            laptop_at(project).sync()
            looked_at.clear()
        assert contents(bridge.sync(is_prewarm=cause == "a prompt")) == contents(project)
    assert looked_at == FOLDERS
    looked_at.clear()
    write(project, {"lib/c": "2"})
    assert contents(bridge.sync()) == contents(project)
    assert looked_at == {"lib"}


@pytest.mark.parametrize("cause", ["no watches left", "too many folders", "a network drive"])
def test_every_sync_walks_and_no_watch_is_kept_with(bridge, project, looked_at, monkeypatch, cause):
    def refuse(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert watches(project) == len(FOLDERS)
    if cause == "no watches left":
        monkeypatch.setattr(INotify, "add_watch", refuse)
    elif cause == "too many folders":
        bridge._mirror._watch._max_watches = len(FOLDERS)
    else:
        mount(monkeypatch, project, "nfs4")
    for content in "23":
        looked_at.clear()
        write(project, {"src/new/e": content, "lib/deep/d": content})
        assert contents(bridge.sync()) == contents(project)
    assert looked_at == FOLDERS | {"src/new"}
    assert watches(project) == 0


def mount(monkeypatch, folder, filesystem):
    mounts = psutil.disk_partitions(all=True)
    mounts.append(mounts[0]._replace(mountpoint=str(folder), fstype=filesystem))
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)


def test_a_drive_that_is_mounted_inside_the_tree_is_always_looked_at(bridge, project, looked_at, monkeypatch):
    mount(monkeypatch, project / "lib", "nfs4")
    bridge.sync()
    looked_at.clear()
    bridge.sync()
    assert looked_at == {".", "lib", "lib/deep"}


def test_ignored_and_removed_folders_take_no_watches(bridge, project):
    write(project, {".gitignore": "node_modules/"} | {f"node_modules/{n}/lib/a.js": "x" for n in range(20)})
    bridge.sync(include=["*.log"])
    assert watches(project) == len(FOLDERS) + 1
    write(project, {"node_modules/7/lib/b.log": "x"})
    assert (bridge.sync() / "node_modules/7/lib/b.log").read_text() == "x"
    (project / "lib").rename(project / "node_modules/lib")
    bridge.sync()
    assert watches(project) == len(FOLDERS) - 1
