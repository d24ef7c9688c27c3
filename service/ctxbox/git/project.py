"""Which project a folder belongs to."""

import os

from ctxbox.git.checkouts import project_of, was_initialised
from ctxbox.git.folders import first_line, git_folder
from ctxbox.git.marker import has_git
from ctxbox.git.origin import Origin, branch_of


def checkout_root(folder: str) -> str:
    """The nearest folder at or above this one that has a `.git`, or else the folder itself.

    The search stops below the home folder: dotfiles kept in git do not make all of it one project.
    """
    start = current = os.path.abspath(folder)
    user_home = os.path.realpath(os.path.expanduser("~"))
    while True:
        if has_git(current):
            return start if os.path.realpath(current) == user_home else current
        current, name = os.path.split(current)
        if not name:
            return start


def project_id(folder: str) -> str:
    """It follows the main checkout, also when that is moved or cloned again."""
    return project_of(Origin(checkout_root(folder)))


def is_project(folder: str) -> bool:
    """Whether the folder is in a checkout, or is one in which this user ran `ctxbox init`."""
    root = checkout_root(folder)
    if os.path.realpath(root) == os.path.realpath(os.path.expanduser("~")):
        return False
    return has_git(root) or was_initialised(project_id(root))


def superproject_id(folder: str) -> str:
    """The id of the project whose submodule holds this folder, or nothing."""
    root = checkout_root(folder)
    outer = checkout_root(os.path.dirname(root))
    modules = os.path.realpath(os.path.join(git_folder(outer), "modules"))
    is_submodule = os.path.realpath(git_folder(root)).startswith(modules + os.sep)
    return project_id(outer) if is_submodule else ""


def current_branch(root: str) -> str:
    """The checkout's branch, its abbreviated commit if it is on none, or nothing outside git."""
    git = git_folder(root)
    head = first_line(os.path.join(git, "HEAD"))
    is_commit = len(head) in (40, 64) and head.isalnum()
    return f"detached at {head[:8]}" if is_commit else branch_of(git)
