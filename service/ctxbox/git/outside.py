"""Finds what git needs outside a host folder's checkout, from its files alone: the server never runs git on one."""

import os
import posixpath
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Generic, Protocol, TypeVar

from ctxbox.base.errors import CtxboxError, DeniedError, InvalidInputError
from ctxbox.git.files import linked_git_folder, read_small_file
from ctxbox.git.gaps import GitGap, borrowed_object_folders, gaps_in_config

_MAX_LENDERS = 5


class _Folder(Protocol):
    """A folder by its path on the host, and by the path at which the server finds it."""

    @property
    def on_host(self) -> str: ...

    @property
    def local(self) -> str: ...


F = TypeVar("F", bound=_Folder)


@dataclass
class GitFolders(Generic[F]):
    """What git needs that lies outside a checkout's own folder."""

    linked: F | None = None  # of a worktree, a submodule or `--separate-git-dir`
    lenders: list[F] = field(default_factory=list)  # the `objects` folders that it borrows from
    gaps: list[GitGap] = field(default_factory=list)


def git_folders_of(top: F, permit: Callable[[str], F]) -> GitFolders[F]:
    """`permit` gives the folder at a path of the host, and raises if the user may not have it."""
    found: GitFolders[F] = GitFolders()
    git = f"{top.local}/.git"
    target = linked_git_folder(git, top.on_host)
    try:
        if target and not PurePosixPath(target).is_relative_to(top.on_host):
            found.linked = _shared_git_folder(target, permit)
            git = found.linked.local
    except CtxboxError as error:
        return GitFolders(gaps=[GitGap.OUTSIDE_ROOTS if isinstance(error, DeniedError) else GitGap.FOREIGN_FOLDER])
    found.gaps = gaps_in_config(git)
    try:
        found.lenders = _lenders(git, permit)
    except CtxboxError:
        found.gaps.append(GitGap.BORROWED_OBJECTS)
    return found


def _shared_git_folder(target: str, permit: Callable[[str], F]) -> F:
    git = permit(target)
    if shared := read_small_file(f"{git.local}/commondir").strip():
        git = permit(posixpath.join(git.on_host, shared))
    if not (os.path.isfile(f"{git.local}/HEAD") and os.path.isdir(f"{git.local}/objects")):
        raise InvalidInputError(f"{git.on_host} is not a git folder")
    return git


def _lenders(git: str, permit: Callable[[str], F]) -> list[F]:
    """Each must be at the very path that git has for it, since that is where it will be mounted."""
    lenders: list[F] = []
    wanted = borrowed_object_folders(git)
    while wanted:
        path = wanted.pop()
        lender = permit(path)
        if lender.on_host != path or not path.endswith("/objects") or len(lenders) == _MAX_LENDERS:
            raise InvalidInputError(f"cannot borrow objects from {path}")
        if lender not in lenders:
            lenders.append(lender)
            wanted += borrowed_object_folders(posixpath.dirname(lender.local))
    return lenders
