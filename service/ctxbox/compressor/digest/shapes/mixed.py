"""A shape with other output before and after it."""

from collections.abc import Callable

from ctxbox.base.text import size
from ctxbox.compressor.digest.lines import Lines
from ctxbox.compressor.digest.selection import omission
from ctxbox.compressor.digest.shapes import Shown, log

_MIN_LOG_BYTES = 200


def surrounded(lines: Lines, first: int, last: int, room_bytes: int, middle: Callable[[int], Shown]) -> Shown:
    """`middle` words lines `first` to `last` in the room that it is given. The others are digested as a log."""
    before = lines.section(lines.first, first - 1)
    after = lines.section(last + 1, lines.last)
    start = _part(before, lines, room_bytes)
    end = _part(after, lines, room_bytes)
    shown = middle(room_bytes - size(start + end))
    return Shown(shown.summary, start + shown.body + end)


def _part(part: Lines, whole: Lines, room_bytes: int) -> str:
    if not part.numbers:
        return ""
    share = min(max(len(part.numbers) / len(whole.numbers), 0.15), 0.35)
    part_bytes = int(room_bytes * share)
    return log.digest(part, part_bytes).body if part_bytes >= _MIN_LOG_BYTES else omission(part.first, part.last)
