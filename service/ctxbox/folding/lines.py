"""Cutting text to one line of the index. Since a line never breaks, no quoted text can pass for another line."""

import re

from ctxbox.base.text import clean, head, shorten, size, tail

_LONG_PATH = re.compile(r"(?<![^\s\"'=])(?:\w:)?(?:[/\\][^\s/\\]+){2,}((?:[/\\][^\s/\\]+){3})")
_SCANNED_CHARS = 1000
_GAP = " … "


def one_line(text: str, limit_bytes: int) -> str:
    """The start of a text."""
    return shorten(" ".join(clean(text[: 8 * limit_bytes]).split()), limit_bytes)


def both_ends(text: str, limit_bytes: int) -> str:
    """The start and the end of a text, since a reply often ends in what it proposes."""
    line = " ".join(clean(text).split())
    if size(line) <= limit_bytes:
        return line
    room = limit_bytes - size(_GAP)
    start = head(line, room * 3 // 5)
    end = tail(line, room - size(start))
    return _whole_words(start) + _GAP + _whole_words(end[::-1])[::-1]


def short_paths(text: str) -> str:
    """The start of a text, with the end of each long path, which says the most."""
    return _LONG_PATH.sub(r"…\1", text[:_SCANNED_CHARS])


def file_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]


def _whole_words(text: str) -> str:
    """Without its last word, which may be cut, unless the text is in a language without spaces."""
    words, _, last = text.rpartition(" ")
    return words if words and len(last) < 20 else text
