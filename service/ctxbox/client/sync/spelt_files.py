"""Finds the files that a script spells out, so that a mirror can bring those that git ignores."""

import os
import stat

from ctxbox.workspace.mentions import relative_words
from ctxbox.workspace.toolchains import is_toolchain_program

MAX_SPELT_BYTES = 32 * 2**20  # of one call's files together; more must be asked for with `include`
_MAX_LOOKUPS = 200


def spelt_files(script: str, folder: str) -> dict[str, int]:
    """The size of each ordinary file in the workspace that the script names, by its relative path."""
    sizes = {}
    for path in sorted(relative_words(script, [folder, "/workspace"]))[:_MAX_LOOKUPS]:
        if os.path.isabs(path) or {"..", ".git"} & set(path.split("/")) or is_toolchain_program(path):
            continue
        try:
            status = os.stat(os.path.join(folder, path))
        except (OSError, ValueError):
            continue
        if stat.S_ISREG(status.st_mode):
            sizes[path] = status.st_size
    return sizes


def small_enough(sizes: dict[str, int]) -> list[str]:
    """As many of the files as the limit allows, the smallest first."""
    chosen = []
    room = MAX_SPELT_BYTES
    for path in sorted(sizes, key=sizes.__getitem__):
        room -= sizes[path]
        if room >= 0:
            chosen.append(path)
    return chosen
