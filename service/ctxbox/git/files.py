"""Reads git's own small files without running git: a workspace's `.git` is untrusted."""

import os
import re

from ctxbox.base.small_files import read_bytes

_COPIES = r"(?s)(.*)/(lfs|rr-cache|rebase-(merge|apply)/(patch|\d+))"


def read_small_file(path: str) -> str:
    """The start of an ordinary file; empty for anything else, such as a link or a pipe."""
    return read_bytes(path, follow=False).decode("utf-8-sig", "replace")


def holds_copies_of_files(path: str) -> bool:
    """Whether this is a git folder's store of large files or of resolved conflicts, or a patch of its rebase."""
    found = ("/lfs" in path or "/rr-cache" in path or "/rebase-" in path) and re.fullmatch(_COPIES, path)
    return bool(found and os.path.isfile(f"{found[1]}/HEAD"))


def linked_git_folder(git_file: str, beside: str) -> str | None:
    """Where a `.git` file points. A relative target is taken from the folder `beside`."""
    prefix, _, target = read_small_file(git_file).strip().partition("gitdir: ")
    return os.path.normpath(os.path.join(beside, target)) if target and not prefix else None
