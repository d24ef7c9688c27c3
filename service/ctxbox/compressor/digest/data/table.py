"""The digest of a table. Its rows have one template, and each column is a slot of it."""

import re
from bisect import bisect
from collections import Counter
from dataclasses import replace
from itertools import accumulate

from ctxbox.base.text import counted, shorten, size
from ctxbox.compressor.digest.data.columns import Column, most_telling
from ctxbox.compressor.digest.data.listing import Listing
from ctxbox.compressor.digest.factoring import joined, leading
from ctxbox.compressor.digest.lines import cut
from ctxbox.compressor.digest.page import ENOUGH_BYTES, Shown
from ctxbox.compressor.digest.templates import alike

_FAILED = frozenset(["failed", "failure", "fail", "error", "fatal", "critical"])
_FAILURE_COLUMN = re.compile(r"(?i)^(?:failure|error|exception)(?:\.|$)")
_COLUMN_BYTES = 140
_FAILURE_CELL_BYTES = 300
_NARROW_CELL_BYTES = 60
_MAX_UNUSUAL_ROWS = 20
_HIGHEST_ROWS = 15  # shared by the columns of numbers
_MAX_SPARSE_COLUMNS = 25
_FEW_ROWS = 12  # these are only listed
_FIRST_ROWS = 30
_ROW_BYTES = 110
_MAX_MEASURED_ROWS = 150
_MAX_TEXTS = 5_000  # distinct texts of one column that are sorted by template


