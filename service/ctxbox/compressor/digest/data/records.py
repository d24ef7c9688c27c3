"""Records of several lines, such as commits, threads, planned actions and YAML documents, read as a table."""

import re
from collections import Counter
from itertools import islice, pairwise

from ctxbox.base.text import size
from ctxbox.compressor.digest.data import table
from ctxbox.compressor.digest.data.columns import Column, columns_of
from ctxbox.compressor.digest.factoring import joined, leading, shared_start
from ctxbox.compressor.digest.lines import Lines, indent
from ctxbox.compressor.digest.logs import log
from ctxbox.compressor.digest.page import ENOUGH_BYTES, Shown
from ctxbox.compressor.digest.signals import ERRORS, Signal
from ctxbox.compressor.digest.templates import Templates

_MAX_LINES = 60_000
_MIN_RECORDS = 8
_MAX_FIELDS = 40  # of one record
_LINE_BYTES = 240
_MAX_UNUSUAL_LINES = 5
_KEY = re.compile(r"(?:[-+~] )?(?:[\w.\"-]++(?:(?: [A-Za-z]++){0,2}+ *+:(?= |$)| ++=)|[A-Za-z]++(?= ))|#(?= )")
_ORDINALS = {2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st", 32: "nd", 33: "rd"}
_HASH = re.compile(r"^([0-9a-f]{12})[0-9a-f]{28}\b")

Line = tuple[int, str]


def digest(lines: Lines, templates: Templates, room_bytes: int) -> Shown | None:
    if len(lines.numbers) > _MAX_LINES:
        return None
    # A failure that is indented is only quoted, as in a commit's message.
    if any(not indent(lines.bare(number)) for number in templates.numbers(Signal.FAILURE, Signal.FATAL)):
        return None
    filled = [(number, text) for number, text in lines.numbered(bare=True) if text.strip()]
    starts = _starts(filled)
    if not starts or 4 * templates.count(*ERRORS, Signal.WARNING) > len(starts):
        return None
    records = [_own_lines(filled[start:end]) for start, end in pairwise([*starts, len(filled)])]
    within = {number for record in records for number, _ in record}
    if 2 * len(within) < len(filled):
        return None
    others = Lines("\n".join("" if number in within else text for number, text in lines.numbered()))
    rest = log.beside(others, room_bytes // 4)
    outliers = templates.unusual_lines(templates.all, _MAX_UNUSUAL_LINES, outliers_only=True)
    odd = [*islice(templates.numbers(*ERRORS, Signal.WARNING), _MAX_UNUSUAL_LINES), *outliers]
    numbers = [shown for number in odd if number in within for shown in [*log.context_of(lines, number), number]]
    rows = [f"{number}: {lines.excerpt(number, _LINE_BYTES)}" for number in dict.fromkeys(numbers)]
    rest += joined(leading(rows, room_bytes // 10))
    keys = Counter(key for record in records for key in {_key(text) for _, text in record})
    common = {key for key, count in keys.items() if _is_column(key, count / len(records))}
    columns = [_without_frame(column) for column in columns_of([_row(record, common) for record in records])]
    if not columns:
        return None
    shown = table.digest(columns, "record", room_bytes - size(rest))
    return Shown(shown.summary, rest + shown.body)


def _is_column(key: str, share: float) -> bool:
    """One word before a colon or an equals sign is a key. Other openings must be in most of the records."""
    if key.endswith((":", "=")):
        return share >= 0.5 or len(key.strip("-+~:= ").split()) == 1
    return share >= 0.9 and not key.istitle()


def _without_frame(column: Column) -> Column:
    """If the records' first lines are too long to list, the words that open and close them all are said once."""
    if column.name != "first line" or sum(map(len, column)) <= ENOUGH_BYTES:
        return column
    rows = [[word for word in cell.split() if "=0x" not in word] for cell in column]
    start = shared_start(rows)
    end = shared_start([row[len(start) :][::-1] for row in rows])[::-1]
    cells = [" ".join(row[len(start) : len(row) - len(end)]) for row in rows]
    return Column(f"first line ({' '.join([*start, '…', *end])})" if start or end else "first line", cells)


def _own_lines(record: list[Line]) -> list[Line]:
    """A record ends at a paragraph that is not indented under its first line."""
    for index, ((previous, _), (number, text)) in enumerate(pairwise(record), 1):
        if number > previous + 1 and indent(text) <= indent(record[0][1]):
            return record[:index]
    return record


def _starts(filled: list[Line]) -> list[int]:
    """The indexes of the records' first lines. They start alike, and follow a gap or stand above indented lines.

    Where most lines are `key: value`, the first line's key starts a record wherever it comes again.
    """
    keys = [_key(text) for _, text in filled]
    again = [index for index, key in enumerate(keys) if key == keys[0]]
    is_keyed = 2 * sum(key.endswith(":") for key in keys) > len(keys) and keys[0].endswith(":")
    if is_keyed and _MIN_RECORDS <= len(again) <= len(keys) // 4:
        return again
    set_off: dict[tuple[int, str], list[int]] = {}
    uses: Counter[tuple[int, str]] = Counter()
    for index, ((number, text), (_, following)) in enumerate(pairwise(filled)):
        words = text.split()
        first_word = (
            ":" if len(words) == 1 and text.endswith(":") else re.sub(r"[0-9a-f]{7,}|\d+|(?<=\").*", "", words[0])
        )
        opening = (indent(text), first_word)
        uses[opening] += 1
        follows_gap = not index or filled[index - 1][0] < number - 1
        if follows_gap or indent(following) > indent(text) or text == "---":
            set_off.setdefault(opening, []).append(index)
    for opening, indexes in sorted(set_off.items(), key=lambda item: item[0][0]):
        is_regular = len(indexes) >= _MIN_RECORDS and 4 * len(indexes) >= 3 * uses[opening]
        longest = max(end - start for start, end in pairwise([0, *indexes, len(filled)]))
        # A line is only a part of a record if many stand outside it, or if it is indented and never changes.
        is_constant = opening[1] not in ("-", "{") and len({filled[index][1] for index in indexes}) == 1
        outer = sum(count for (depth, _), count in uses.items() if depth < opening[0])
        is_part = opening[0] and (is_constant or 5 * outer > len(filled))
        if is_regular and not is_part and 2 * len(indexes) <= len(filled) and 3 * longest < len(filled):
            return indexes
    return []


def _key(text: str) -> str:
    found = _KEY.match(text.strip())
    return " ".join(found[0].split()) if found else ""


def _row(record: list[Line], common_keys: set[str]) -> dict[str, str]:
    """A line fills the column of the word that it starts with, if other records have that too."""
    row: dict[str, str] = {}
    seen: Counter[str] = Counter()
    for index, (_, text) in enumerate(record[:_MAX_FIELDS]):
        key = _key(text) if _key(text) in common_keys and not _HASH.match(text) else ""
        value = " ".join(text.split())[len(key) :].strip(" ,")
        name = key.strip(':= "') or "text"
        if not index and not (value and key.endswith(":")):
            name = "first line"
            value = _HASH.sub(r"\1", value) or key
        if any(map(str.isalnum, value)):
            seen[name] += 1
            ordinal = f"{seen[name]}{_ORDINALS.get(seen[name], 'th')}"
            row[name if seen[name] == 1 else f"{name} ({ordinal})"] = value
    return row
