"""What the server can tell of the checkout around a host folder, from its files alone: git is never run on one."""

import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ctxbox.base.errors import CtxboxError, DeniedError, InvalidInputError
from ctxbox.git.files import linked_git_folder, read_small_file
from ctxbox.git.gaps import GitGap, borrowed_object_folders, gaps_in_config
from ctxbox.git.marker import has_git
from ctxbox.workspace.hidden import holds_home_folder
from ctxbox.workspace.host_paths import CheckedFolder, Folder, HostPaths, is_within

_MAX_LENDERS = 5
_HOMES = re.compile(r"/root|/(home|Users)/[^/]+")
_SIGNS_OF_A_HOME = (".ssh", ".config", ".bash_history", ".zsh_history", "Library")


@dataclass
class GitFolders:
    """What git needs that lies outside a checkout's own folder."""

    linked: CheckedFolder | None = None  # of a worktree, a submodule or `--separate-git-dir`
    lenders: list[CheckedFolder] = field(default_factory=list)  # the `objects` folders that it borrows from
    gaps: list[GitGap] = field(default_factory=list)


def is_home(folder: Folder) -> bool:
    """A server in a container does not know its users' home folders, and has to tell them by their look."""
    if holds_home_folder(folder.on_host) or folder.on_host in ("/home", "/Users"):
        return True
    signs = (os.path.lexists(f"{folder.local}/{name}") for name in _SIGNS_OF_A_HOME)
    return bool(_HOMES.fullmatch(folder.on_host)) and any(signs)


def folders_from_top(folder: Folder, host_paths: HostPaths) -> list[Folder]:
    """From the top of its checkout down to the folder. Only itself, if the server can see no checkout around it."""
    folders = [folder]
    while not has_git(folders[0].local):
        parent = host_paths.parent_of(folders[0])
        if parent is None:
            return [folder]
        folders.insert(0, parent)
    if len(folders) > 1 and is_home(folders[0]):  # dotfiles kept in git do not make all of a home one project
        return [folder]
    return folders


def folders_above(folder: Folder, host_paths: HostPaths) -> list[Folder]:
    """The folders that hold this one, nearest first, as far as the server can see them."""
    folders = []
    while parent := host_paths.parent_of(folder):
        folders.append(folder := parent)
    return folders


def git_folders_of(top: Folder, host_paths: HostPaths, user_roots: Sequence[str]) -> GitFolders:
    found = GitFolders()
    git: Folder = top / ".git"
    target = linked_git_folder(git.local, top.on_host)
    try:
        if target and not is_within(target, top.on_host):
            git = found.linked = _shared_git_folder(target, host_paths, user_roots)
    except CtxboxError as error:
        return GitFolders(gaps=[GitGap.OUTSIDE_ROOTS if isinstance(error, DeniedError) else GitGap.FOREIGN_FOLDER])
    found.gaps = gaps_in_config(git.local)
    try:
        found.lenders = _lenders(git, host_paths, user_roots)
    except CtxboxError:
        found.gaps.append(GitGap.BORROWED_OBJECTS)
    return found


def _shared_git_folder(target: str, host_paths: HostPaths, user_roots: Sequence[str]) -> CheckedFolder:
    git = host_paths.permit(target, user_roots)
    if shared := read_small_file(f"{git.local}/commondir").strip():
        git = host_paths.permit(posixpath.join(git.on_host, shared), user_roots)
    if not (os.path.isfile(f"{git.local}/HEAD") and os.path.isdir(f"{git.local}/objects")):
        raise InvalidInputError(f"{git.on_host} is not a git folder")
    return git


def _lenders(git: Folder, host_paths: HostPaths, user_roots: Sequence[str]) -> list[CheckedFolder]:
    """Each must be at the very path that git has for it, since that is where it will be mounted."""
    lenders: list[CheckedFolder] = []
    wanted = borrowed_object_folders(git.local)
    while wanted:
        path = wanted.pop()
        lender = host_paths.permit(path, user_roots)
        if lender.on_host != path or not path.endswith("/objects") or len(lenders) == _MAX_LENDERS:
            raise InvalidInputError(f"cannot borrow objects from {path}")
        if lender not in lenders:
            lenders.append(lender)
            wanted += borrowed_object_folders(posixpath.dirname(lender.local))
    return lenders