def digest(columns: list[Column], noun: str, room_bytes: int) -> Shown:
    """Constants once, the rows that failed, what each column holds, the unusual rows, and every row if they fit."""
    total = len(columns[0].cells)
    ranked = most_telling(columns)
    lines = _constants(columns, room_bytes // 8 if total == 1 else min(room_bytes // 8, 300))

    def left() -> int:
        return room_bytes - size(joined(lines))

    failed = failed_rows(columns)
    if 0 < len(failed) < total:
        lines += listed_failures(columns, failed, left() * 2 // 3)
    if total > _FEW_ROWS:
        varying = ranked + [column for column in columns if column not in ranked and not column.slot.is_constant]
        lines += _summaries(varying, min(left() // 3, ENOUGH_BYTES * 2 // 3))
        lines += _unusual_rows(ranked, set(failed), min(left() // 4, ENOUGH_BYTES // 3))
    listing = Listing(range(total), ranked)
    title = counted(total, noun)
    # Many rows of measurements are data to compute on, and a list of their names would not help.
    measures = [column for column in ranked if column.is_quantity and column.dullness > 1]
    is_data = total > _MAX_MEASURED_ROWS and any(column.slot.ascending[0][-1].isdigit() for column in measures)
    for tried in () if is_data else (listing, replace(listing, cell_bytes=_NARROW_CELL_BYTES)):
        if whole := tried.whole(left() - 20, ENOUGH_BYTES - size(joined(lines))):
            return Shown(f"{title}, each listed", joined([*lines, f"[every {noun}]", *whole]))
    if is_data:
        lines += _titled("[the first]", Listing(range(3), ranked).in_order(min(left() - 20, ENOUGH_BYTES // 2)))
    else:
        groups = _titled("[the smaller groups]", listing.small_groups(left() * 2 // 3))
        spare_bytes = max(ENOUGH_BYTES - size(joined(lines + groups)), ENOUGH_BYTES // 3)
        first_rows = Listing(range(min(total, _FIRST_ROWS)), _fitting(ranked))
        lines += _titled("[the first]", first_rows.in_order(min(left() // 3 - 20, spare_bytes))) + groups
    return Shown(f"{title}, only some listed", joined(lines))


def failed_rows(columns: list[Column]) -> list[int]:
    """The rows whose status is a failure, or that hold one."""
    rows: set[int] = set()
    for column in columns:
        if _FAILURE_COLUMN.match(column.name):
            bad = set(column.slot.counts) - {"", "0", "null", "false"}
        else:
            bad = {value for value in column.sample if value.lower() in _FAILED and "name" not in column.name.lower()}
        rows.update(row for row, cell in enumerate(column.cells if bad else ()) if cell in bad)
    return sorted(rows)


def listed_failures(columns: list[Column], rows: list[int], room_bytes: int) -> list[str]:
    """The failed rows as a table of their own, so that the columns which only they fill count as telling."""
    own = [replace(column, cells=[column.cells[row] for row in rows]) for column in columns]
    lines = [f"[{len(rows):,} marked as failed, as an error or as critical]"]
    shared = [mine for mine, column in zip(own, columns, strict=True) if not column.slot.is_constant]
    shared = own if len(rows) == len(columns[0].cells) else shared
    lines += _constants([column for column in shared if column.dullness <= 2], min(room_bytes // 2, 1000))
    ranked = most_telling(own)
    if not ranked:
        return lines
    room_bytes -= size(joined(lines))
    for cell_bytes in (_FAILURE_CELL_BYTES, _FAILURE_CELL_BYTES // 3):
        if whole := Listing(range(len(rows)), ranked, cell_bytes).whole(room_bytes, ENOUGH_BYTES // 2):
            return lines + whole
    listing = Listing(_one_of_each_kind(ranked, len(rows)), _fitting(ranked))
    return lines + _titled("[only some, one of each kind first]", listing.in_order(min(room_bytes - 40, ENOUGH_BYTES)))


def _titled(title: str, lines: list[str]) -> list[str]:
    return [title, *lines] if lines else []


def _constants(columns: list[Column], room_bytes: int) -> list[str]:
    constant = [column for column in columns if column.slot.is_constant and column.cells[0]]
    constant.sort(key=lambda column: column.dullness)
    width_bytes = max(room_bytes // max(min(len(constant), 3), 1) - 30, 40)
    parts = leading([f"{column.name}: {cut(column.cells[0], width_bytes)} |" for column in constant], room_bytes - 20)
    return [f"[in each] {' '.join(parts).removesuffix(' |')}"] if parts else []


def _summaries(columns: list[Column], room_bytes: int) -> list[str]:
    """What each column holds. Those that have no room are only named."""
    lines: dict[str, str] = {}
    for column in columns:
        is_filled = not column.is_sparse or (column.dullness <= 1 and "." not in column.name)
        if is_filled and ((column.is_category and column.dullness < 4) or column.is_quantity):
            width_bytes = _COLUMN_BYTES
            if column.dullness <= 1:
                width_bytes = room_bytes // 4 if lines else room_bytes * 3 // 5
            line = f"{column.name}: {column.slot.describe(width_bytes)}"
            if size(joined([*lines.values(), line])) <= room_bytes * 5 // 6:
                lines[column.name] = line
    rest = ", ".join(column.name for column in sorted(columns, key=lambda c: c.is_sparse) if column.name not in lines)
    if rest:
        spare_bytes = room_bytes - size(joined([*lines.values()])) - 12
        lines[""] = shorten(f"also: {rest}" if lines else rest, min(spare_bytes, 300))
    return _titled("[columns]", [*lines.values()])


def _unusual_rows(ranked: list[Column], known: set[int], room_bytes: int) -> list[str]:
    """Rows with a rare value or an outlier, and those with the highest numbers. Each says why it is there."""
    reasons: list[tuple[float, Column, str]] = []
    quantities = [column for column in ranked if column.is_quantity]
    # Where many columns are mostly empty, it says nothing that one of them is filled.
    is_ragged = sum(column.is_sparse for column in ranked) > _MAX_SPARSE_COLUMNS
    for column in [column for column in ranked if not (is_ragged and column.is_sparse)]:
        if column in quantities:
            most = max(_HIGHEST_ROWS // len(quantities), 1) if column.slot.unusual() else 1
            highest = column.slot.ascending[: -most - 1 : -1]
            reasons += [(100 / place, column, value) for place, value in enumerate(highest, 1)]
        if column.dullness < 4 and (column in quantities or not column.slot.is_measure):
            reasons += [(min(odd.surprise, 99), column, odd.value) for odd in column.slot.unusual() if odd.value]
    rows: dict[int, dict[Column, None]] = {}
    for _, column, value in sorted(reasons, key=lambda reason: -reason[0])[: 3 * _MAX_UNUSUAL_ROWS]:
        row = -1
        count = column.slot.counts[value]
        for _ in range(count if count <= 3 and column not in quantities else 1):
            row = column.cells.index(value, row + 1)
            rows.setdefault(row, {})[column] = None
    lines = []
    for row in [row for row in rows if row not in known][:_MAX_UNUSUAL_ROWS]:
        why = [f"{column.name}: {cut(column.cells[row], _COLUMN_BYTES)}" for column in rows[row]][:4]
        what = [cut(name.cells[row], _COLUMN_BYTES // 2) for name in _fitting(ranked)[:3] if name not in rows[row]]
        lines.append(f"{', '.join(why)} in {' | '.join(filter(None, what))}")
    return _titled("[rare, extreme and highest values]", leading(lines, room_bytes - 40))


def _fitting(ranked: list[Column]) -> list[Column]:
    """The most telling columns that make a short row. The first is one that tells the rows apart."""
    key = [column for column in ranked if not column.is_category][:1]
    columns = list(dict.fromkeys([*key, *ranked]))
    widths = [sum(map(len, column.cells[:_FEW_ROWS])) // _FEW_ROWS + 3 for column in columns]
    return columns[: max(bisect(list(accumulate(widths)), _ROW_BYTES), 2)]


def _one_of_each_kind(ranked: list[Column], total: int) -> list[int]:
    """The rows in an order that starts with one for each template of their wordiest column."""
    wordiest = max(ranked, key=lambda column: sum(value.count(" ") for value in column.sample), default=None)
    kinds = alike(wordiest.cells[:_MAX_TEXTS]) if wordiest else [0] * min(total, _MAX_TEXTS)
    seen: Counter[int] = Counter()
    turns = []
    for kind in kinds:
        seen[kind] += 1
        turns.append(seen[kind])
    return sorted(range(len(kinds)), key=turns.__getitem__)
