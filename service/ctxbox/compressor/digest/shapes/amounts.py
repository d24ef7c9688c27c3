"""An amount and a name on each line, with no heading: the sizes of folders, counts of lines or of words."""

import re
from heapq import nlargest
from itertools import pairwise

from ctxbox.base.text import size
from ctxbox.compressor.digest.factoring import joined, leading
from ctxbox.compressor.digest.lines import Lines
from ctxbox.compressor.digest.shapes import Shown

_MAX_LISTED = 1_500  # more than a digest can list
_MAX_OTHER_LINES = 20
_LINE_BYTES = 300
_UNITS = "BKMGTP"
# The name is one word, or a path, which may have spaces.
_ENTRY = re.compile(rf" *+(\d{{1,15}}(?:[.,]\d)?)([{_UNITS}]?)[ \t]++(?:\S++|[^\s/]*+/[^\t]*+)")


def digest(lines: Lines, room_bytes: int) -> Shown | None:
    if not _has_amounts(lines):
        return None
    others = [number for number, text in lines.numbered() if text.strip() and not _ENTRY.fullmatch(text)]
    rest = [f"line {number}: {lines.excerpt(number, _LINE_BYTES)}" for number in others[-_MAX_OTHER_LINES:]]
    rest = leading(rest, room_bytes // 4)
    if len(rest) < len(others):
        rest.append(f"[{len(others) - len(rest):,} more lines have no amount]")
    entries = ((_amount(entry), -number) for number, text in lines.numbered() if (entry := _ENTRY.fullmatch(text)))
    largest = [lines.excerpt(-number, _LINE_BYTES).strip() for _, number in nlargest(_MAX_LISTED, entries)]
    rows = leading(largest, room_bytes - size(joined(rest)))
    return Shown(f"a list of amounts, the largest first; {len(rows):,} listed", joined([*rows, *rest]))


def _has_amounts(lines: Lines) -> bool:
    """Line numbers go up by one, and ids and times always rise. Amounts fall or recur, even if they are sorted."""
    sample = [lines[number] for number in lines.sample() if lines[number].strip()]
    amounts = [_amount(entry) for entry in map(_ENTRY.fullmatch, sample) if entry]
    steps = [after - before for before, after in pairwise(amounts)]
    is_counting = all(step > 0 for step in steps) or 2 * steps.count(1) > len(steps)
    return 10 * len(amounts) > 9 * len(sample) and len(set(amounts)) > 3 and not is_counting


def _amount(entry: re.Match[str]) -> float:
    return float(entry[1].replace(",", ".")) * (1 << 10 * _UNITS.find(entry[2]))
