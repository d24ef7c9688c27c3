"""A choice of lines that always knows its exact size, omission markers included."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise

from ctxbox.base.text import size
from ctxbox.compressor.digest.lines import Lines

_MAX_REFUSALS = 20  # after this many lines have not fitted, the room is as good as used
_MAX_BRIDGE_LINES = 3
_MAX_SHORT_GAP_LINES = 30


@dataclass(frozen=True)
class Pick:
    number: int
    width_bytes: int
    note: str = ""  # printed beside the line; after a newline, below it
    bare: bool = False
    note_after: int = 0  # a note below waits until the lines up to this one are printed


class Digest:
    def __init__(self, lines: Lines, count_errors: Callable[[int, int], int], room_bytes: int) -> None:
        self.room_bytes = room_bytes
        self._lines = lines
        self._count_errors = count_errors
        self._numbers = [lines.first - 1, lines.last + 1]
        self._shown: dict[int, tuple[str, str]] = {}  # each line's text and note
        self._notes_after: dict[int, int] = {}
        self._gaps: dict[tuple[int, int], str] = {}
        self.used_bytes = size(self._gap(*self._numbers))

    def __contains__(self, number: int) -> bool:
        return number in self._shown

    def share(self, fraction: float) -> int:
        """The size at which a step has used this fraction of the room that is left now."""
        return self.used_bytes + int((self.room_bytes - self.used_bytes) * fraction)

    def add(self, pick: Pick, up_to_bytes: int) -> bool:
        """Show a line, or more of it, if the digest then stays within `up_to_bytes`. Returns whether it did."""
        number = pick.number
        if number not in self._lines.numbers:
            return False
        old_text, old_note = self._shown.get(number, ("", ""))
        text = max(self._lines.excerpt(number, pick.width_bytes, bare=pick.bare), old_text, key=size)
        note = old_note if pick.note in old_note else old_note + pick.note
        cost = size(text + note) - size(old_text + old_note)
        place = bisect_left(self._numbers, number)
        if number not in self._shown:
            before, after = self._numbers[place - 1 : place + 1]
            cost += 1 + size(self._gap(before, number) + self._gap(number, after)) - size(self._gap(before, after))
        if cost > 0 and self.used_bytes + cost > min(up_to_bytes, self.room_bytes):
            return False
        if number not in self._shown:
            self._numbers.insert(place, number)
        self._shown[number] = (text, note)
        self._notes_after[number] = max(pick.note_after, self._notes_after.get(number, 0))
        self.used_bytes += cost
        return True

    def add_each(self, picks: Iterable[Pick], fraction: float) -> None:
        """Add those that fit in a fraction of the room that is left."""
        up_to_bytes = self.share(fraction)
        refusals = 0
        for pick in picks:
            refusals += not self.add(pick, up_to_bytes)
            if refusals > _MAX_REFUSALS:
                return

    def add_all(self, picks: Iterable[Pick], up_to_bytes: int) -> bool:
        """Add all of them or none. Returns whether it did."""
        before = (self._numbers.copy(), self._shown.copy(), self.used_bytes)
        if all(self.add(pick, up_to_bytes) for pick in picks):
            return True
        self._numbers, self._shown, self.used_bytes = before
        return False

    def render(self) -> str:
        parts = []
        waiting: list[tuple[int, str]] = []
        for before, after in pairwise(self._numbers):
            parts += [note for last, note in waiting if last < after]
            waiting = [(last, note) for last, note in waiting if last >= after]
            parts.append(self._gap(before, after))
            if after in self._shown:
                text, note = self._shown[after]
                beside, _, below = note.partition("\n")
                parts.append(f"{text}{beside}\n")
                if below:
                    waiting.append((self._notes_after[after], f"{below}\n"))
        return "".join(parts)

    def _gap(self, before: int, after: int) -> str:
        """A marker, or the lines themselves where they are shorter than it."""
        if (before, after) not in self._gaps:
            numbers = range(before + 1, after)
            choices = [self._marker(numbers)]
            if len(numbers) <= _MAX_BRIDGE_LINES:
                choices.insert(0, "".join(self._lines[number][:100] + "\n" for number in numbers))
            self._gaps[before, after] = min(choices, key=size)
        return self._gaps[before, after]

    def _marker(self, numbers: range) -> str:
        first = numbers.start
        last = numbers.stop - 1
        if len(numbers) <= _MAX_SHORT_GAP_LINES:
            return f"[… {span(first, last)}]\n"
        errors = self._count_errors(first, last)
        return omission(first, last, f", {errors:,} with errors" if errors else "")


def omission(first: int, last: int, remark: str = "") -> str:
    return f"[… lines {first}-{last} omitted{remark}]\n"


def span(first: int, last: int) -> str:
    return f"{first}-{last}" if last > first else str(first)
