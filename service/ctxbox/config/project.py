"""A project's `.ctxbox.toml`. It is untrusted: it can hide more, but never unhide a path or name a server."""

import functools
from dataclasses import dataclass, fields
from typing import Any

from ctxbox.base.errors import InvalidInputError
from ctxbox.base.path_patterns import as_gitignore
from ctxbox.base.settings_files import settings_text
from ctxbox.config.hide import checked_hide, parse_table, pattern_list, read_config_text
from ctxbox.config.packages import Packages, parse_packages
from ctxbox.protocol.project_config import CONFIG_FILE, MAX_CONFIG_BYTES

_NO_PACKAGES = Packages()
_PATH_KEYS = ("include", "exclude_paths")


@dataclass(frozen=True)
class ProjectConfig:
    """Each field is a key, and is listed in `KEYS` of `hide.py` too."""

    enabled: bool = True  # see `opting_out.py`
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
    return _parse(read_config_text(folder))


def parse_project_config(content: bytes) -> ProjectConfig:
    if len(content) > MAX_CONFIG_BYTES:
        raise InvalidInputError(f"{CONFIG_FILE} is over {MAX_CONFIG_BYTES:,} bytes")
    return _parse(settings_text(content))


@functools.lru_cache(maxsize=256)  # it is read before every call
def _parse(text: str) -> ProjectConfig:
    defaults = {field.name: field.default for field in fields(ProjectConfig)}
    return ProjectConfig(**{key: _checked(key, value, defaults[key]) for key, value in parse_table(text).items()})


def _checked(key: str, value: Any, default: object) -> Any:
    if isinstance(default, Packages):
        return parse_packages(value)
    if isinstance(default, bool):
        if not isinstance(value, bool):
            raise InvalidInputError(f"{CONFIG_FILE}: {key} must be true or false")
        return value
    if key == "hide":
        return checked_hide(value)
    patterns = pattern_list(key, value)
    return tuple(map(as_gitignore, patterns)) if key in _PATH_KEYS else tuple(patterns)
