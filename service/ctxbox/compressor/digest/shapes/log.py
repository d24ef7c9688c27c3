"""Logs and reports, and whatever has no other shape: the verdict, what went wrong, what is unusual, and both ends."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from ctxbox.base.text import counted
from ctxbox.compressor.digest.findings import read_findings
from ctxbox.compressor.digest.lines import Lines, indent
from ctxbox.compressor.digest.output_rules import ERRORS, Signal
from ctxbox.compressor.digest.report import Report
from ctxbox.compressor.digest.selection import Digest, Pick
from ctxbox.compressor.digest.shapes import Shown
from ctxbox.compressor.digest.survey import Survey

_LINE_BYTES = 240
_COMMON_KINDS = 8
_MAX_VERDICTS = 20_000
_MAX_RARE_COUNT = 3
_ALL = 1000  # more lines than any digest holds

_TALLY = re.compile(r"(?<![\w.])(\d{1,9}) ([a-z]{3,20})\b|\b([A-Z][A-Za-z ]{2,20}): +(\d{1,9})(?![\w.])")
_BAD_TALLY = re.compile(r"(?i)\b[1-9]\d* (?:tests? )?(?:fail|error)|(?:fail\w*|errors):? +[1-9]")
_HAS_CONTENT = re.compile(r"\w")


class Log:
    """Spends the room in order of worth. Each step gets a fraction of what is left, so that none starves the rest."""

    def __init__(self, lines: Lines, survey: Survey, room_bytes: int) -> None:
        self._lines = lines
        self._survey = survey
        self._width_bytes = min(_LINE_BYTES, room_bytes // 4)
        self._digest = Digest(lines, survey.count_errors, room_bytes)
        errors = read_findings(lines, survey, *ERRORS)
        warnings = read_findings(lines, survey, Signal.WARNING)
        self._errors = Report(errors, self._digest)
        self._warnings = Report(warnings, self._digest)
        self.in_findings = {
            number
            for finding in (*errors.found, *warnings.found)
            for number in (*range(finding.number, finding.last + 1), *finding.key_lines, *finding.details)
        }
        self._whole: set[int] = set()
        ending = lines.numbers[:-_ALL:-1]
        self._last = next((number for number in ending if lines[number].strip()), lines.last)

    def show_whole(self, numbers: Sequence[int]) -> bool:
        """Show all these lines uncut, or none of them. Returns whether they fitted."""
        room_bytes = self._digest.room_bytes
        fitted = self._digest.add_all((Pick(number, 2 * room_bytes) for number in numbers), room_bytes)
        self._whole.update(numbers if fitted else ())
        return fitted

    def show_what_matters(self) -> None:
        """All but repetition, as far as it fits."""
        self._add([self._last], 0.5)
        self._show_verdicts(0.25)
        self._errors.show_each_kind(0.75)
        self._errors.list_the_unshown(0.85, below=self._last)
        self._errors.show_the_rest(0.85)
        self._errors.show_details(0.3, of_each_kind=1, most_lines=4)
        self._add(self._plain([self._lines.first, self._last - 1, self._last - 2]), 0.2)
        if self._survey.is_repetitive:
            self._show_kinds(self._rare_families(), 0.35)
        self._warnings.show_each_kind(0.4)
        self._errors.show_details(0.5, of_each_kind=1, most_lines=16)
        self._warnings.list_the_unshown(0.5, below=self._last)
        self._warnings.show_the_rest(0.6)
        self._errors.widen(0.5)
        self._add(islice(self._survey.numbers(Signal.HEADING), _ALL), 0.2)
        self._errors.show_details(0.4, of_each_kind=12, most_lines=6)
        self._warnings.show_details(0.2, of_each_kind=1, most_lines=3)
        if self._survey.is_repetitive:
            families = [family for family, _ in self._survey.family_counts.most_common() if family]
            self._show_kinds(families[:_COMMON_KINDS], 0.4)
            self._show_kinds(sorted(families, key=self._rarity), 0.9)
        else:
            self._add(islice(self._survey.numbers(Signal.MENTION), _ALL), 0.15)
            self._show_ends()

    def use_the_room(self, *, is_list: bool) -> None:
        """More of each error. In a list every line is news; in a log, more of the same teaches little."""
        self._errors.show_details(0.8, of_each_kind=12, most_lines=24)
        if is_list:
            self._show_ends()
        else:
            self._add(self._plain([*self._lines.numbers[:3], *range(self._last - 4, self._last)]), 0.25)

    def _show_ends(self) -> None:
        """Extend the start and the end of the output."""
        up_to_bytes = self._digest.room_bytes
        room = up_to_bytes - self._digest.used_bytes
        numbers = range(self._lines.first, self._last + 1)
        width_bytes = max(self._width_bytes, room // min(len(numbers), 4) - 80)
        start = (numbers, up_to_bytes - room * 2 // 5)
        for run, stop_bytes in (start, (numbers[::-1], up_to_bytes), (numbers, up_to_bytes)):
            recent: deque[str] = deque(maxlen=3)
            for number in run[:_ALL]:
                line = self._lines[number]
                if recent.count(line) == recent.maxlen:
                    break
                recent.append(line)
                is_progress = self._survey.signal(number) == Signal.PROGRESS
                if not is_progress and not self._digest.add(Pick(number, width_bytes), stop_bytes):
                    break

    def shown(self, noun: str = "error") -> Shown:
        warnings = self._survey.count(Signal.WARNING)
        parts = [self._errors.summary(noun), counted(warnings, "warning line") if warnings else ""]
        return Shown("; ".join(filter(None, parts)), self._digest.render())

    def _add(self, numbers: Iterable[int], fraction: float) -> None:
        self._digest.add_each((Pick(number, self._width_bytes) for number in numbers), fraction)

    def _plain(self, numbers: Iterable[int]) -> Iterator[int]:
        """Findings are chosen as such; taken as neighbours or rare lines, their repeats would return."""
        for number in numbers:
            is_free = number in self._lines.numbers and number not in self.in_findings and number not in self._whole
            is_plain = is_free and self._survey.signal(number) in (Signal.HEADING, Signal.MENTION, Signal.ROUTINE)
            if is_plain and _HAS_CONTENT.search(self._lines.bare(number)):
                yield number

    def _show_verdicts(self, fraction: float) -> None:
        """Every tally if they fit. Otherwise those of failures and the last of each kind, with the kind's sum."""
        numbers = deque(self._survey.numbers(Signal.VERDICT), maxlen=_MAX_VERDICTS)
        up_to_bytes = self._digest.share(fraction)
        if self._digest.add_all((Pick(number, self._width_bytes) for number in numbers), up_to_bytes):
            return
        by_kind: dict[tuple[object, ...], list[int]] = {}
        for number in reversed(numbers):
            line = self._lines.bare(number)
            # A grand total has the same nouns as its parts, but other words.
            kind = (len(line.split()), *_tallies(line))
            by_kind.setdefault(kind, []).append(number)
        lasts = [Pick(alike[0], self._width_bytes, self._sum(alike)) for alike in islice(by_kind.values(), 20)]
        bad = (number for number in reversed(numbers) if _BAD_TALLY.search(self._lines.bare(number)))
        self._digest.add_each([*lasts[:2], *(Pick(n, self._width_bytes) for n in islice(bad, 5)), *lasts[2:]], fraction)

    def _sum(self, alike: list[int]) -> str:
        """For the last of some tallies, given last first. None is given if that one is already the others' total."""
        total: Counter[str] = Counter()
        for number in alike:
            total.update(_tallies(self._lines.bare(number)))
        last = _tallies(self._lines.bare(alike[0]))
        if len(alike) == 1 or any(count and total[noun] == 2 * count for noun, count in last.items()):
            return ""
        sums = ", ".join(f"{count:,} {noun}" for noun, count in total.items())
        return f"  [the last of {len(alike):,} such lines{f', which add up to {sums}' if sums else ''}]"

    def _rare_families(self) -> list[int]:
        counts = self._survey.family_counts
        rare = (family for family, count in counts.items() if family and count <= _MAX_RARE_COUNT)
        return sorted(rare, key=self._rarity)

    def _rarity(self, family: int) -> tuple[int, bool, int]:
        first = self._survey.firsts[family]
        return self._survey.family_counts[family], self._survey.signal(first) != Signal.MENTION, -first

    def _show_kinds(self, families: Iterable[int], fraction: float) -> None:
        def picks() -> Iterator[Pick]:
            for family in families:
                count = self._survey.family_counts[family]
                for number in self._plain([self._survey.firsts[family]]):
                    # An indented line that recurs is part of a record, and means nothing without the record's head.
                    if count <= _MAX_RARE_COUNT or not indent(self._lines.bare(number)) or number < 50:
                        yield Pick(number, self._width_bytes, f"  [×{count:,} similar]" if count > 1 else "")

        self._digest.add_each(picks(), fraction)


def digest(
    lines: Lines, room_bytes: int, survey: Survey | None = None, *, is_list: bool = False, noun: str = "error"
) -> Shown:
    log = Log(lines, survey or Survey(lines), room_bytes)
    if not log.show_whole(lines.numbers):
        log.show_what_matters()
        log.use_the_room(is_list=is_list)
    return log.shown(noun)


def _tallies(line: str) -> dict[str, int]:
    found = _TALLY.findall(line[:_LINE_BYTES])
    return {(noun or label).lower(): int(before or after) for before, noun, label, after in found}
