"""All the findings of a log, with each failed test once however often it is named."""

import re
from collections import Counter, defaultdict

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
    _find_earlier_output(lines, [finding for finding in found if finding.name and not finding.message])
    return _without_echoes(found)


def _without_echoes(found: list[Finding]) -> list[Finding]:
    """Runners name a failed test as it runs, in its report and in a summary. Only the report has a message."""
    reports: dict[str, list[set[str]]] = defaultdict(list)  # the words of their names, by the last one
    for finding in found:
        if finding.message and (words := _WORD.findall(finding.name)):
            reports[words[-1]].append(set(words))
    files = {finding.place.partition(":")[0] for finding in found if finding.name and finding.place}

    def is_echo(finding: Finding) -> bool:
        """An echo may add the test's file to its name, or leave off its suite, or name the file alone."""
        words = set(_WORD.findall(finding.name))
        candidates = (name for word in words for name in reports.get(word, [])[:_MAX_COMPARED])
        return finding.name in files or any(name <= words or words <= name for name in candidates)

    return [finding for finding in found if finding.message or not is_echo(finding)]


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
