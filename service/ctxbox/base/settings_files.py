"""Reads the small files in which people keep settings, however their editor saved them."""

import codecs
import json
import os
import stat

from ctxbox.base.small_files import open_file

TYPE_CHECKING = False  # importing `typing` is slow
if TYPE_CHECKING:
    from typing import Any

MAX_SETTINGS_BYTES = 2**20


def read_settings(path: str, limit_bytes: int = MAX_SETTINGS_BYTES) -> str:
    """The file's text, or nothing if there is no such file. Raises ValueError, with the cause, if it cannot be read."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            return ""
        with open(open_file(path, follow=True), "rb") as file:
            content = file.read(limit_bytes + 1)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise ValueError(f"cannot be read: {error.strerror}") from error
    if len(content) > limit_bytes:
        raise ValueError(f"is over {limit_bytes:,} bytes")
    return settings_text(content)


def settings_text(content: bytes) -> str:
    """UTF-8, or UTF-16 as Windows PowerShell writes it. U+FFFD stands for bytes that are neither."""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if is_wide else "utf-8-sig", "replace")


def parse_json(text: str) -> "Any":
    """Parses JSON that may have comments and trailing commas. Raises ValueError, naming the line, if it is not that."""
    try:
        return json.loads(text)
    except ValueError:
        from ctxbox.base.json_text import JsonText

        return JsonText(text, trailing_commas=True).value


def parse_toml(text: str) -> "dict[str, Any]":
    import tomllib  # slow to import, and few projects need it

    return tomllib.loads(text)


def setting(settings: object, *key: str) -> "Any":
    """The value under these nested keys, or None."""
    for part in key:
        settings = settings.get(part) if isinstance(settings, dict) else None
    return settings


def strings(value: object) -> list[str]:
    """The strings in a setting that should be a list of them."""
    items = value if isinstance(value, list) else [value]
    return [item.strip() for item in items if isinstance(item, str)]
