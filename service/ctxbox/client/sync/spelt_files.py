"""Finds the files that a script spells out, so that a mirror can bring those that git ignores."""

import glob
import os
import posixpath
import re
import stat
from collections.abc import Iterator
from itertools import islice

from ctxbox.workspace.mentions import CD, relative_words
from ctxbox.workspace.toolchains import is_toolchain_program

MAX_SPELT_BYTES = 32 * 2**20  # of one call's files together; more must be asked for with `include`
_MAX_LOOKUPS = 200
_MAX_MATCHES = 200  # of one glob
_MAX_PLACES = 4


def spelt_files(script: str, folder: str) -> dict[str, int]:
    """The size of each ordinary file that the script names, by its path or by a glob, relative to the workspace."""
    sizes = {}
    for path in _spelt_paths(script, folder):
        if ".git" in path.split("/") or is_toolchain_program(path):
            continue
        try:
            status = os.stat(os.path.join(folder, path))
        except (OSError, ValueError):
            continue
        if stat.S_ISREG(status.st_mode):
            sizes[path] = status.st_size
    return sizes


def _spelt_paths(script: str, folder: str) -> Iterator[str]:
    words = sorted(relative_words(script, [folder, "/workspace"]))[:_MAX_LOOKUPS]
    for place in _places(script, folder):
        for word in words:
            path = posixpath.normpath(posixpath.join(place, word))
            if os.path.isabs(path) or ".." in path.split("/"):
                continue
            if "*" not in path:
                yield path
            elif _is_for_certain_files(word, path, script):
                yield from _matches(path, folder)


def _places(script: str, folder: str) -> list[str]:
    """The folders that the script's shell may be in, relative to the workspace."""
    places = ["."]
    for target in CD.findall(script)[:_MAX_PLACES]:
        for top in (folder, "/workspace"):
            target = target.removeprefix(f"{top}/")
        places += [posixpath.join(places[-1], target), target]
    return list(dict.fromkeys(map(posixpath.normpath, places)))


def _is_for_certain_files(word: str, path: str, script: str) -> bool:
    """Whether a glob picks files, as `dist/*` and `wc *.log` do. `*`, `*/*` and `-name '*.log'` belong to walks."""
    if "*" not in path.partition("/")[0] and "/" in word:
        return "**" not in path
    is_expanded_by_shell = re.search(rf"\s(\./)?{re.escape(word)}(?![^\s;|)])", script)
    return bool(is_expanded_by_shell and "**" not in path and path.strip("*/."))


def _matches(pattern: str, folder: str) -> list[str]:
    """All that a glob matches, or nothing if that is too much. The script is then told what it lacks."""
    found = list(islice(glob.iglob(pattern, root_dir=folder), _MAX_MATCHES + 1))
    if len(found) > _MAX_MATCHES:
        return []
    return [path.replace(os.sep, "/") for path in found]


def small_enough(sizes: dict[str, int]) -> list[str]:
    """As many of the files as the limit allows, the smallest first."""
    chosen = []
    room = MAX_SPELT_BYTES
    for path in sorted(sizes, key=sizes.__getitem__):
        room -= sizes[path]
        if room >= 0:
            chosen.append(path)
    return chosen
