"""Finds a table in text: rows that are delimited or aligned under a heading, or rows of a well-known form."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice, pairwise

from ctxbox.base.text import counted, size
from ctxbox.compressor.digest.data import table
from ctxbox.compressor.digest.data.columns import CHUNK_ROWS, MAX_CELLS, MAX_COLUMNS, Column
from ctxbox.compressor.digest.factoring import joined, leading
from ctxbox.compressor.digest.lines import Lines
from ctxbox.compressor.digest.page import Shown

_MIN_ROWS = 10
_MAX_LINES_BEFORE = 8
_MAX_OTHER_LINES = 10  # from each end
_MAX_SPLIT_LINES = 20_000
_MAX_PARTS = 10
_LINE_BYTES = 200

_RULE = re.compile(r"[-=+|:\s─-╿]*+")
_UNDERLINE = re.compile(rf"(?=.*?[-=─━═]{{3}}){_RULE.pattern}")
_NAME = re.compile(r"\S+")
_FIELD = re.compile(r"\s*+(?:\w++ ?){1,3}+ *+: ")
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
        heading = re.sub("^#(?= )", " ", lines[number])
        is_underlined = _UNDERLINE.fullmatch(lines.bare(number + 1)) is not None
        for delimiter in ("\t", "│", "|", ",", ";"):
            split = _delimited(delimiter, heading)
            names = next(split([heading]))[1]
            if _are_names(names) and (delimiter != "|" or " | " not in heading or is_underlined):
                yield Layout(number, _distinct(names), split)
        if _is_heading(lines, number):
            names, cells_of = _aligned(heading, [lines[n] for n in lines.sample() if n > number + is_underlined])
            if len(names) > 1:
                yield Layout(number, _distinct(names), _line_by_line(cells_of))


def _is_heading(lines: Lines, number: int) -> bool:
    """Any prose splits at spaces, so an aligned table needs a heading that stands out from the line below it."""
    heading = lines[number]
    words = heading.split()
    below = lines.bare(number + 1)
    is_titled = sum(word.islower() for word in words) <= 1 or _is_numeric(below) or len(_WIDE_GAP.findall(heading)) > 4
    is_marked = heading.isupper() or _UNDERLINE.fullmatch(below) or ("  " in heading.strip() and is_titled)
    return bool(is_marked) and _are_names(words) and not _FIELD.match(heading)


def _is_numeric(text: str) -> bool:
    return 2 * len(re.findall(r"(?<!\S)-?[\d.]++(?!\S)", text)) > len(text.split()) > 3


def parts(lines: Lines) -> list[Lines]:
    """Each table with its title, if the text has several with different headings over rows with numbers."""
    if len(lines.numbers) > _MAX_SPLIT_LINES:
        return []
    wordy = {number for number, text in lines.numbered() if not re.search(r"\d", text)}
    headings = [n for n in sorted(wordy) if n + 1 not in wordy and len(lines[n].split()) > 3 and _is_heading(lines, n)]
    firsts = [next(same) for _, same in groupby(headings, key=lines.__getitem__)]
    if not 2 <= len(firsts) <= _MAX_PARTS or firsts[0] > _MAX_LINES_BEFORE or 3 * len(wordy) > len(lines.numbers):
        return []
    starts = [lines.first, *(number - (number - 1 in wordy) for number in firsts[1:]), lines.last + 1]
    return [lines.section(first, following - 1) for first, following in pairwise(starts)]


def digest(lines: Lines, room_bytes: int) -> Shown | None:
    layout = None if lines.has_long_lines else find(lines)
    if not layout:
        return None
    rows: list[list[str]] = []
    columns = [Column(name, among=len(layout.names)) for name in layout.names]

    def add_rows() -> None:
        for column, cells in zip(columns, zip(*rows, strict=True), strict=False):
            column.add(cells)
        rows.clear()

    others = list(range(lines.first, layout.heading))
    body = (text for _, text in lines.section(layout.heading + 1, lines.last).numbered())
    try:
        for offset, cells in islice(layout.split(body), MAX_CELLS // len(layout.names)):
            if len(cells) != len(layout.names):
                others.append(layout.heading + offset)
            elif cells != layout.names and not _RULE.fullmatch("".join(cells)):
                rows.append(cells)
                if len(rows) == CHUNK_ROWS:
                    add_rows()
    except csv.Error:
        return None  # a quote that is never closed
    others = [number for number in others if not _RULE.fullmatch(lines[number])]
    ends = sorted({*others[:_MAX_OTHER_LINES], *others[-_MAX_OTHER_LINES:]})
    rest = leading([f"{number}: {lines.excerpt(number, _LINE_BYTES)}" for number in ends], room_bytes // 6)
    rest = [f"[{counted(len(others), 'line')} besides the rows]", *rest] if others else []
    add_rows()
    shown = table.digest(columns, "row", room_bytes - size(joined(rest))) if len(columns[0]) else None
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
    has_word_for_each = 10 * sum(len(text.split()) == len(spans) for text in sample) > 8 * len(sample)
    is_numeric = has_word_for_each and any(map(_is_numeric, sample[:3]))
    if is_ragged or is_numeric:
        is_sure = heading.isupper() or is_numeric
        return heading.split(), lambda text: text.split(None, len(spans) - 1) if is_sure else []
    bounds = list(pairwise([0, *cuts, None]))

    is_numbered = 10 * sum(text.lstrip()[:1].isdigit() for text in sample) > 8 * len(sample)

    def split(text: str) -> list[str]:
        if all(text[cut : cut + 1] in ("", " ") for cut in cuts):
            cells = [text[start:end].strip() for start, end in bounds]
            return cells if 2 * sum(map(bool, cells)) > len(cells) else []
        wide = _WIDE_GAP.split(text.strip())
        if len(wide) == len(bounds):
            return wide
        is_row = "  " in text and (text.lstrip()[:1].isdigit() or not is_numbered)
        return text.split(None, len(bounds) - 1) if len(bounds) == len(spans) and is_row else []

    return [heading[start:end].strip() for start, end in bounds], split
