"""The ways in which git in a sandbox can fall short of git on the user's machine."""

import os
from enum import StrEnum

from ctxbox.git.config import settings_in
from ctxbox.git.files import read_small_file


class GitGap(StrEnum):
    """A client names these in its claim."""

    HISTORY_OFF = "history_off"
    CHECKOUT_LEFT_OUT = "checkout_left_out"
    OUTSIDE_ROOTS = "outside_roots"
    FOREIGN_FOLDER = "foreign_folder"
    BORROWED_OBJECTS = "borrowed_objects"
    PARTIAL_CLONE = "partial_clone"
    FILTERS = "filters"
    UNREADABLE = "unreadable"
    NO_REFLOG = "no_reflog"


def gaps_in_config(git_folder: str) -> list[GitGap]:
    """Those that a mount and a mirror share."""
    names = [name for name, _, _ in settings_in(read_small_file(os.path.join(git_folder, "config")))]
    gaps = []
    if any(name.endswith((".promisor", ".partialclone")) for name in names):
        gaps.append(GitGap.PARTIAL_CLONE)
    if any(name.startswith("filter.") and not name.startswith("filter.lfs.") for name in names):
        gaps.append(GitGap.FILTERS)
    return gaps


def borrowed_object_folders(git_folder: str) -> list[str]:
    """As `clone --reference` or `--shared` wrote them: absolute, or relative to the `objects` folder."""
    lines = read_small_file(os.path.join(git_folder, "objects", "info", "alternates")).splitlines()
    return [line for line in lines if line.strip() and not line.startswith("#")]
