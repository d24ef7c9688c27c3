"""Texts that are read by their parts: source code, Markdown, and anything else that nests by indentation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from ctxbox.base import markdown
from ctxbox.base.text import counted, shorten, size
from ctxbox.compressor.digest.factoring import joined, leading
from ctxbox.compressor.digest.lines import Lines, indent, span
from ctxbox.compressor.digest.page import Shown

MAX_LINES = 60_000
_WIDTHS = (160, 90)
_MIN_PARTS = 4
_MAX_DEPTH = 12
_ONE_LINE_BLOCK = re.compile(r"\w[^{]*+\{.*\}\s*+$")
_BRANCH = re.compile(r"[|│ ]*?[|+\\`├└][-─][-─┬]*+ ")
_OWN_NUMBER = re.compile(r" *(\d{1,7})[\t→]")


@dataclass(frozen=True, slots=True)
class Part:
    first: int
    last: int
    depth: int
    text: str  # its first line
    name: str

    def row(self, width_bytes: int) -> str:
        label = shorten(self.text, width_bytes) if width_bytes else shorten(self.name, 60)
        return f"{' ' * self.depth}{span(self.first, self.last)}: {label}"


def word(lines: Lines, parts: list[Part], noun: str, room_bytes: int, fallback_width_bytes: int = 0) -> Shown:
    """Every part if they fit. Otherwise the outer parts, the longest first."""
    title = f"an outline of {counted(len(parts), noun)} with their lines in this output"
    own_number = _OWN_NUMBER.match(lines[lines.first])
    if own_number and int(own_number[1]) != lines.first:
        title += f", which starts at the file's line {own_number[1]}"
    for rows in _layouts(parts) if len(parts) * 8 <= room_bytes else ():
        if size(body := joined(rows)) <= room_bytes:
            return Shown(title, body)
    by_worth = sorted(parts, key=lambda part: (part.depth, part.first - part.last))[:2000]
    kept = by_worth[: len(leading([part.row(fallback_width_bytes) for part in by_worth], room_bytes))]
    body = joined([part.row(fallback_width_bytes) for part in sorted(kept, key=lambda part: part.first)])
    return Shown(f"{title}; {len(parts) - len(kept):,} inner or shorter ones not listed", body)


def _layouts(parts: list[Part]) -> Iterator[list[str]]:
    """From the fullest to the shortest: first lines, then signatures with an overloaded name once, then names."""
    for width_bytes in _WIDTHS:
        yield [part.row(width_bytes) for part in parts]
    for width_bytes in (*_WIDTHS, 50, 30):
        rows = []
        for (depth, name), run in groupby(parts, key=lambda part: (part.depth, part.name)):
            overloads = [(span(part.first, part.last), part.text.partition(name or " ")[2]) for part in run]
            (lines, rest), *others = [(lines, shorten(rest, width_bytes)) for lines, rest in overloads]
            rows.append("; ".join([f"{' ' * depth}{lines}: {shorten(name, 60)}{rest}", *map("".join, others)]))
        yield rows
    yield [part.row(0) for part in parts]


def of_markdown(lines: Lines, room_bytes: int) -> Shown | None:
    if len(lines.numbers) > MAX_LINES:
        return None
    texts = [text for _, text in lines.numbered(bare=True)]
    found = list(markdown.headings(texts))
    # Comments start with one `#` too, and seldom with two.
    if sum(heading.level > 1 and (heading.line == 1 or not texts[heading.line - 2]) for heading in found) < 3:
        return None
    ends = _ends([heading.level for heading in found], [heading.line - 1 for heading in found], len(texts))
    parts = []
    for heading, end in zip(found, ends, strict=True):
        text = f"{'#' * heading.level} {heading.title}"
        parts.append(Part(lines.first + heading.line - 1, lines.first + end - 1, heading.level - 1, text, text))
    return word(lines, parts, "heading", room_bytes)


def by_indentation(lines: Lines, room_bytes: int) -> Shown | None:
    """Each line that others are indented under, if most lines are indented."""
    if len(lines.numbers) > MAX_LINES:
        return None
    filled = [(number, text) for number, text in lines.numbered(bare=True) if text.strip()]
    indents = [indent(text.expandtabs()) for _, text in filled]
    # Numbers that are aligned to the right only look indented.
    if 2 * sum(text[0].isspace() and not text.lstrip()[0].isdigit() for _, text in filled) < len(filled):
        return None
    ends = _ends(indents, list(range(len(filled))), len(filled))
    parts = []
    enclosing: list[int] = []
    for index, (number, text) in enumerate(filled):
        while enclosing and enclosing[-1] <= index:
            enclosing.pop()
        is_one_line_block = not indents[index] and _ONE_LINE_BLOCK.match(text)
        if ends[index] > index + 1 or is_one_line_block:
            if text.strip() in ("{", "[") and index:  # a brace on a line of its own belongs to the line before
                number, text = filled[index - 1]
            if len(enclosing) <= _MAX_DEPTH:
                parts.append(Part(number, filled[ends[index] - 1][0], len(enclosing), text.strip(), text.strip()))
            enclosing.append(ends[index])
    return word(lines, parts, "block", room_bytes) if len(parts) >= _MIN_PARTS else None


def of_tree(lines: Lines, room_bytes: int) -> Shown | None:
    """A tree that is drawn with lines, as dependencies are: its outer entries, with the lines that each spans."""
    sample = lines.sample()
    if len(lines.numbers) > MAX_LINES or 3 * sum(bool(_BRANCH.match(lines.bare(n))) for n in sample) < 2 * len(sample):
        return None
    filled = [(number, text) for number, text in lines.numbered(bare=True) if text.strip()]
    columns = [branch.end() if (branch := _BRANCH.match(text)) else 0 for _, text in filled]
    depths = {column: depth for depth, column in enumerate(sorted(set(columns)))}
    ends = _ends(columns, list(range(len(filled))), len(filled))
    parts = [
        Part(number, filled[end - 1][0], depths[column], text[column:], text[column:])
        for (number, text), column, end in zip(filled, columns, ends, strict=True)
    ]
    return word(lines, parts, "tree node", room_bytes, fallback_width_bytes=_WIDTHS[0])


def _ends(levels: list[int], starts: list[int], end: int) -> list[int]:
    """For each item, where the next one that is no deeper starts."""
    ends = [end] * len(levels)
    waiting: list[int] = []
    for index, level in enumerate(levels):
        while waiting and levels[waiting[-1]] >= level:
            ends[waiting.pop()] = starts[index]
        waiting.append(index)
    return ends
