"""Finds a table in text: rows that are delimited or aligned under a heading, or rows of a well-known form."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from ctxbox.base.text import counted, size
from ctxbox.compressor.digest.data import table
from ctxbox.compressor.digest.data.columns import MAX_CELLS, MAX_COLUMNS, Column
from ctxbox.compressor.digest.factoring import joined, leading
from ctxbox.compressor.digest.lines import Lines
from ctxbox.compressor.digest.page import Shown

_MIN_ROWS = 10
_MAX_LINES_BEFORE = 8
_MAX_OTHER_LINES = 20
_MAX_QUOTED_LINES = 200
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

Splitter = Callable[[str], list[str]]


@dataclass(frozen=True)
class Layout:
    heading: int  # its line
    names: list[str]
    split: Splitter
    has_quoting: bool = False


def find(lines: Lines) -> Layout | None:
    return _of_known_rows(lines) or _under_heading(lines)


def _of_known_rows(lines: Lines) -> Layout | None:
    sample = [lines[number] for number in lines.sample() if lines[number]]
    pattern = next((row for row in _KNOWN_ROWS if _mostly([bool(row.fullmatch(text)) for text in sample])), None)
    if not pattern:
        return None
    openings = [text.split()[0] for text in sample[:_MIN_ROWS] if text.strip()]
    if all(a.isdecimal() and b == str(int(a[:9]) + 1) for a, b in pairwise(openings)):
        return None  # the numbers are those of the lines

    def split(text: str) -> list[str]:
        row = pattern.fullmatch(text)
        return list(row.groups()) if row else []

    return Layout(lines.first - 1, list(pattern.groupindex), split)


def _under_heading(lines: Lines) -> Layout | None:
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
    others = list(range(lines.first, layout.heading))
    rows = []
    body = lines.section(layout.heading + 1, lines.last).numbered()
    for number, text in _join_quoted(body) if layout.has_quoting else body:
        cells = [] if _RULE.fullmatch(text) else layout.split(text)
        if len(cells) != len(layout.names):
            others.append(number)
        elif cells != layout.names:
            rows.append(cells)
        if len(rows) * len(layout.names) > MAX_CELLS:
            break
    if not rows:
        return None
    others = [number for number in others if not _RULE.fullmatch(lines[number])]
    ends = sorted({*others[: _MAX_OTHER_LINES // 2], *others[-_MAX_OTHER_LINES // 2 :]})
    rest = leading([f"{number}: {lines.excerpt(number, _LINE_BYTES)}" for number in ends], room_bytes // 6)
    if others:
        rest.insert(0, f"[{counted(len(others), 'line')} besides the rows{', such as' * (len(rest) < len(others))}]")
    columns = list(map(Column, layout.names, zip(*rows, strict=True)))
    shown = table.digest(columns, "row", room_bytes - size(joined(rest)))
    title = f"a table, read up to line {number:,}" if len(rows) * len(layout.names) > MAX_CELLS else "a table"
    return Shown(f"{title}: {shown.summary}", shown.body + joined(rest))


def _are_names(names: list[str]) -> bool:
    is_plain = all(len(name) <= 60 and not re.match(r"\W?\d+(?:\D\d|$)", name) and "=" not in name for name in names)
    return is_plain and 2 <= len(names) < MAX_COLUMNS and len(set(names) - {""}) >= max(len(names) - 2, 2)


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
        cells = (
            next(csv.reader([text], delimiter=delimiter, skipinitialspace=True)) if is_quoted else text.split(delimiter)
        )
        return list(map(str.strip, cells))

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
