"""Finds a table in text: a heading, and rows that are delimited or aligned under it."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from ctxbox.base.text import size
from ctxbox.compressor.digest.factoring import joined, leading
from ctxbox.compressor.digest.lines import Lines
from ctxbox.compressor.digest.shapes import Shown, table

_MIN_ROWS = 10
_MAX_LINES_BEFORE = 6
_MAX_OTHER_LINES = 100
_MAX_QUOTED_LINES = 200
_LINE_BYTES = 200

_RULE = re.compile(r"[-=+|:\s─-╿]*+")
_UNDERLINE = re.compile(rf"(?=.*?[-=─━═]{{3}}){_RULE.pattern}")
_NAME = re.compile(r"\S+")
_WIDE_GAP = re.compile(r"\s{2,}")

Splitter = Callable[[str], list[str]]


@dataclass(frozen=True)
class Layout:
    heading: int  # its line
    names: list[str]
    split: Splitter
    has_quoting: bool = False


def find(lines: Lines) -> Layout | None:
    for number in lines.numbers[:_MAX_LINES_BEFORE]:
        heading = lines[number]
        sample = [lines[n] for n in lines.sample() if n > number and not _RULE.fullmatch(lines[n])]
        if len(sample) < _MIN_ROWS or _RULE.fullmatch(heading):
            continue
        is_underlined = _UNDERLINE.fullmatch(lines.bare(number + 1)) is not None
        for delimiter in ("\t", "│", "|", ",", ";"):
            if delimiter == "|" and " | " in heading and not is_underlined:
                continue
            has_quoting = delimiter in ",;"
            split = _delimited(delimiter, heading)
            names = split(heading)
            rows = _join_quoted(enumerate(sample)) if has_quoting else enumerate(sample)
            if _are_names(names) and _mostly([len(split(text)) == len(names) for _, text in rows]):
                return Layout(number, _distinct(names), split, has_quoting)
        words = heading.split()
        is_titled = "  " in heading.strip() and sum(word.islower() for word in words) <= 1
        # Any prose splits at spaces, so only a marked heading starts an aligned table.
        if (heading.isupper() or is_underlined or is_titled) and _are_names(words):
            names, split = _aligned(heading, sample)
            if len(names) > 1 and _mostly([len(split(text)) == len(names) for text in sample]):
                return Layout(number, _distinct(names), split)
    return None


def digest(lines: Lines, room_bytes: int) -> Shown | None:
    layout = None if lines.has_long_lines else find(lines)
    if not layout:
        return None
    others: dict[int, None] = dict.fromkeys(range(lines.first, layout.heading))

    def rows() -> Iterator[table.Row]:
        body = lines.section(layout.heading + 1, lines.last).numbered()
        for number, text in _join_quoted(body) if layout.has_quoting else body:
            if not _RULE.fullmatch(text):
                cells = layout.split(text)
                if len(cells) == len(layout.names):
                    yield dict(zip(layout.names, cells, strict=True))
                else:
                    others[number] = None

    shown = table.word(table.Table("row", rows), room_bytes * 9 // 10 - 50)
    numbers = [number for number in others if not _RULE.fullmatch(lines[number])]
    texts = [f"line {number}: {lines.excerpt(number, _LINE_BYTES)}" for number in numbers[:_MAX_OTHER_LINES]]
    rest = leading(texts, room_bytes - size(shown.body) - 50)
    if len(rest) < len(numbers):
        rest.append(f"[{len(numbers) - len(rest):,} more lines are not rows]")
    return Shown(f"a table of {shown.summary}", shown.body + joined(rest))


def _are_names(names: list[str]) -> bool:
    is_plain = all(len(name) <= 60 and not re.match(r"\W?\d+(?:\D\d|$)", name) and "=" not in name for name in names)
    return is_plain and 2 <= len(names) < table.MAX_COLUMNS and len(set(names) - {""}) >= max(len(names) - 2, 2)


def _distinct(names: list[str]) -> list[str]:
    return [name if name and name not in names[:index] else f"{name}#{index + 1}" for index, name in enumerate(names)]


def _mostly(checks: list[bool]) -> bool:
    return len(checks) >= _MIN_ROWS and 10 * sum(checks) >= 8 * len(checks)


def _join_quoted(numbered: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """A quoted cell may hold line breaks."""
    for number, text in numbered:
        for _ in range(_MAX_QUOTED_LINES):
            is_open = text.count('"') % 2 and re.search(r'(?:^|[,;])"(?:[^"]|"")*+$', text)
            if not is_open or len(text) > 50_000 or (following := next(numbered, None)) is None:
                break
            text += f"\\n{following[1]}"
        yield number, text


def _delimited(delimiter: str, heading: str) -> Splitter:
    is_boxed = delimiter in "|│" and heading.lstrip().startswith(delimiter)

    def split(text: str) -> list[str]:
        if is_boxed:
            text = text.strip().removeprefix(delimiter).removesuffix(delimiter)
        is_quoted = delimiter in ",;" and '"' in text
        cells = next(csv.reader([text], delimiter=delimiter)) if is_quoted else text.split(delimiter)
        return [cell.strip() for cell in cells]

    return split


def _aligned(heading: str, sample: list[str]) -> tuple[list[str], Splitter]:
    """Columns are cut where the rows are blank between two names. A row that overflows is split at its spaces."""

    def blanks(position: int) -> int:
        return sum(text[position : position + 1] in ("", " ") for text in sample)

    spans = [name.span() for name in _NAME.finditer(heading)]
    cuts = []
    for (_, end), (start, following_end) in pairwise(spans):
        cut = max(range(start - 1, end - 1, -1), key=blanks)
        is_empty = not any(text[start:following_end].strip() for text in sample)
        goes_on = heading[start].islower() and not heading.islower()
        is_one_name = start - end == 1 and (is_empty or goes_on or 2 * blanks(cut) < len(sample))
        if not is_one_name:
            cuts.append(cut)
    is_ragged = any(2 * blanks(cut) < len(sample) for cut in cuts)
    if is_ragged:
        return heading.split(), lambda text: text.split(None, len(spans) - 1) if heading.isupper() else []
    bounds = list(pairwise([0, *cuts, None]))

    def split(text: str) -> list[str]:
        if all(text[cut : cut + 1] in ("", " ") for cut in cuts):
            cells = [text[start:end].strip() for start, end in bounds]
            return cells if 2 * sum(map(bool, cells)) > len(cells) else []
        wide = _WIDE_GAP.split(text.strip())
        if len(wide) == len(bounds):
            return wide
        return text.split(None, len(bounds) - 1) if len(bounds) == len(spans) and "  " in text else []

    return [heading[start:end].strip() for start, end in bounds], split
