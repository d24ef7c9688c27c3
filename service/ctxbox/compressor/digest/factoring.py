"""Ways to write a list in fewer bytes. Every item can be rebuilt from the result, in its order."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

from ctxbox.base.text import size

_COMPONENT = re.compile(r"[^/\\:]*+[/\\:]")
_UNSAFE = re.compile(r"[{}]|, ")
_MAX_DEPTH = 40
_MAX_ROW_ITEMS = 60


def braced(items: Sequence[str]) -> list[str]:
    """Neighbours that start alike, as `src/{a.py, b.py}`. An item with a brace or a comma in it stays alone."""
    rows = []
    for is_unsafe, group in groupby(items, key=lambda item: not item or _UNSAFE.search(item) is not None):
        run = list(group)
        rows += run if is_unsafe else _braced("", run, _MAX_DEPTH)
    return rows


def _braced(prefix: str, rests: list[str], depth: int) -> list[str]:
    rows: list[str] = []
    waiting: list[str] = []
    for component, group in groupby(rests, key=_first_component):
        run = list(group)
        saved = len(component) * (len(run) - 1)
        if component and depth and len(run) > 1 and (len(run) == len(rests) or saved > 2 * len(prefix) + 4):
            rows += _rows(prefix, waiting)
            rows += _braced(prefix + component, [rest[len(component) :] for rest in run], depth - 1)
            waiting = []
        else:
            waiting += run
    return rows + list(_rows(prefix, waiting))


def _first_component(rest: str) -> str:
    found = _COMPONENT.match(rest)
    return found[0] if found and found.end() < len(rest) else ""


def _rows(prefix: str, rests: list[str]) -> Iterator[str]:
    for start in range(0, len(rests), _MAX_ROW_ITEMS):
        row = rests[start : start + _MAX_ROW_ITEMS]
        if prefix and len(row) > 1:
            yield f"{prefix}{{{', '.join(row)}}}"
        else:
            yield from (prefix + rest for rest in row)


def shared_start(rows: list[list[str]]) -> list[str]:
    """The words that every row starts with."""
    return [words[0] for words in takewhile(lambda words: len(set(words)) == 1, zip(*rows, strict=False))]


def joined(rows: Sequence[str]) -> str:
    return "".join(f"{row}\n" for row in rows)


def leading(rows: Sequence[str], room_bytes: int) -> list[str]:
    """As many of the first rows as fit, each with its newline."""
    for count, row in enumerate(rows):
        room_bytes -= size(row) + 1
        if room_bytes < 0:
            return list(rows[:count])
    return list(rows)
