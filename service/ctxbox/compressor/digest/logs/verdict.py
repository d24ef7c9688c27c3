"""How a run ended, in the lines that it printed itself."""

import re
from collections import Counter, defaultdict, deque

from ctxbox.base import tallies
from ctxbox.compressor.digest.lines import Lines
from ctxbox.compressor.digest.logs.reader import Finding
from ctxbox.compressor.digest.signals import SUCCESS, TIMESTAMP, Signal
from ctxbox.compressor.digest.templates import Template, Templates

_LAST_LINES = 3
_MAX_VERDICTS = 5
_MAX_READ = 20_000
_MAX_LINES_AFTER = 12  # that follow the verdict of a green run
_BAD = re.compile(r"fail|error|problem")
_COVERAGE = re.compile(r"TOTAL\s|All files\s")
_PASSED = re.compile(r"^(?:ok\s|OK\b|PASS$)")


class Verdict:
    def __init__(self, lines: Lines, templates: Templates) -> None:
        self._lines = lines
        self._templates = templates
        self._numbers = list(deque(templates.numbers(Signal.VERDICT), _MAX_READ))
        self._counts = {number: tallies.counts(lines.bare(number)) for number in self._numbers}

    def lines(self) -> list[int]:
        """The last line of the text, its tallies, and the lines before the last, the most important first."""
        filled = (n for n in reversed(self._lines.numbers[-100:]) if any(map(str.isalnum, self._lines.bare(n))))
        ending = [number for number, _ in zip(filled, range(_LAST_LINES), strict=False)]
        is_told = not set(ending[:2]).isdisjoint(self._counts)
        ending[1:] = [n for n in ending[1:] if self._templates.of(n).count <= _LAST_LINES and not is_told]
        failed = [number for number in self._numbers if self._has_failed(number) and self._lines.bare(number) != "FAIL"]
        failed = list({self._lines.bare(number): number for number in failed}.values())
        last_of_each = list({self._templates.of(number): number for number in self._numbers}.values())
        verdicts = sorted(last_of_each)[: -_MAX_VERDICTS - 1 : -1]
        return list(
            dict.fromkeys([*verdicts[:1], *ending[:1], *failed[: -2 * _MAX_VERDICTS - 1 : -1], *verdicts, *ending])
        )

    def total(self) -> str:
        """The sum of a tally that is printed more than once, as it is for each package of a project."""
        by_template: dict[Template, list[int]] = defaultdict(list)
        for number in self._numbers:
            by_template[self._templates.of(number)] += [number] if len(self._counts[number]) > 1 else []
        numbers = max(by_template.values(), key=len, default=[])
        # A tally that only ever grows is a running total, which is not to be added up.
        sizes = [sum(count for count, _ in self._counts[number]) for number in numbers]
        is_running = len(sizes) > _MAX_VERDICTS and sizes == sorted(sizes) and sizes[0] < sizes[-1]
        if len(numbers) < 2 or len(self._numbers) == _MAX_READ or is_running:
            return ""
        totals: Counter[str] = Counter()
        for number in numbers:
            totals.update({word: count for count, word in self._counts[number]})
        said = ", ".join(f"{count:,} {word}" for word, count in totals.items())
        return f"[{len(numbers):,} tallies like line {numbers[-1]} add up to {said}]"

    def is_green(self, findings: list[Finding]) -> bool:
        """Whether this is a test run that passed, and little else. Passing tests may log errors that they provoke."""
        good = [number for number in self._numbers if self._has_passed(number)]
        if not good or any(map(self._has_failed, self._numbers)) or self._lines.last - good[-1] > _MAX_LINES_AFTER:
            return False
        if not all(self._is_harmless(finding, good[-1]) for finding in findings):
            return False
        passes = self._templates.count(Signal.PROGRESS, Signal.VERDICT)
        if passes > self._templates.count(Signal.ROUTINE, Signal.WARNING, Signal.UNSORTED):
            return True
        # The tests were noisy. Errors, a compiler's warnings or a coverage report may be what the run was for.
        has_tests = any(self._counts[number] for number in good)
        has_report = any(_COVERAGE.match(template.texts[0]) for template in self._templates.all)
        return has_tests and not has_report and all(f.signal == Signal.WARNING and not f.place for f in findings)

    def _is_harmless(self, finding: Finding, verdict: int) -> bool:
        is_logged = not finding.place or TIMESTAMP.search(self._lines[finding.number]) is not None
        is_provoked = finding.signal == Signal.ERROR and finding.number < verdict and is_logged
        return is_provoked or finding.signal == Signal.WARNING

    def _has_failed(self, number: int) -> bool:
        counts = self._counts[number]
        return any(count and _BAD.match(word) for count, word in counts) or self._lines.bare(number).startswith("FAIL")

    def _has_passed(self, number: int) -> bool:
        text = self._lines.bare(number)
        has_passes = any(word.startswith(("pass", "test", "example")) for _, word in self._counts[number])
        return has_passes or bool(SUCCESS.search(text) or _PASSED.match(text))
