"""A project's `.ctxbox.toml`. It is untrusted: it can hide more, but never unhide a path or name a server."""

import functools
import os
import re
import stat
import tomllib
from dataclasses import dataclass, fields
from typing import Any

from ctxbox.base.errors import InvalidInputError
from ctxbox.base.path_patterns import as_gitignore, hide_patterns
from ctxbox.config.packages import Packages, parse_packages
from ctxbox.protocol.project_config import CONFIG_FILE, MAX_CONFIG_BYTES

_NO_PACKAGES = Packages()
_PATH_KEYS = ("include", "exclude_paths")
_MISTAKES = {
    r"(^|/)\.\.(/|$)|^~/|^[A-Za-z]:[/\\]": "give a path inside this file's folder, relative to it",
    r"\\\w": "separate folders with /",
    r"\{[^{}]*,[^{}]*\}": "gitignore syntax has no {a,b}, so give each pattern on its own",
}


@dataclass(frozen=True)
class ProjectConfig:
    hide: tuple[str, ...] = ()
    include: tuple[str, ...] = ()  # ignored files that a mirror always has
    history: bool = True  # whether a mirror has git's objects
    sync_ahead: bool = True  # whether a prompt, and not only a call, brings a mirror up to date
    routing: bool = True  # off, and the hook changes no call, result or reply, whatever the next three say
    redirect: bool = True
    digest: bool = True
    prose: bool = True
    fold: bool = True  # whether an agent's old calls are folded away
    summary: bool = False  # whether the model's own summary precedes a fold
    exclude_paths: tuple[str, ...] = ()
    exclude_calls: tuple[str, ...] = ()
    packages: Packages = _NO_PACKAGES


def load_project_config(folder: str) -> ProjectConfig:
    path = os.path.join(folder, CONFIG_FILE)
    try:
        if not stat.S_ISREG(os.lstat(path).st_mode):
            raise InvalidInputError(f"{CONFIG_FILE} must be an ordinary file, not a link or a folder")
        with open(path, "rb") as file:
            return parse_project_config(file.read(MAX_CONFIG_BYTES + 1))
    except FileNotFoundError:
        return ProjectConfig()
    except OSError as error:
        raise InvalidInputError(f"cannot read {CONFIG_FILE}: {error.strerror}") from error


@functools.lru_cache(maxsize=256)  # it is read before every call
def parse_project_config(content: bytes) -> ProjectConfig:
    if len(content) > MAX_CONFIG_BYTES:
        raise InvalidInputError(f"{CONFIG_FILE} is over {MAX_CONFIG_BYTES:,} bytes")
    try:
        table = tomllib.loads(content.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{CONFIG_FILE} is not valid TOML in UTF-8: {error}") from error
    if "\ufffd" in str(table):  # harmless in a comment, but such a pattern would match nothing
        raise InvalidInputError(f"{CONFIG_FILE} has a value that is not UTF-8; save the file as UTF-8")
    defaults = {field.name: field.default for field in fields(ProjectConfig)}
    # A misspelt `hide` must not pass in silence.
    if unknown := sorted(table.keys() - defaults.keys()):
        raise InvalidInputError(f"{CONFIG_FILE}: unknown key {unknown[0][:80]!r}; the keys are {', '.join(defaults)}")
    return ProjectConfig(**{key: _checked(key, value, defaults[key]) for key, value in table.items()})


def _checked(key: str, value: Any, default: object) -> Any:
    if isinstance(default, Packages):
        return parse_packages(value)
    if isinstance(default, bool):
        if not isinstance(value, bool):
            raise InvalidInputError(f"{CONFIG_FILE}: {key} must be true or false")
        return value
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise InvalidInputError(f'{CONFIG_FILE}: {key} must be a list of patterns, such as ["data/", "*.csv"]')
    if key == "hide":
        _refuse_what_matches_nothing(value)
        return hide_patterns(value)
    return tuple(map(as_gitignore, value)) if key in _PATH_KEYS else tuple(value)


def _refuse_what_matches_nothing(patterns: list[str]) -> None:
    for pattern in patterns:
        for mistake, advice in _MISTAKES.items():
            if re.search(mistake, pattern):
                raise InvalidInputError(f"{CONFIG_FILE}: {pattern[:80]!r} in hide would hide nothing; {advice}")
