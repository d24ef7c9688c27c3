"""Reads `.ctxbox.toml` as far as hiding needs. It is quick to import, which `project.py` is not."""

import os
import re
import stat

from ctxbox.base.errors import InvalidInputError
from ctxbox.base.path_patterns import hide_patterns
from ctxbox.base.settings_files import parse_toml, read_settings
from ctxbox.protocol.project_config import CONFIG_FILE, MAX_CONFIG_BYTES

KEYS = (
    *("hide", "include", "history", "sync_ahead", "routing", "redirect", "digest", "prose", "fold", "summary"),
    *("enabled", "exclude_paths", "exclude_calls", "packages"),
)
_MISTAKES = {
    r"(^|/)\.\.(/|$)|^~/|^[A-Za-z]:[/\\]": "give a path inside this file's folder, relative to it",
    r"\\\w|\\$": "separate folders with /",
    r"\{[^{}]*,[^{}]*\}": "gitignore syntax has no {a,b}, so give each pattern on its own",
}


def read_config_text(folder: str) -> str:
    """The text of the folder's config, or nothing if it has none."""
    path = os.path.join(folder, CONFIG_FILE)
    try:
        if not stat.S_ISREG(os.lstat(path).st_mode):
            raise InvalidInputError(f"{CONFIG_FILE} must be an ordinary file, not a link or a folder")
        return read_settings(path, MAX_CONFIG_BYTES)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise InvalidInputError(f"{CONFIG_FILE} cannot be read: {error.strerror}") from error
    except ValueError as error:
        raise InvalidInputError(f"{CONFIG_FILE} {error}") from error


def parse_table(text: str) -> dict[str, object]:
    """The config's keys and values. An unknown key is refused, since it may be a misspelt `hide`."""
    try:
        table = parse_toml(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{CONFIG_FILE} is not valid TOML in UTF-8: {error}") from error
    if "\ufffd" in str(table):  # harmless in a comment, but such a pattern would match nothing
        raise InvalidInputError(f"{CONFIG_FILE} has a value that is not UTF-8; save the file as UTF-8")
    if unknown := sorted(table.keys() - KEYS):
        raise InvalidInputError(f"{CONFIG_FILE}: unknown key {unknown[0][:80]!r}; the keys are {', '.join(KEYS)}")
    if any(isinstance(value, dict) and "hide" in value for value in table.values()):
        raise InvalidInputError(f"{CONFIG_FILE}: hide is under a [heading]; settings go above that heading")
    return table


def pattern_list(key: str, value: object) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise InvalidInputError(f'{CONFIG_FILE}: {key} must be a list of patterns, such as ["data/", "*.csv"]')
    return value


def checked_hide(value: object) -> tuple[str, ...]:
    """The value of `hide` as gitignore patterns. One that could match nothing is refused."""
    patterns = pattern_list("hide", value)
    for pattern in patterns:
        for mistake, advice in _MISTAKES.items():
            if re.search(mistake, pattern):
                raise InvalidInputError(f"{CONFIG_FILE}: {pattern[:80]!r} in hide would hide nothing; {advice}")
    return hide_patterns(patterns)
