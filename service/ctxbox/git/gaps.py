"""The ways in which git in a sandbox can fall short of git on the user's machine."""

import os
import re
from enum import StrEnum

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
    NO_REFLOG = "no_reflog"


def gaps_in_config(git_folder: str) -> list[GitGap]:
    """Those that a mount and a mirror share."""
    config = read_small_file(os.path.join(git_folder, "config")).lower()
    signs = {GitGap.PARTIAL_CLONE: r"promisor\s*=|partialclone\s*=", GitGap.FILTERS: r'\[filter "(?!lfs")'}
    return [gap for gap, sign in signs.items() if re.search(sign, config)]


def borrowed_object_folders(git_folder: str) -> list[str]:
    """As `clone --reference` or `--shared` wrote them: absolute, or relative to the `objects` folder."""
    lines = read_small_file(os.path.join(git_folder, "objects", "info", "alternates")).splitlines()
    return [line for line in lines if line.strip() and not line.startswith("#")]
