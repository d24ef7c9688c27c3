"""What routing needs that only this machine knows. The hook guesses generously; the server parses, and decides."""

import os
import stat

from ctxbox.base.paths import holds, way_down
from ctxbox.base.settings_files import read_settings
from ctxbox.protocol.project_config import CONFIG_FILE, MAX_CONFIG_BYTES

_MAX_WORDS = 60
_MAX_FILES = 200
_MAX_COMMAND_CHARS = 10_000


def named_files(command: str, path: str, folder: str, root: str) -> dict[str, int]:
    """The size of each ordinary file in the checkout that a call seems to name, by its path from the root."""
    words = [path] if path else _words(command)
    if len(words) > 2 and words[0] == "cd":
        folder = os.path.join(folder, words[1])
    sizes = {}
    top = os.path.realpath(root)
    for word in words:
        for name in _matches(word, folder) if command else [word]:
            whole = os.path.normpath(os.path.join(folder, name))
            size = _size(whole)
            if size is not None and holds(top, real := os.path.realpath(whole)):
                sizes[way_down(top, real)] = size
            if len(sizes) > _MAX_FILES:
                return {}
    return sizes


def project_config(root: str) -> str | None:
    """The text of the project's config; None if it is there but unusable."""
    try:
        return read_settings(os.path.join(root, CONFIG_FILE), MAX_CONFIG_BYTES)
    except ValueError:
        return None


def _words(command: str) -> list[str]:
    if len(command) > _MAX_COMMAND_CHARS or not command.isprintable():
        return []
    import shlex

    try:
        words = shlex.split(command)
    except ValueError:
        return []
    return words if len(words) <= _MAX_WORDS else []


def _matches(word: str, folder: str) -> list[str]:
    parent, name = os.path.split(word)
    if not any(mark in name for mark in "*?["):
        return [word]
    import glob

    return glob.glob(os.path.join(glob.escape(parent), name), root_dir=folder)


def _size(path: str) -> int | None:
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return None
    return status.st_size if stat.S_ISREG(status.st_mode) else None
