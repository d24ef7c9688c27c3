"""Lists a table's rows in few bytes: rows that agree in their categories stand together under them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ctxbox.base.text import size
from ctxbox.compressor.digest.data.columns import Column
from ctxbox.compressor.digest.factoring import braced, joined, leading, shared_start
from ctxbox.compressor.digest.lines import cut
from ctxbox.compressor.digest.page import ENOUGH_BYTES

_NUMBER = re.compile(r"[0-9a-f]{7,}+|\d++")
_MAX_GROUPS = 40
_MAX_CATEGORIES = 4
_MAX_TRIED = 20  # columns
_MAX_NEEDED = 5
_MAX_ROWS = 2_000  # more could not be listed anyway
_CELL_BYTES = 120
_MIN_LINE_BYTES = 100  # items that are shorter share a line


@dataclass(frozen=True)
class Listing:
    """Some rows of a table, by their indexes."""

    rows: Sequence[int]
    columns: list[Column]  # the most telling first
    cell_bytes: int = _CELL_BYTES

    def whole(self, room_bytes: int, enough_bytes: int) -> tuple[list[str], list[Column]]:
        """Every row, and the columns that this shows; or nothing. Rows keep their order unless grouping saves much."""
        if len(self.rows) > _MAX_ROWS:
            return [], []
        categories = self._categories()
        grouped, chosen = self._fill(categories, room_bytes, enough_bytes)
        shown = [column for column in self.columns if column in categories or column in chosen]
        in_order = self._lines([], self._groups([]), shown)
        is_dearer = size(joined(in_order)) > min(max(enough_bytes, size(joined(grouped)) * 5 // 4), room_bytes)
        is_grouped = is_dearer or not grouped or 2 * size(joined(grouped)) < size(joined(in_order))
        return grouped if is_grouped else in_order, shown

    def _fill(self, categories: list[Column], room_bytes: int, enough_bytes: int) -> tuple[list[str], list[Column]]:
        """The lines, and their columns. Names and messages may fill the room; other columns may not."""
        groups = self._groups(categories)
        chosen: list[Column] = []
        best = self._lines(categories, groups, [])
        for column in [column for column in self.columns if column not in categories][:_MAX_TRIED]:
            is_named = _tells_apart([*categories, *chosen], self.rows)
            is_wordless = len(chosen) == 1 and len({_NUMBER.sub("", value) for value in chosen[0].sample}) == 1
            is_needed = len(chosen) < _MAX_NEEDED and (not is_named or column.dullness <= 1 + is_wordless)
            if column.dullness == 4 and not is_needed and chosen:
                break
            lines = self._lines(categories, groups, [*chosen, column])
            if size(joined(lines)) <= (room_bytes if is_needed else min(room_bytes, enough_bytes)):
                chosen.append(column)
                best = lines
            elif not chosen or (len(chosen) == 1 and is_needed and (is_wordless or not is_named)):
                return [], []  # a list of bare numbers would tell nothing
        return best if size(joined(best)) <= room_bytes else [], chosen

    def small_groups(self, room_bytes: int) -> list[str]:
        """The groups that fit whole, the smallest first."""
        categories = self._categories()
        others = [column for column in self.columns if column not in categories]
        names = others[:1] if _tells_apart(others[:1], self.rows) else others[:2]
        kept: dict[tuple[str, ...], list[int]] = {}
        best: list[str] = []
        for values, rows in self._groups(categories).items() if categories else ():
            lines = self._lines(categories, kept | {values: rows[:_MAX_ROWS]}, names)
            if size(joined(lines)) > min(room_bytes, ENOUGH_BYTES * 2 // 3) or 4 * len(rows) > len(self.rows):
                break
            kept[values] = rows
            best = lines
        return best

    def in_order(self, room_bytes: int) -> list[str]:
        """As many of the rows as fit, one on each line, under the names of the columns."""
        lines = _heading(self.columns)
        lines += [self._item(row, self.columns) for row in self.rows[: room_bytes // 4 + 1]]
        lines = leading(lines, room_bytes)
        return lines if len(lines) > len(_heading(self.columns)) and self.columns else []

    def _categories(self) -> list[Column]:
        categories: list[Column] = []
        most_groups = min(len(self.rows) // 5, _MAX_GROUPS)
        for column in self.columns[: _MAX_TRIED // 2]:
            is_candidate = column.is_category and column.dullness <= 2 and len(categories) < _MAX_CATEGORIES
            if (
                is_candidate
                and len({*zip(*(self._cells(c) for c in [*categories, column]), strict=True)}) <= most_groups
            ):
                categories.append(column)
        return categories

    def _cells(self, column: Column) -> Iterable[str]:
        return column if len(self.rows) == len(column) else map(column.__getitem__, self.rows)

    def _groups(self, categories: list[Column]) -> dict[tuple[str, ...], list[int]]:
        groups: dict[tuple[str, ...], list[int]] = {}
        for row, *values in zip(self.rows, *map(self._cells, categories), strict=True):
            groups.setdefault(tuple(values), []).append(row)
        return dict(sorted(groups.items(), key=lambda group: len(group[1])))

    def _lines(
        self, categories: list[Column], groups: dict[tuple[str, ...], list[int]], columns: list[Column]
    ) -> list[str]:
        lines = _heading(columns)
        for values, rows in groups.items():
            named = zip(categories, values, strict=True)
            shared = [f"{column.name}: {cut(value, self.cell_bytes)}" for column, value in named if value]
            lines += [f"[×{len(rows):,} with {' | '.join(shared) or 'none of these'}]"] if categories else []
            items = [self._item(row, columns) for row in rows] if columns else []
            is_short = len(columns) == 1 and all(len(item) < _MIN_LINE_BYTES and ";" not in item for item in items)
            lines += [_on_one_line(items)] if is_short else items
        return lines

    def _item(self, row: int, columns: list[Column]) -> str:
        """A row's cells. A column that is mostly empty has no place in the heading, and is named where it is filled."""
        cells = [cut(column[row], self.cell_bytes) for column in columns if not column.is_sparse]
        cells += [f"{c.name}: {cut(c[row], self.cell_bytes)}" for c in columns if c.is_sparse and c[row]]
        return " | ".join(cells).rstrip(" |") or "(none)"


def _heading(columns: list[Column]) -> list[str]:
    names = [column.name for column in columns if not column.is_sparse]
    return [f"[columns: {' | '.join(names)}]"] if names else []


def _on_one_line(items: list[str]) -> str:
    """Short items, with the folders that they start with or the words that they all end in said once."""
    if not any(" " in item for item in items):
        return "; ".join(braced(items))
    ending = shared_start([item.rpartition('"')[2].split(" ")[:0:-1] for item in items])
    suffix = " " + " ".join(reversed(ending))
    if len(suffix) * (len(items) - 1) < _MIN_LINE_BYTES or not ending:
        return "; ".join(items)
    return f"{'; '.join(item.removesuffix(suffix) for item in items)} [each followed by:{suffix}]"


def _tells_apart(columns: list[Column], rows: Sequence[int]) -> bool:
    """Whether most of the rows differ in these columns."""
    rows = rows[:_MAX_ROWS]
    return 4 * len({tuple(column[row] for column in columns) for row in rows}) > 3 * len(rows)
