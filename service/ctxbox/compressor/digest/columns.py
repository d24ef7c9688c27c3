"""What values a table's column or a JSON field takes, in bounded memory."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

from ctxbox.base.text import shorten

_MAX_DISTINCT = 500  # beyond this, values are not counted
_MAX_CATEGORIES = 50
_BATCH = 500
_VALUE_BYTES = 60
_IS_NUMBER = re.compile(r"-?\d{1,40}(?:\.\d{1,40})?(?:[eE][-+]?\d{1,3})?").fullmatch


@dataclass(slots=True)
class Column:
    count: int = 0
    values: Counter[str] = field(default_factory=Counter)
    lowest: tuple[float, str] | None = None
    highest: tuple[float, str] | None = None
    numbers: int = 0
    pending: list[str] = field(default_factory=list)

    def add(self, value: str) -> None:
        self.pending.append(value)
        if len(self.pending) >= _BATCH:
            self.settle()

    def settle(self) -> None:
        """Take in the pending values together, which is several times faster than one by one."""
        batch = Counter(self.pending)
        self.count += len(self.pending)
        self.pending.clear()
        if numbers := [(float(value), value) for value in filter(_IS_NUMBER, batch)]:
            self.numbers += sum(batch[value] for _, value in numbers)
            self.lowest = min(*numbers, self.lowest or numbers[0])
            self.highest = max(*numbers, self.highest or numbers[0])
        if len(self.values) <= _MAX_DISTINCT:
            self.values.update(dict(islice(batch.items(), _MAX_DISTINCT + 1)))

    def rare_values(self) -> dict[str, int]:
        """Those ten times rarer than the commonest, with their counts, where the column holds categories."""
        top = max(self.values.values(), default=0)
        has_categories = len(self.values) <= _MAX_CATEGORIES or 2 * top >= self.count
        if not has_categories or len(self.values) > _MAX_DISTINCT:
            return {}
        return {value: count for value, count in self.values.items() if 10 * count <= top}

    def extremes(self) -> set[str]:
        if not self.lowest or not self.highest or 2 * self.numbers <= self.count or len(self.values) <= 6:
            return set()
        return {self.lowest[1], self.highest[1]}

    def describe(self) -> str:
        shown = [(shorten(value, _VALUE_BYTES) or '""', count) for value, count in self.values.most_common()]
        if len(shown) <= 6:
            return ", ".join(value if count == 1 else f"{value} ×{count:,}" for value, count in shown)
        if self.lowest and self.highest and self.extremes():
            others = f", and {self.count - self.numbers:,} not numbers" if self.numbers < self.count else ""
            return f"{self.count:,} values, {self.lowest[1]} to {self.highest[1]}{others}"
        if len(shown) <= _MAX_DISTINCT and len(shown) * 2 < self.count:
            ends = [f"{value} ×{count:,}" for value, count in (*shown[:3], *shown[-2:])]
            return f"{len(shown)} distinct: {', '.join([*ends[:3], '…', *ends[3:]])}"
        return f"{self.count:,} values, such as {shown[0][0]}"
