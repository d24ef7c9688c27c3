"""A table's columns, and which of them tell a reader the most."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from operator import contains, eq

from ctxbox.base.text import clean, shorten
from ctxbox.compressor.digest.slots import Slot

MAX_COLUMNS = 300
MAX_CELLS = 1_500_000
CHUNK_ROWS = 500
_SAMPLE_VALUES = 30
_LONG_CHARS = 150
_NAME_BYTES = 80

# The names that data usually gives to what a row is, and then to what is said of it.
_LEADING_NAME = re.compile(
    r"(?i)(?:severity|level|status|state|outcome|result|phase|reason|place|commit|kind|rule(?:_?id)?|(?:\b|_|test)name|\bid)$"
    r"|^first line"
)
_TELLING_NAME = re.compile(
    r"(?i)(?:name|title|message|msg|text|failure|type|code|file|path|uri|component|line|number|command|version|size|_id)$"
)
_LABEL_NAME = re.compile(
    r"(?:^|[\W_]|(?<=[a-z])(?=[A-Z])|(?i:begin|start|end|^p?[a-z]))(?i:id|line|col(?:umn)?|number|index|node|port|code|offset)$"
)
_OPAQUE = re.compile(r"https?://|[0-9a-f]{8}-[0-9a-f]{4}-|[0-9a-f]{24}|\d\d:\d\d:\d\d")

Row = Mapping[str, str]


class Column:
    """Its cells are kept joined, in chunks, since a string for each would take ten times the memory."""

    def __init__(self, name: str, cells: Sequence[str] = (), *, among: int = 1) -> None:
        self.name = name
        self.slot = Slot(among=among)
        self._chunks: list[str] = []
        self._opened: tuple[int, list[str]] = (-1, [])
        for start in range(0, len(cells), CHUNK_ROWS):
            self.add(cells[start : start + CHUNK_ROWS])

    def add(self, cells: Sequence[str]) -> None:
        """Add the next `CHUNK_ROWS` cells, or the last ones. They are cleaned text, which has no NUL."""
        self._chunks.append("\0".join(cells))
        self.slot.add(cells)

    def __len__(self) -> int:
        return self.slot.total

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(chunk.split("\0") for chunk in self._chunks)

    def __getitem__(self, row: int) -> str:
        index, offset = divmod(row, CHUNK_ROWS)
        if self._opened[0] != index:
            self._opened = (index, self._chunks[index].split("\0"))
        return self._opened[1][offset]

    def rows_with(self, value: str) -> Iterator[int]:
        for index, chunk in enumerate(self._chunks):
            cells = chunk.split("\0") if f"\0{value}\0" in f"\0{chunk}\0" else []
            yield from (row for row, cell in enumerate(cells, index * CHUNK_ROWS) if cell == value)

    @cached_property
    def sample(self) -> list[str]:
        return [value for value, _ in zip(filter(None, self.slot.counts), range(_SAMPLE_VALUES), strict=False)]

    @property
    def is_category(self) -> bool:
        """Whether it sorts the rows into a few groups."""
        return 2 * len(self.slot.counts) <= len(self) and not self.slot.is_measure and not self.slot.is_partial

    @property
    def is_sparse(self) -> bool:
        return 2 * self.slot.counts[""] > len(self)

    @cached_property
    def dullness(self) -> int:
        """From 0 for a name or a status to 4 for a URL, a hash or a long text."""
        if self.name != "commit" and 2 * sum(_OPAQUE.search(value, 0, 40) is not None for value in self.sample) > len(
            self.sample
        ):
            return 4
        if re.fullmatch(r"text \((?:[3-9]|\d\d)\w\w\)", self.name):
            return 4  # the later lines of a record's free text
        if _LEADING_NAME.search(self.name):
            return 0 + (self.is_sparse or (self.name.count(".") > 1 and not self.name.endswith("place")))
        if _TELLING_NAME.search(self.name):
            return 1 + (self.is_sparse or self.name.startswith("end"))
        if sum(map(len, self.sample)) > _LONG_CHARS * len(self.sample):
            return 4
        return 3 if self.slot.amounts or self.is_sparse else 2

    @property
    def is_quantity(self) -> bool:
        """Whether its numbers measure something, and do not merely label it."""
        is_plain = all(re.match(r"\W{0,2}\d", value) for value in self.slot.ascending[:1])
        return self.slot.is_measure and is_plain and self.dullness < 4 and not _LABEL_NAME.search(self.name)


def columns_of(rows: Sequence[Row]) -> list[Column]:
    """Beyond the limits, the later columns and then the later rows are left out."""
    names = list(dict.fromkeys(name for row in rows for name in row))[:MAX_COLUMNS]
    rows = rows[: MAX_CELLS // max(len(names), 1)]
    return [
        Column(shorten(clean(name), _NAME_BYTES), [row.get(name, "") for row in rows], among=len(names))
        for name in names
    ]


def most_telling(columns: list[Column]) -> list[Column]:
    """The columns that vary, the most telling first. One that repeats an earlier column is left out."""
    varying = [column for column in columns if not column.slot.is_constant]
    ranked: list[Column] = []
    for column in sorted(varying, key=lambda column: (column.dullness, column.name.count("."))):
        if not any(_repeats(column, earlier) for earlier in ranked[:12]):
            ranked.append(column)
    return ranked


def _repeats(column: Column, earlier: Column) -> bool:
    is_same = eq if column.slot.amounts else contains
    return len(column.slot.counts) == len(earlier.slot.counts) and all(map(is_same, earlier, column))
