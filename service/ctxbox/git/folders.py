"""Finds a checkout's git folders without running git.

An archive can bring a `.git` that leads to any repository on this machine. Following it would give the archive that
project's id, and have that project's history uploaded.
"""

import os
from contextlib import suppress

from ctxbox.base.hashing import sha256_hex
from ctxbox.base.home import home, write_private
from ctxbox.base.small_files import read_bytes
from ctxbox.git.config import setting

_MAX_LINE_CHARS = 4096


def git_folder(root: str) -> str:
    """Where the checkout says that its git files are."""
    marker = os.path.join(root, ".git")
    pointer = first_line(marker)
    if pointer.startswith("gitdir:"):
        return os.path.join(root, pointer.removeprefix("gitdir:").strip())
    return marker


def shared_folder_if_own(root: str, git: str) -> str:
    """The folder that holds the objects of `git`, if `git` belongs to the checkout at `root`. Both are real paths."""
    common = first_line(os.path.join(git, "commondir"))
    shared = os.path.realpath(os.path.join(git, common))
    if not first_line(os.path.join(shared, "HEAD")):
        return ""
    if not common:
        way_back = setting(git, "core.worktree")  # a submodule's
    elif os.path.dirname(git) == os.path.join(shared, "worktrees"):
        way_back = os.path.dirname(first_line(os.path.join(git, "gitdir")))
    else:
        return ""
    points_back = way_back and os.path.realpath(os.path.join(git, way_back)) == root
    return shared if points_back or _has_ever_indexed(root, git, shared) else ""


def _has_ever_indexed(root: str, git: str, shared: str) -> bool:
    """`--separate-git-dir`, a linked `.git` and a worktree moved by hand have no way back, but their index shows it.

    That is remembered, since it cannot be shown while every file is edited.
    """
    name = sha256_hex(os.fsencode(f"{root}\n{git}"))[:24]
    record = os.path.join(records_folder(), f"{name}.link")
    if os.path.exists(record):
        return True
    from ctxbox.git.index import id_length, was_made_from

    if not was_made_from(os.path.join(git, "index"), root, id_length(setting(shared, "extensions.objectformat"))):
        return False
    save_record(record, b"")
    return True


def records_folder() -> str:
    return os.path.join(home(), "checkouts")


def save_record(file: str, content: bytes) -> None:
    """Where nothing can be written, each answer is worked out anew."""
    with suppress(OSError):
        for folder in (home(), records_folder()):
            os.makedirs(folder, mode=0o700, exist_ok=True)
        write_private(file, content)


def first_line(path: str) -> str:
    return read_git_file(path)[:_MAX_LINE_CHARS].partition("\n")[0].strip()


def read_git_file(path: str, offset: int = 0) -> str:
    return read_bytes(path, offset=offset).decode("utf-8-sig", "replace").replace("\0", "")
