"""The digest of a table. Its rows have one template, and each column is a slot of it."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, islice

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
    total = len(columns[0])
    ranked = most_telling(columns)
    lines = _constants(columns, room_bytes // 8 if total == 1 else min(room_bytes // 8, 300))

    def left() -> int:
        return room_bytes - size(joined(lines))

    failed = failed_rows(columns)
    unlisted: Sequence[int] = range(total)
    if 0 < len(failed) < total:
        failures, is_whole = listed_failures(columns, failed, left() * 2 // 3)
        lines += failures
        if is_whole and total <= _MAX_MEASURED_ROWS:
            unlisted = sorted(set(unlisted) - set(failed))
    overview = _overview(columns, ranked, [], failed, left())
    listing = Listing(unlisted, ranked)
    title = counted(total, noun)
    # Many rows of measurements are data to compute on, and a list of their names would not help.
    measures = [column for column in ranked if column.is_quantity and column.dullness > 1]
    is_data = total > _MAX_MEASURED_ROWS and any(column.slot.ascending[0][-1].isdigit() for column in measures)
    for tried in () if is_data else (listing, replace(listing, cell_bytes=_NARROW_CELL_BYTES)):
        used_bytes = size(joined(lines + overview))
        whole, shown = tried.whole(room_bytes - used_bytes - 30, ENOUGH_BYTES - used_bytes)
        if whole:
            lines += leading(_overview(columns, ranked, shown, failed, left()), left() - size(joined(whole)) - 30)
            heading = f"[every {'other ' * (len(unlisted) < total)}{noun}]"
            return Shown(f"{title}, each listed", joined([*lines, heading, *whole]))
    lines += overview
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
            rows.update(row for row, cell in enumerate(column) if cell not in ("", "0", "null", "false"))
        elif "name" not in column.name.lower():
            rows.update(row for value in column.sample if value.lower() in _FAILED for row in column.rows_with(value))
    return sorted(rows)


def listed_failures(columns: list[Column], rows: list[int], room_bytes: int) -> tuple[list[str], bool]:
    """The failed rows, and whether each is there. They are a table of their own, with its own telling columns."""
    own = [Column(column.name, [column[row] for row in rows], among=len(columns)) for column in columns]
    lines = [f"[{len(rows):,} marked as failed, as an error or as critical]"]
    shared = [mine for mine, column in zip(own, columns, strict=True) if not column.slot.is_constant]
    shared = own if len(rows) == len(columns[0]) else shared
    lines += _constants([column for column in shared if column.dullness <= 2], min(room_bytes // 2, 1000))
    ranked = most_telling(own)
    if not ranked:
        return lines, True
    room_bytes -= size(joined(lines))
    for cell_bytes in (_FAILURE_CELL_BYTES, _FAILURE_CELL_BYTES // 3):
        if whole := Listing(range(len(rows)), ranked, cell_bytes).whole(room_bytes, ENOUGH_BYTES // 2)[0]:
            return lines + whole, True
    listing = Listing(_one_of_each_kind(ranked, len(rows)), _fitting(ranked))
    some = listing.in_order(min(room_bytes - 40, ENOUGH_BYTES))
    return lines + _titled("[only some, one of each kind first]", some), False


def _titled(title: str, lines: list[str]) -> list[str]:
    return [title, *lines] if lines else []


def _constants(columns: list[Column], room_bytes: int) -> list[str]:
    constant = [column for column in columns if column.slot.is_constant and column[0]]
    constant.sort(key=lambda column: column.dullness)
    width_bytes = max(room_bytes // max(min(len(constant), 3), 1) - 30, 40)
    parts = leading([f"{column.name}: {cut(column[0], width_bytes)} |" for column in constant], room_bytes - 20)
    title = "[same in all]" if constant and len(constant[0]) > 1 else "[its fields]"
    return [f"{title} {' '.join(parts).removesuffix(' |')}"] if parts else []


def _overview(
    columns: list[Column], ranked: list[Column], listed: list[Column], failed: list[int], room_bytes: int
) -> list[str]:
    """What the columns hold, and the unusual rows. Of the columns that are `listed` in full, only numbers are told."""
    if len(columns[0]) <= _FEW_ROWS:
        return []
    varying = ranked + [column for column in columns if column not in ranked and not column.slot.is_constant]
    untold = [column for column in varying if column not in listed or column.is_quantity]
    lines = _summaries(untold, min(room_bytes // 3, ENOUGH_BYTES * 2 // 3))
    room_bytes -= size(joined(lines))
    # An unusual row is worth saying twice only if the list leaves out what identifies it.
    has_key = any(not (column.is_category or column.is_sparse or column.is_quantity) for column in untold)
    rows_bytes = min(room_bytes // 4, ENOUGH_BYTES // 3)
    return lines + _unusual_rows(ranked, varying if has_key else untold, set(failed), rows_bytes)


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
    others = sorted((column for column in columns if column.name not in lines), key=lambda column: column.is_sparse)
    rest = ", ".join(column.name for column in others if not re.search(r"\(\d+\w\w\)$", column.name))
    summaries = _titled("[values by column]", [*lines.values()])
    names = shorten(rest, min(room_bytes - size(joined(summaries)) - 30, 160))
    return summaries + [f"[columns not summarised: {names}]"] * bool(rest)


def _unusual_rows(ranked: list[Column], untold: list[Column], known: set[int], room_bytes: int) -> list[str]:
    """Rows with a rare value or an outlier, and those with the highest numbers. Each says why it is there."""
    reasons: list[tuple[float, Column, str]] = []
    quantities = [column for column in ranked if column.is_quantity]
    # Where many columns are mostly empty, it says nothing that one of them is filled.
    is_ragged = sum(column.is_sparse for column in ranked) > _MAX_SPARSE_COLUMNS
    for column in [column for column in ranked if column in untold and not (is_ragged and column.is_sparse)]:
        if column in quantities:
            most = max(_HIGHEST_ROWS // len(quantities), 1) if column.slot.unusual() else 1
            highest = column.slot.ascending[: -most - 1 : -1]
            reasons += [(100 / place, column, value) for place, value in enumerate(highest, 1)]
        if column.dullness < 4 and (column in quantities or not column.slot.is_measure):
            reasons += [(min(odd.surprise, 99), column, odd.value) for odd in column.slot.unusual() if odd.value]
    rows: dict[int, dict[Column, None]] = {}
    for _, column, value in sorted(reasons, key=lambda reason: -reason[0])[: 3 * _MAX_UNUSUAL_ROWS]:
        count = column.slot.counts[value]
        for row in islice(column.rows_with(value), count if count <= 3 and column not in quantities else 1):
            rows.setdefault(row, {})[column] = None
    lines = []
    for row in [row for row in rows if row not in known][:_MAX_UNUSUAL_ROWS]:
        why = [f"{column.name}: {cut(column[row], _COLUMN_BYTES)}" for column in rows[row]]
        why = leading(why, 2 * _COLUMN_BYTES)
        names = [column for column in _key_first(ranked) if column[row]][:3]
        what = " | ".join(_cell(column, row) for column in names if column not in rows[row])
        lines.append(" in ".join(filter(None, [", ".join(why), what])))
    return _titled("[rare, extreme and highest values]", leading(lines, room_bytes - 40))


def _cell(column: Column, row: int) -> str:
    """A bare number gets its column's name."""
    cell = cut(column[row], _COLUMN_BYTES // 2)
    return f"{column.name} {cell}" if cell.isdecimal() else cell


def _key_first(ranked: list[Column]) -> list[Column]:
    """The columns, starting with one that tells the rows apart."""
    key = [column for column in ranked if not column.is_category][:1]
    return list(dict.fromkeys([*key, *ranked]))


def _fitting(ranked: list[Column]) -> list[Column]:
    """The most telling columns that make a short row."""
    columns = _key_first(ranked)
    widths = [sum(map(len, islice(column, _FEW_ROWS))) // _FEW_ROWS + 3 for column in columns]
    return columns[: max(bisect(list(accumulate(widths)), _ROW_BYTES), 3)]


def _one_of_each_kind(ranked: list[Column], total: int) -> list[int]:
    """The rows in an order that starts with one for each template of their wordiest column."""
    wordiest = max(ranked, key=lambda column: sum(value.count(" ") for value in column.sample), default=None)
    kinds = alike(list(islice(wordiest, _MAX_TEXTS))) if wordiest else [0] * min(total, _MAX_TEXTS)
    seen: Counter[int] = Counter()
    turns = []
    for kind in kinds:
        seen[kind] += 1
        turns.append(seen[kind])
    return sorted(range(len(kinds)), key=turns.__getitem__)
