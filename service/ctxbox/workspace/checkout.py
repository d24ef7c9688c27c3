"""What the server can tell of the checkout around a host folder, from its files alone: git is never run on one."""

import os
import re

from ctxbox.git.marker import has_git
from ctxbox.workspace.hidden import holds_home_folder
from ctxbox.workspace.host_paths import Folder, HostPaths

_HOMES = re.compile(r"/root|/(home|Users)/[^/]+")
_SIGNS_OF_A_HOME = (".ssh", ".config", ".bash_history", ".zsh_history", "Library")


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
