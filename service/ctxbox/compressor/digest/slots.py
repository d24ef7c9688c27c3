"""A slot is one position of a template, or one column of a table. This module summarises the values that fill it."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, filterfalse

from ctxbox.base.text import size
from ctxbox.compressor.digest.lines import cut

FEW_VALUES = 6  # numbers are counted like words while a slot has no more than these
MIN_TOTAL = 8  # among fewer, nothing is unusual
_RARITY = 8  # a value is rare if the typical one is this many times as common
_MAX_RARE_VALUES = 10
_OUTLIER_SPREADS = 4  # how far beyond the middle 80% an outlier lies, in widths of that middle
_VALUE_BYTES = 70
_TRIAL_VALUES = 20
_MAX_COUNTED_VALUES = 60_000  # distinct ones, shared by the slots of one template or table

_PLAIN_NUMBERS = re.compile(r"(?:-?\d{1,30}+(?:\.\d++)?+(?:[eE][-+]?\d\d?)?+\n)*+")
_AMOUNT = (
    r"(\D{{0,24}}?)((?:(?<!\w)-)?(?:\d{{1,3}}(?:[{0}]\d{{3}}){{1,9}}|\d{{1,30}})(?:[{1}]\d++)?) ?([A-Za-zµ]*+)(\D*+)"
)
# How numbers are written: the pattern, the mark between thousands, and the decimal mark.
_NOTATIONS = [(re.compile(_AMOUNT.format(",", ".")), ",", "."), (re.compile(_AMOUNT.format(".", ",")), ".", ",")]
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_SIZES = {"": 1.0, "B": 1.0} | {
    prefix + ending: 1024.0**power
    for prefix, power in {"k": 1, "K": 1, "M": 2, "G": 3, "T": 4}.items()
    for ending in ("", "B", "i", "iB")
}


@dataclass(frozen=True)
class Unusual:
    value: str
    surprise: float  # higher for a value that stands out more


class Slot:
    def __init__(self, values: Iterable[str] = (), *, among: int = 1) -> None:
        """`among` is the number of slots that share the limit on distinct values."""
        self.counts = Counter(values)  # in the order in which the values first came
        self.total = self.counts.total()
        self.is_partial = False  # some values were not kept
        self._most_values = _MAX_COUNTED_VALUES // among
        self._keeps_extremes = True

    def add(self, values: Sequence[str]) -> None:
        """Count more values. Beyond the limit, a new one is kept only if it may change the range."""
        self.total += len(values)
        if len(self.counts) <= self._most_values:
            self.counts.update(values)
            return
        new = list(filterfalse(self.counts.__contains__, values))
        self.is_partial |= bool(new)
        if new and self._keeps_extremes:
            amounts = _amounts([self.first, *new])
            ascending = sorted(amounts, key=amounts.__getitem__)
            for value in [*ascending[:3], *ascending[-3:], *filterfalse(amounts.__contains__, new)]:
                self.counts.setdefault(value, 0)
            if not amounts or len(set(new) - amounts.keys()) > FEW_VALUES:
                self._keeps_extremes = bool(_comparable(list(self.counts)))
        self.counts.update(filter(self.counts.__contains__, values))

    @property
    def first(self) -> str:
        return next(iter(self.counts))

    @property
    def is_constant(self) -> bool:
        return len(self.counts) == 1

    @cached_property
    def amounts(self) -> dict[str, float]:
        """What each value that has a digit amounts to. It is empty unless they can all be compared."""
        return _comparable(list(self.counts))

    @cached_property
    def ascending(self) -> list[str]:
        """The values that are amounts, from the lowest to the highest."""
        return sorted(self.amounts, key=self.amounts.__getitem__)

    @property
    def is_measure(self) -> bool:
        """Whether its values are better told by their range than by their counts."""
        return len(self.counts) > FEW_VALUES and bool(self.amounts)

    def describe(self, room_bytes: int) -> str:
        """The values with their counts, as in `200 ×198, 500 ×2`; or their range; or the commonest of them."""
        if self.is_measure:
            words = [self._counted(value) for value in self.counts if value not in self.amounts]
            lowest, highest = (self.ascending[end] for end in (0, -1))
            return ", ".join([f"{lowest} to {highest}", *words])
        common = self.counts.most_common(room_bytes // 4 + 1)
        parts = [self._counted(value) for value, _ in common]
        if len(parts) == len(self.counts) and size(", ".join(parts)) <= room_bytes:
            return ", ".join(parts)
        is_category = 2 * len(self.counts) <= self.total or self.total <= 2 * FEW_VALUES
        ends = list(accumulate(size(part) + 2 for part in parts))
        shown = parts[: max(bisect_left(ends, room_bytes), 1) if is_category else 1]
        if self.is_partial:
            shown.append("+many others")
        elif len(shown) < len(self.counts):
            shown.append(f"+{len(self.counts) - len(shown):,} others")
        return ", ".join(shown)

    def unusual(self) -> list[Unusual]:
        """The rare values and the outliers, the most surprising first."""
        if self.total < MIN_TOTAL or self.is_constant:
            return []
        found = self._outliers() if self.is_measure else self._rare(list(self.counts))
        if self.is_measure:
            found += self._rare([value for value in self.counts if value not in self.amounts], typical=self.total)
        return sorted(found, key=lambda unusual: -unusual.surprise)

    def _counted(self, value: str) -> str:
        label = cut(value, _VALUE_BYTES) or "(none)"
        return f"{label} ×{self.counts[value]:,}" if self.counts[value] > 1 else label

    def _rare(self, values: list[str], typical: int = 0) -> list[Unusual]:
        if not typical:
            counts = sorted(self.counts.values())
            typical = counts[bisect_left(list(accumulate(counts)), sum(counts) / 2)]
        rare = [value for value in values if _RARITY * self.counts[value] <= typical]
        if len(rare) > _MAX_RARE_VALUES:
            return []
        return [Unusual(value, typical / self.counts[value] / len(rare) ** 2) for value in rare]

    def _outliers(self) -> list[Unusual]:
        ranks = list(accumulate(map(self.counts.__getitem__, self.ascending)))
        low, high = (self.amounts[self.ascending[bisect_left(ranks, share * ranks[-1])]] for share in (0.11, 0.89))
        spread = high - low or abs(high) or 1
        found: list[Unusual] = []
        for value in dict.fromkeys(self.ascending[: -_MAX_RARE_VALUES * 2 - 1 : -1] + self.ascending[:3]):
            spreads = max(self.amounts[value] - high, low - self.amounts[value]) / spread
            if spreads > _OUTLIER_SPREADS:
                found.append(Unusual(value, 10 * spreads / (len(found) + 1)))
        return found


def _comparable(values: list[str]) -> dict[str, float]:
    if len(values) <= 1 or not _amounts(values[:_TRIAL_VALUES]):
        return {}
    amounts = _amounts(values)
    return amounts if len(values) - len(amounts) <= min(len(amounts), FEW_VALUES) else {}


def _amounts(values: list[str]) -> dict[str, float]:
    """Read numbers in whichever notation fits all of them, such as `1,736.50`, `1736,50`, `took=12ms` or `4.0K`."""
    numbered = list(filter(re.compile(r"\d").search, values))
    if _PLAIN_NUMBERS.fullmatch("\n".join(numbered) + "\n") and "\n" not in "".join(numbered):
        return dict(zip(numbered, map(float, numbered), strict=True))
    for pattern, thousands, decimal in _NOTATIONS:
        matches = list(filter(None, map(pattern.fullmatch, numbered)))
        if len(matches) < len(numbered) or len({match.group(1, 4) for match in matches}) != 1:
            continue
        if decimal == "," and not any("," in match[2] for match in matches):
            continue  # an address such as 10.251.130.185
        units = {match[3] for match in matches}
        scales = ({min(units): 1}, _SECONDS, _SIZES)
        if scale := next((scale for scale in scales if units <= scale.keys()), None):
            plain = str.maketrans(decimal, ".", thousands)
            return {match[0]: float(match[2].translate(plain)) * scale[match[3]] for match in matches}
    return {}
