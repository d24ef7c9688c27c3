"""Finds a table in text: rows that are delimited or aligned under a heading, or rows of a well-known form."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise

from ctxbox.base.text import counted, size
from ctxbox.compressor.digest.data import table
from ctxbox.compressor.digest.data.columns import MAX_CELLS, MAX_COLUMNS, Column
from ctxbox.compressor.digest.factoring import joined, leading
from ctxbox.compressor.digest.lines import Lines
from ctxbox.compressor.digest.page import Shown

_MIN_ROWS = 10
_MAX_LINES_BEFORE = 8
_MAX_OTHER_LINES = 10  # from each end
_LINE_BYTES = 200

_RULE = re.compile(r"[-=+|:\s─-╿]*+")
_UNDERLINE = re.compile(rf"(?=.*?[-=─━═]{{3}}){_RULE.pattern}")
_NAME = re.compile(r"\S+")
_WIDE_GAP = re.compile(r"\s{2,}")

_DATE = r"\S++ ++\S++ ++(?:\d\d?:\d\d|\d{4})|\d{4}-\d\d-\d\d \d\d:[\d:.]++(?: [+-]\d{4})?"
# Tables that have no heading: a long listing, amounts as `du` and `wc` print them, a diffstat,
# a short history, and an annotated file.
_KNOWN_ROWS = [
    re.compile(
        r"(?P<mode>[-dlcbps][-rwxsStT]{9})\S? ++(?:\d++ ++)?(?P<owner>\S++(?: ++\S++)??) ++(?P<size>\d[\w.,]*+)"
        rf" ++(?P<date>{_DATE}) (?P<name>.++)"
    ),
    re.compile(r" *+(?P<amount>\d[\d.,]*+[BKMGT]?)(?:\t| ++)(?P<name>[^\s/]*+/[^\t]*+|\S++)"),
    re.compile(r" (?P<name>\S[^|]*?) ++\| ++(?P<changed>\d++) ?[+-]*+"),
    re.compile(r"(?P<id>[0-9a-f]{7,12})(?:[0-9a-f]{28})?\s(?!\S*+ ?\(.* \d++\))(?P<text>.++)"),
    re.compile(r"(?P<commit>\^?[0-9a-f]{7,40} [^)]*?) ++(?P<number>\d++)\) ?(?P<text>.*+)"),
]

# Gives each row's cells, with the number of its last line among the lines that it was given.
Splitter = Callable[[Iterable[str]], Iterator[tuple[int, list[str]]]]


@dataclass(frozen=True)
class Layout:
    heading: int  # its line
    names: list[str]
    split: Splitter


def find(lines: Lines) -> Layout | None:
    for layout in _layouts(lines):
        sample = [lines[n] for n in lines.sample() if n > layout.heading and not _RULE.fullmatch(lines[n])]
        with suppress(csv.Error):
            fits = [len(cells) == len(layout.names) for _, cells in layout.split(sample)]
            if len(fits) >= _MIN_ROWS and 10 * sum(fits) >= 8 * len(fits):
                return layout
    return None


def _layouts(lines: Lines) -> Iterator[Layout]:
    """Each way in which the text might be a table."""
    openings = [lines[number].split()[0][:9] for number in lines.numbers[:_MIN_ROWS] if lines[number].strip()]
    is_numbered = all(first.isdecimal() and second == str(int(first) + 1) for first, second in pairwise(openings))
    for pattern in () if is_numbered else _KNOWN_ROWS:
        yield Layout(lines.first - 1, list(pattern.groupindex), _line_by_line(partial(_groups, pattern)))
    for number in lines.numbers[:_MAX_LINES_BEFORE]:
        heading = lines[number]
        is_underlined = _UNDERLINE.fullmatch(lines.bare(number + 1)) is not None
        for delimiter in ("\t", "│", "|", ",", ";"):
            split = _delimited(delimiter, heading)
            names = next(split([heading]))[1]
            if _are_names(names) and (delimiter != "|" or " | " not in heading or is_underlined):
                yield Layout(number, _distinct(names), split)
        words = heading.split()
        is_titled = "  " in heading.strip() and sum(word.islower() for word in words) <= 1
        # Any prose splits at spaces, so only a marked heading starts an aligned table.
        if (heading.isupper() or is_underlined or is_titled) and _are_names(words):
            names, cells_of = _aligned(heading, [lines[n] for n in lines.sample() if n > number + is_underlined])
            if len(names) > 1:
                yield Layout(number, _distinct(names), _line_by_line(cells_of))


def digest(lines: Lines, room_bytes: int) -> Shown | None:
    layout = None if lines.has_long_lines else find(lines)
    if not layout:
        return None
    rows = []
    others = list(range(lines.first, layout.heading))
    body = (text for _, text in lines.section(layout.heading + 1, lines.last).numbered())
    try:
        for offset, cells in islice(layout.split(body), MAX_CELLS // len(layout.names)):
            if len(cells) != len(layout.names):
                others.append(layout.heading + offset)
            elif cells != layout.names and not _RULE.fullmatch("".join(cells)):
                rows.append(cells)
    except csv.Error:
        return None  # a quote that is never closed
    others = [number for number in others if not _RULE.fullmatch(lines[number])]
    ends = sorted({*others[:_MAX_OTHER_LINES], *others[-_MAX_OTHER_LINES:]})
    rest = leading([f"{number}: {lines.excerpt(number, _LINE_BYTES)}" for number in ends], room_bytes // 6)
    rest = [f"[{counted(len(others), 'line')} besides the rows]", *rest] if others else []
    columns = list(map(Column, layout.names, zip(*rows, strict=True)))
    rows.clear()  # they can take tens of megabytes
    shown = table.digest(columns, "row", room_bytes - size(joined(rest))) if columns else None
    title = "a table" if layout.heading + offset == lines.last else f"a table up to line {layout.heading + offset:,}"
    return Shown(f"{title}: {shown.summary}", shown.body + joined(rest)) if shown else None


def _groups(pattern: re.Pattern[str], text: str) -> list[str]:
    row = pattern.fullmatch(text)
    return list(row.groups()) if row else []


def _are_names(names: list[str]) -> bool:
    is_plain = all(len(name) <= 60 and not re.match(r"\W?\d+(?:\D\d|$)", name) and "=" not in name for name in names)
    return is_plain and 2 <= len(names) < MAX_COLUMNS and len(set(names) - {""}) >= max(len(names) - 2, 2)


def _distinct(names: list[str]) -> list[str]:
    return [name if name and name not in names[:index] else f"{name}#{index + 1}" for index, name in enumerate(names)]


def _delimited(delimiter: str, heading: str) -> Splitter:
    is_boxed = delimiter in "|│" and heading.lstrip().startswith(delimiter)
    quote = '"' if delimiter in ",;" else "\0"  # cleaned text has none

    def split(texts: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
        # A quoted cell may hold line breaks, which become spaces.
        texts = (f"{text.strip().strip(delimiter) if is_boxed else text} " for text in texts)
        reader = csv.reader(texts, delimiter=delimiter, quotechar=quote, skipinitialspace=True)
        return ((reader.line_num, list(map(str.strip, cells))) for cells in reader)

    return split


def _line_by_line(cells_of: Callable[[str], list[str]]) -> Splitter:
    return lambda texts: enumerate(map(cells_of, texts), 1)


def _aligned(heading: str, sample: list[str]) -> tuple[list[str], Callable[[str], list[str]]]:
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
