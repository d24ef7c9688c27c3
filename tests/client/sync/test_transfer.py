"""A large first sync, one that is cut, and one that meets git at work."""

import os
import re
import shutil
import threading
import time

import pytest

from ctxbox.base.errors import UnavailableError
from ctxbox.client.sync import history, progress
from tests.support.mirrors import contents
from tests.support.projects import commit_all, git, write
from tests.support.server import eventually

MIB = 2**20


@pytest.fixture
def large(project, monkeypatch):
    """A checkout with 12 MiB of history and a small file."""
    monkeypatch.setattr(history, "LARGE_HISTORY_BYTES", MIB)
    git(project, "init", "-q", "-b", "main")
    git(project, "config", "core.compression", "0")
    commit_all(write(project, {"old": os.urandom(12 * MIB)}))
    (project / "old").unlink()
    commit_all(write(project, {"a": "1"}))
    git(project, "repack", "-adq")
    return project


def cut_after(laptop, monkeypatch, size):
    send = laptop.request

    def request(*arguments, **options):
        if sum(laptop.sent) > size:
            raise UnavailableError("lost the connection")
        return send(*arguments, **options)

    monkeypatch.setattr(laptop, "request", request)


def test_the_files_come_first_and_a_cut_history_resumes_with_its_bytes_counted(laptop_at, large, monkeypatch):
    first = laptop_at(large)
    cut_after(first, monkeypatch, 7 * MIB)
    with pytest.raises(UnavailableError):
        first.sync()
    assert [file.read_text() for file in first.mirrors.glob("*/tree/a")] == ["1"]
    monkeypatch.setattr(progress, "_REPORT_SECONDS", 0)
    second, reports = laptop_at(large), []
    tree = second.sync(report=reports.append)
    assert 3 * MIB < sum(second.sent) < 5 * MIB
    assert git(tree, "log", "--raw") == git(large, "log", "--raw") and git(tree, "fsck") == ""
    assert {"4.0", "8.0", "12.0"} <= set(re.findall(r"([\d.]+) of 12.0 MiB", " ".join(reports)))
    assert not list(second.mirrors.glob("parts/*"))


def test_cut_files_resume_though_one_was_edited_meanwhile(laptop_at, project, monkeypatch):
    write(project, {f"{number:03}": os.urandom(32 * 1024) for number in range(640)})
    first = laptop_at(project)
    cut_after(first, monkeypatch, 14 * MIB)
    with pytest.raises(UnavailableError):
        first.sync()
    write(project, {"000": "an edit"})
    second = laptop_at(project)
    assert contents(second.sync()) == contents(project)
    assert sum(second.sent) < 19 * MIB


def test_a_call_without_git_does_not_wait_for_a_large_history_which_follows_by_itself(laptop_at, large):
    laptop = laptop_at(large, stays=True)
    tree = laptop.sync(needs_git=False)
    assert (tree / "a").exists() and (tree / ".git/ctxbox-pending").exists()
    eventually(lambda: not (laptop.sync(needs_git=False) / ".git/ctxbox-pending").exists())
    assert sum(laptop.sent) < MIB
    assert git(tree, "log", "--raw") == git(large, "log", "--raw")


def test_an_upload_whose_parts_go_astray_is_sent_whole(laptop, project, monkeypatch):
    send = laptop.request

    def request(*arguments, **options):
        shutil.rmtree(laptop.mirrors / "parts", ignore_errors=True)
        return send(*arguments, **options)

    monkeypatch.setattr(laptop, "request", request)
    write(project, {"large": os.urandom(2 * MIB)})
    assert contents(laptop.sync()) == contents(project)


def test_a_sync_waits_while_git_switches_branches(laptop, project):
    names = [f"{number}.txt" for number in range(6)]
    commit_all(write(project, dict.fromkeys(names, "main") | {".gitattributes": "*.txt filter=slow"}))
    git(project, "switch", "-qc", "other")
    commit_all(write(project, dict.fromkeys(names, "other")))
    laptop.sync()
    switch = threading.Thread(target=git, args=(project, "-c", "filter.slow.smudge=sleep 0.2; cat", "switch", "main"))
    switch.start()
    eventually((project / ".git/index.lock").exists)
    tree = laptop.sync()
    switch.join()
    assert [(tree / name).read_text() for name in names] == ["main"] * 6


@pytest.mark.parametrize(("content", "age"), [("", 3600), ("an index that waits for a commit's message", 5)])
def test_a_sync_does_not_wait_for_a_lock_that_changes_no_file(laptop, project, content, age):
    write(commit_all(write(project, {"a": "1"})), {".git/index.lock": content})
    os.utime(project / ".git/index.lock", (time.time() - age,) * 2)
    assert (laptop.sync() / "a").read_text() == "1"
