"""Git's settings on this machine, read without running git: a repository's config could make it run commands."""

import fnmatch
import functools
import os
import re
import shutil
from collections.abc import Iterator

from ctxbox.base.stamps import read_text
from ctxbox.git.folders import settings_in

_MAX_INCLUDE_DEPTH = 3
_MAX_INCLUDES = 8


def machine_settings(git_folder: str) -> dict[str, str]:
    """The system's and the user's, as they apply to this repository, by lower-case names such as `core.autocrlf`."""
    return dict(pair for file in (*_system_files(), *_user_files()) for pair in _with_includes(file, git_folder))


def own_settings(git_folder: str) -> dict[str, str]:
    return dict(_with_includes(f"{git_folder}/config", git_folder))


def user_folder() -> str:
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")


def _user_files() -> list[str]:
    chosen = os.environ.get("GIT_CONFIG_GLOBAL")
    return [chosen] if chosen else [f"{user_folder()}/config", os.path.expanduser("~/.gitconfig")]


def _system_files() -> list[str]:
    if os.environ.get("GIT_CONFIG_NOSYSTEM", "").lower() not in ("", "0", "false", "no", "off"):
        return []
    chosen = os.environ.get("GIT_CONFIG_SYSTEM")
    return [chosen] if chosen else _installed_files(os.environ.get("PATH", ""))


@functools.cache
def _installed_files(search_path: str) -> list[str]:
    """Git for Windows and Homebrew keep theirs beside the folder that holds the program."""
    program = shutil.which("git", path=search_path) or "/usr/bin/git"
    prefix = os.path.dirname(os.path.dirname(program))
    if os.path.basename(prefix) in ("mingw64", "clangarm64"):
        prefix = os.path.dirname(prefix)
    return ["/etc/gitconfig" if prefix in ("/", "/usr") else f"{prefix}/etc/gitconfig"]


def _with_includes(file: str, git_folder: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    room = _MAX_INCLUDES if depth < _MAX_INCLUDE_DEPTH else 0
    for name, value in settings_in(read_text(file)):
        if room and _includes(name, git_folder):
            room -= 1
            included = os.path.join(os.path.dirname(file), os.path.expanduser(value))
            yield from _with_includes(included, git_folder, depth + 1)
        else:
            yield name, value


def _includes(name: str, git_folder: str) -> bool:
    """Of the conditions, only `gitdir` is judged. The others are taken to hold."""
    condition = re.fullmatch(r'includeif "gitdir(?:/i)?:(.*)"\.path', name)
    if not condition:
        return bool(re.fullmatch(r'include(if ".*")?\.path', name))
    pattern = os.path.expanduser(condition[1]).replace("\\", "/").lower()
    return fnmatch.fnmatchcase(git_folder.replace("\\", "/").lower(), f"*{pattern}*")
