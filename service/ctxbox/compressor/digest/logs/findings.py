"""All the findings of a log, with each failed test once however often it is named."""

import re
from collections import Counter, defaultdict
from itertools import product

from ctxbox.compressor.digest.lines import Lines, indent
from ctxbox.compressor.digest.logs.reader import MAX_BODY_LINES, Finding, FindingReader
from ctxbox.compressor.digest.places import PLACE, place_in
from ctxbox.compressor.digest.signals import ERRORS, Signal
from ctxbox.compressor.digest.templates import Template, Templates

_MAX_OF_A_TEMPLATE = 500
_MAX_FINDINGS = 3_000  # after these, only the first of each new template is read
_MAX_COMPARED = 50
_WORD = re.compile(r"\w+")


def read_findings(lines: Lines, templates: Templates) -> list[Finding]:
    """The errors and warnings, in order. Beyond the limits, a line is only counted with the last of its template."""
    reader = FindingReader(lines, templates)
    found: list[Finding] = []
    seen: Counter[Template] = Counter()
    latest: dict[Template, Finding] = {}
    for number in templates.numbers(*ERRORS, Signal.WARNING):
        if found and number <= found[-1].last:
            continue
        template = templates.of(number)
        seen[template] += 1
        if template in latest and (seen[template] > _MAX_OF_A_TEMPLATE or len(found) >= _MAX_FINDINGS):
            latest[template].unread += 1
        else:
            latest[template] = reader.read(number, after=found[-1].last if found else lines.first - 1)
            found.append(latest[template])
    found = _without_echoes(found)
    _find_earlier_output(lines, [finding for finding in found if finding.name and not finding.message])
    return found


def _without_echoes(found: list[Finding]) -> list[Finding]:
    """Runners name a failed test as it runs, in its report and in a summary. Each report absorbs one of each."""
    # By a word of the name, and by whether the echo comes first: the reports that have yet to absorb one.
    waiting: dict[tuple[str, bool], list[Finding]] = defaultdict(list)
    for finding in found:
        if finding.name and finding.message:
            for word in _key_words(finding.name):
                waiting[word, True].append(finding)
                waiting[word, False].append(finding)

    def absorb(echo: Finding, file: str) -> bool:
        for word, is_early in product(sorted(set(_WORD.findall(echo.name))), (True, False)):
            for report in waiting.get((word, is_early), [])[:_MAX_COMPARED]:
                if is_early == (echo.number < report.number) and file in report.place and _is_named(report, echo):
                    for key_word in _key_words(report.name):
                        waiting[key_word, is_early].remove(report)
                    return True
        return False

    # Tests in two files may share a name, so a report in the same file has the first claim. A fixture's lies elsewhere.
    kept = [finding for finding in found if finding.message or not absorb(finding, _test_file(finding.name))]
    kept = [finding for finding in kept if finding.message or not absorb(finding, "")]
    # A file is said to fail as well as its tests.
    files = {finding.place.partition(":")[0] for finding in kept if finding.name and finding.place}
    return [finding for finding in kept if finding.place or finding.name not in files]


def _key_words(name: str) -> set[str]:
    """Every echo of a name has one of these."""
    words = _WORD.findall(name)
    return {max(words, key=len), words[-1]} if words else set()


def _is_named(report: Finding, echo: Finding) -> bool:
    """An echo may add to the name, as with its file, or leave off the suite that it starts with."""
    has_every_word = set(_WORD.findall(report.name)) <= set(_WORD.findall(echo.name))
    return has_every_word or report.name.endswith(f" {echo.name}")


def _test_file(name: str) -> str:
    return name.partition(".py::")[0].rpartition("/")[2] if ".py::" in name else ""


def _find_earlier_output(lines: Lines, failures: list[Finding]) -> None:
    """Some runners print what a test said under a line that ends in its name, and only later that it failed."""
    by_name = {finding.name: finding for finding in failures if " " not in finding.name}
    if not by_name:
        return
    said: dict[int, list[int]] = defaultdict(list)
    current = None
    for number, text in lines.numbered(bare=True):
        named = by_name.get(text.rpartition(" ")[2].strip("[]")) or by_name.get(text.partition(": ")[0].strip())
        if not indent(text):
            current = named
        elif (owner := named or current) and number < owner.number:
            said[owner.number].append(number)
    for finding in by_name.values():
        output = said[finding.number][-MAX_BODY_LINES:]
        placed = [number for number in output if PLACE.search(lines.bare(number), 0, 300)]
        if placed:
            last = [number for number in output if number >= placed[-1]][:4]
            finding.place = place_in(lines.bare(placed[-1]))
            finding.message = " ".join(PLACE.sub("", " ".join(map(lines.bare, last)), count=1).lstrip(" :").split())
            finding.key_lines = [*last, finding.number]
            finding.details = [number for number in reversed(output) if number not in last]
