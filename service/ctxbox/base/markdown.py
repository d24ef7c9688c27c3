"""The one rule for Markdown's fenced code blocks, and the headings outside them.

It is CommonMark's, at any indentation. Our texts are often fragments (a streamed reply, a passage, a pasted prompt)
whose enclosing list is missing, and run to 64 MiB, so a parser of whole documents does not fit.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

# To embed in a pattern, at the start of a line. A fence may follow a quotation's or a list item's marker.
OPENING_FENCE = r"[ \t>]*+(?:(?:[-*+]|\d{1,3}[.)]) ++)?(?P<fence>`{3,}+(?![^\n`]*+`)|~{3,}+)"

_OPENING = re.compile(OPENING_FENCE)
_BARE_FENCE = re.compile(r"^[ \t>]*+(`{3,}+|~{3,}+)[ \t\r]*+(?:\n|\Z)", re.MULTILINE)
_HEADING = re.compile(r"\ufeff?(#{1,6})[ \t]+(\S.*)")


@dataclass(frozen=True)
class Heading:
    line: int  # counted from 1
    level: int
    title: str


def fenced(lines: Iterable[str]) -> Iterator[bool]:
    """For each line, whether it belongs to a fenced block, fences included. A block left open runs to the end."""
    fence = ""
    for line in lines:
        if fence:
            yield True
            if block_end(line, fence, 0, len(line)):
                fence = ""
        else:
            opening = _OPENING.match(line)
            fence = opening["fence"] if opening else ""
            yield bool(fence)


def block_end(text: str, fence: str, start: int, limit: int) -> int:
    """The end of the first line between `start` and `limit` that closes `fence`, or 0."""
    for found in _BARE_FENCE.finditer(text, start, limit):
        is_whole_line = found[0].endswith("\n") or found.end() == len(text)
        if is_whole_line and found[1].startswith(fence):
            return found.end()
    return 0


def headings(lines: list[str]) -> Iterator[Heading]:
    for number, (line, is_code) in enumerate(zip(lines, fenced(lines), strict=True), 1):
        heading = None if is_code else _HEADING.match(line)
        if heading:
            yield Heading(number, len(heading[1]), heading[2].rstrip())
