"""Rows with named columns: all if they fit, else what each column holds, the rare rows and the telling columns."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile

from ctxbox.base.text import counted, shorten, size
from ctxbox.compressor.digest.columns import Column
from ctxbox.compressor.digest.factoring import joined, leading
from ctxbox.compressor.digest.shapes import Shown

MAX_COLUMNS = 500
_MAX_LISTED = 1_500  # more rows than a digest can list
_MIN_ROWS_FOR_RARITY = 20
_CELL_BYTES = 120
_WIDER_CELL_BYTES = (2000, 1000, 500, 250)
_BULKY_BYTES = 100
_DITTO_BYTES = 16
_RARE_ROW_COLUMNS = 12

_TELLING = re.compile(
    r"(?i)(?:^|[._ ])(?:id|number|key|name|title|subject|summary|message|state|status|level|severity|code|rule(?:id)?"
    r"|file(?:name|path)?|path|line|row|login|command)$"
)

Row = dict[str, str]


@dataclass(frozen=True)
class Table:
    noun: str
    rows: Callable[[], Iterator[Row]]  # read more than once, so that a large table is never held


def word(table: Table, room_bytes: int) -> Shown:
    columns: dict[str, Column] = defaultdict(Column)
    count = 0
    for row in table.rows():
        count += 1
        for name, value in row.items():
            if name in columns or len(columns) < MAX_COLUMNS:
                columns[name].add(value)
    for column in columns.values():
        column.settle()
    title = f"{counted(count, table.noun)}, {counted(len(columns), 'column')}"
    first_rows = list(islice(table.rows(), _MAX_LISTED))
    varying = [name for name, column in columns.items() if len(column.values) > 1 or column.count < count]
    ranked = sorted(varying, key=lambda name: _dullness(name, first_rows))
    constant = [f"{name}: {next(iter(columns[name].values))}" for name in columns if name not in varying]
    if count <= _MAX_LISTED and len(columns) < MAX_COLUMNS:
        whole = ["[in every row] " + "; ".join(constant)] * bool(constant) + _grid(first_rows, varying, room_bytes)
        if size(joined(whole)) <= room_bytes:
            return Shown(f"{title}; every row shown", joined(whole))
    by_worth = ranked + [name for name in columns if name not in varying]
    rows = _rare_rows(table, columns, ranked, room_bytes // 2) if count >= _MIN_ROWS_FOR_RARITY else []
    room_bytes -= size(joined(rows))
    listed = _widest_listing(first_rows, varying, ranked, room_bytes * 5 // 6) if count <= _MAX_LISTED else []
    if listed:
        grids = (_grid(first_rows, listed, cell_bytes) for cell_bytes in _WIDER_CELL_BYTES)
        wider = next((grid for grid in grids if size(joined(grid)) <= room_bytes * 5 // 6 - 40), None)
        grid = ["[every row, in these columns:]", *(wider or _grid(first_rows, listed, _CELL_BYTES))]
        others = _described(columns, [name for name in by_worth if name not in listed], room_bytes - size(joined(grid)))
        return Shown(f"{title}; every row listed in part", joined([*grid, *others, *rows]))
    described = _described(columns, list(columns) if len(columns) <= 25 else by_worth, room_bytes // 2)
    shown = [name for name in columns if name in ranked[:_RARE_ROW_COLUMNS]]
    start = ["[the first rows:]", *_grid(first_rows[:300], shown, _CELL_BYTES)]
    start = leading(start, room_bytes - size(joined(described)))
    return Shown(f"{title}; only some rows shown", joined([*described, *rows, *(start if len(start) > 2 else [])]))


def _dullness(name: str, rows: list[Row]) -> tuple[bool, float]:
    values = [row[name] for row in rows[:50] if row.get(name)]
    is_telling = _TELLING.search(name) is not None
    is_long = sum(map(len, values)) > _BULKY_BYTES * len(values)
    is_bulky = not values or values[0].startswith(("http://", "https://")) or (is_long and not is_telling)
    return is_bulky, (not is_telling) + 0.6 * name.count(".")


def _grid(rows: Sequence[Row], names: Sequence[str], cell_bytes: int) -> list[str]:
    """A heading and rows. A folder that a whole column shares goes in the heading; ″ repeats the long cell above."""
    heading = []
    by_column = []
    for name in names:
        values = [row.get(name, "") for row in rows]
        folder = _shared_folder(values) if len(rows) > 2 else ""
        skipped = len(folder) + 1 if 8 < len(folder) < 300 else 0
        heading.append(f"{name} (under {folder}/)" if skipped else name)
        cells = []
        for above, value in zip(["", *values], values, strict=False):
            is_ditto = value == above and len(value) - skipped > _DITTO_BYTES
            cells.append("″" if is_ditto else shorten(value[skipped:], cell_bytes))
        by_column.append(cells)
    return [" | ".join(heading), *map(" | ".join, zip(*by_column, strict=True))]


def _shared_folder(values: list[str]) -> str:
    pairs = zip(min(values).split("/")[:-1], max(values).split("/")[:-1], strict=False)
    return "/".join(first for first, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _widest_listing(rows: list[Row], varying: list[str], ranked: list[str], room_bytes: int) -> list[str]:
    """The most telling columns in which every row fits. None, if they would not tell the rows apart."""
    chosen = []
    room_bytes -= 40
    for name in ranked[:60]:
        cost = size(joined(_grid(rows, [name], _CELL_BYTES))) + 2 * (len(rows) + 1)
        if cost <= room_bytes:
            chosen.append(name)
            room_bytes -= cost
    named = (name for name in chosen if 2 * len({re.sub(r"[\d\W]", "", row.get(name, "")) for row in rows}) > len(rows))
    return [name for name in varying if name in chosen] if chosen[:3] == ranked[:3] or any(named) else []


def _described(columns: dict[str, Column], names: list[str], room_bytes: int) -> list[str]:
    rows = leading([f"  {name}: {columns[name].describe()}" for name in names], room_bytes - 60)
    more = [f"  … and {len(names) - len(rows)} more"] if len(rows) < len(names) else []
    return leading(["[what the columns hold:]", *rows, *more], room_bytes) if names else []


def _rare_rows(table: Table, columns: dict[str, Column], ranked: list[str], room_bytes: int) -> list[str]:
    """Rows with a rare value, the rarest first, then one with each column's lowest and highest number."""
    wanted = {name: columns[name].rare_values() for name in ranked[: 3 * _RARE_ROW_COLUMNS]}
    extremes = {(name, value) for name in ranked[:_RARE_ROW_COLUMNS] for value in columns[name].extremes()}
    watched = [name for name in wanted if wanted[name] or columns[name].extremes()]
    by_rarity: dict[float, list[tuple[int, Row]]] = defaultdict(list)
    rare_count = 0
    for index, row in enumerate(table.rows() if watched else ()):
        cells = [(name, row[name]) for name in watched if name in row]
        counts = [wanted[name][value] for name, value in cells if value in wanted[name]]
        rare_count += bool(counts)
        if counts or not extremes.isdisjoint(cells):
            alike = by_rarity[min(counts, default=float("inf"))]
            alike += [(index, row)] if len(alike) < 200 else []
            extremes.difference_update(cells)
    found = [pair for rarity in sorted(by_rarity) for pair in by_rarity[rarity]][:400]
    names = [name for name in columns if name in ranked[:_RARE_ROW_COLUMNS] or wanted.get(name)]
    rows = [" | ".join(shorten(row.get(name, ""), _CELL_BYTES) for name in names) for _, row in found]
    grid = leading([" | ".join(names), *rows], room_bytes - 100)
    if len(grid) < 2:
        return [f"[{rare_count:,} rows have a rare value]"] if rare_count else []
    hidden = max(rare_count - len(grid) + 1, 0)
    return [f"[rows with a rare, lowest or highest value{f'; {hidden:,} more not shown' if hidden else ''}:]", *grid]
