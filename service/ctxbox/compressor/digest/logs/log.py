"""The digest of a log, and of any text that has no other structure.

It goes breadth first: the verdict, one of each kind of failure, the unusual lines, and only then details.
"""

import re
from collections import Counter
from collections.abc import Iterable
from enum import IntEnum
from itertools import islice, zip_longest
from math import sqrt

from ctxbox.base.text import counted, size
from ctxbox.compressor.digest.lines import Lines, indent
from ctxbox.compressor.digest.logs.findings import read_findings
from ctxbox.compressor.digest.logs.kinds import Kind, kinds_of
from ctxbox.compressor.digest.logs.verdict import Verdict
from ctxbox.compressor.digest.page import ENOUGH_BYTES, Page, Position, Shown, fair_shares
from ctxbox.compressor.digest.signals import TIMESTAMP, Signal
from ctxbox.compressor.digest.templates import Template, Templates

_GREEN_BYTES = 440  # with the first line and the handle, a green run takes at most 600
_NOTES_BYTES = 130  # kept for saying what was left out
_LINE_WIDTHS = (600, 320, 200, 140)
_OTHER_LINE_BYTES = 180
_FEW_TEMPLATES = 50
_MAX_KINDS = 200  # that are tried: more than a digest can hold
_SHORT_LIST_BYTES = 240
_COUNT_BYTES = 30  # of a row that only counts the others of a kind
_MAX_RARE_COUNT = 2
_MAX_UNUSUAL_LINES = 8
_MAX_CONTEXT_LINES = 12
_MAX_BESIDE_LINES = 60_000
_WORD = re.compile(r"\b[^\W\d_]{3,}+\b")
_END = 10**9  # the position of a row that closes its part


class _Section(IntEnum):
    END = 0
    ERRORS = 1
    WARNINGS = 2
    UNUSUAL = 3
    OTHER = 4


_TITLES = {
    _Section.END: "[how it ends]",
    _Section.ERRORS: "[errors]",
    _Section.WARNINGS: "[warnings]",
    _Section.UNUSUAL: "[lines with a rare or extreme value]",
    _Section.OTHER: "[other lines; ‹…› is what varies]",
}


def digest(
    lines: Lines, room_bytes: int, templates: Templates | None = None, *, thorough: bool = False, previewed: int = 0
) -> Shown:
    """If `thorough`, it goes on until every kind of line is shown or the room is full.

    `previewed` is the last line that the reader would have seen without a digest. Those lines come before other ones.
    """
    return _Log(lines, templates or Templates(lines), room_bytes, thorough=thorough).word(previewed)


def beside(part: Lines, room_bytes: int) -> str:
    """The output around a diff or around records: whole if it is short, or else digested as a log."""
    rows = [f"{number}: {text}\n" for number, text in islice(part.numbered(), _MAX_BESIDE_LINES) if text.strip()]
    if len(part.numbers) <= _MAX_BESIDE_LINES and size("".join(rows)) <= room_bytes // 2:
        return "".join(rows)
    return digest(part, room_bytes).body


def context_of(lines: Lines, number: int) -> list[int]:
    """The line that another belongs to: the nearest above that is indented less, or else the first of a paragraph."""
    depth = indent(lines.bare(number))
    for above in range(number - 1, max(number - _MAX_CONTEXT_LINES, lines.first), -1):
        text = lines.bare(above)
        if not text.strip():
            break
        if (indent(text) < depth and not text.endswith("{")) or not lines.bare(above - 1).strip():
            return [above]
    return []


class _Log:
    def __init__(self, lines: Lines, templates: Templates, room_bytes: int, *, thorough: bool) -> None:
        self._lines = lines
        self._templates = templates
        self._thorough = thorough
        self._verdict = Verdict(lines, templates)
        findings = read_findings(lines, templates)
        self._kinds = kinds_of(findings)
        self._is_green = self._verdict.is_green(findings)
        if self._is_green and not thorough:
            room_bytes = min(room_bytes, _GREEN_BYTES + _NOTES_BYTES // 2)
        self._page = Page(room_bytes - _NOTES_BYTES)
        self._shown_lines: set[int] = set()
        self._shown_kinds: dict[int, Kind] = {}
        self._counted_kinds: set[int] = set()
        self._shown_templates: set[Template] = set()
        self._is_complete = not templates.count(Signal.UNSORTED)
        within = (number for found in findings for number in range(found.number, found.last + 1))
        self._in_findings = {*within, *(number for found in findings for number in found.key_lines)}
        self._in_findings.update(number for found in findings if found.place for number in found.details)
        self._others = [
            template
            for template in templates.all
            if Signal.HEADING <= template.signal != Signal.PROGRESS
            and not self._in_findings.issuperset(template.numbers[:100])
            and any(map(str.isalnum, lines.without_gutter(template.texts[0])))
        ]

    def word(self, previewed: int) -> Shown:
        self._show_verdict()
        self._show_each_kind(self._share(0.95 if self._is_green else 0.75))
        if not self._is_green or self._thorough:
            others = self._by_interest()
            opening = [template for template in self._others if template.numbers[0] <= previewed]
            others = list(dict.fromkeys([*opening, *others]))
            self._show_other_lines(others[:4], self._page.used_bytes + 3 * _OTHER_LINE_BYTES)
            self._show_unusual_values(self._page.used_bytes + 4 * _OTHER_LINE_BYTES)
            self._list_the_others_of_each_kind()
            self._show_details()
            self._show_other_lines(others, self._room_for_other_lines(others))
        notes = self._notes()
        return Shown("", self._page.text() + notes, self._is_complete)

    def _room_for_other_lines(self, others: list[Template]) -> int:
        """None after failed tests. Much where the other lines speak of trouble, or are few enough to show them all."""
        if self._thorough:
            return self._page.room_bytes
        if any(kind.first.name and kind.first.message for kind in self._kinds):
            return self._page.used_bytes
        mentions = sum(template.signal is Signal.MENTION for template in others)
        recurring = sum(template.count > 1 for template in others)
        is_nearly_all = not self._kinds and len(others) <= _FEW_TEMPLATES and 3 * recurring > len(others)
        wanted_bytes = _OTHER_LINE_BYTES * (len(others) if is_nearly_all else mentions)
        return max(ENOUGH_BYTES, min(self._page.used_bytes + max(wanted_bytes, 500), self._share(0.8)))

    def _share(self, fraction: float) -> int:
        return int(self._page.room_bytes * fraction)

    def _rows(self, section: _Section, part: int, numbers: Iterable[int], width_bytes: int) -> dict[Position, str]:
        """Lines with their numbers. Of several, only the first keeps the time or label that they all start with."""
        width_bytes = min(width_bytes, max(self._share(0.3), _LINE_WIDTHS[-1]))
        rows: dict[Position, str] = {(section,): _TITLES[section]}
        for index, number in enumerate(numbers):
            rows[section, part, number] = f"{number}: {self._lines.excerpt(number, width_bytes, bare=index > 0)}"
        return rows

    def _add(self, rows: dict[Position, str], up_to_bytes: int) -> bool:
        is_added = self._page.add(rows, up_to_bytes)
        if is_added:
            self._shown_lines.update(position[2] for position in rows if len(position) == 3)
        return is_added

    def _show_verdict(self) -> None:
        up_to_bytes = self._share(0.7 if self._is_green else 0.25)
        shown_later = {number for kind in self._kinds[:3] for number in kind.first.key_lines}
        for index, number in enumerate(number for number in self._verdict.lines() if number not in shown_later):
            rows = self._rows(_Section.END, 0, [number], _LINE_WIDTHS[1])
            if not index and (total := self._verdict.total()):
                rows[_Section.END, _END] = total
            # A green run keeps only its tallies and its last line, which come first.
            if not self._is_green or index <= 1 or self._templates.signal(number) is Signal.VERDICT:
                self._add(rows, up_to_bytes if index else self._page.room_bytes)

    def _kind_rows(self, kind: Kind, width_bytes: int) -> dict[Position, str]:
        """The first finding of a kind; or its template, if it is a log's line that keeps coming."""
        section = _section_of(kind)
        if template := self._recurring_line(kind):
            return {(section,): _TITLES[section], (section, kind.first.number): template.describe(width_bytes)}
        return self._rows(section, kind.first.number, kind.first.key_lines, width_bytes)

    def _recurring_line(self, kind: Kind) -> Template | None:
        template = self._templates.of(kind.first.number)
        if kind.total <= _MAX_RARE_COUNT or kind.total != template.count:
            return None
        wordings = {"".join(filter(str.isalpha, finding.message)) for finding in kind.findings}
        if kind.is_listed and 2 * len(wordings) > kind.total and not TIMESTAMP.search(template.texts[0]):
            return None  # each names something else, such as a missing package
        is_one_line = all(
            found.key_lines == [found.number] and not (found.name or found.place) for found in kind.findings
        )
        return (
            template if is_one_line and all(self._templates.of(f.number) is template for f in kind.findings) else None
        )

    def _show_each_kind(self, up_to_bytes: int) -> None:
        """Lines are cut as little as lets every kind be shown. If that fails, the later errors get a short row."""
        kinds = self._kinds[:_MAX_KINDS]
        for width_bytes in _LINE_WIDTHS:
            each = [self._kind_rows(kind, width_bytes) for kind in kinds]
            wanted = [sum(size(row) + 1 for position, row in rows.items() if len(position) > 1) for rows in each]
            enough_bytes = min(up_to_bytes, ENOUGH_BYTES) if width_bytes > _LINE_WIDTHS[2] else up_to_bytes
            if sum(wanted) <= enough_bytes - self._page.used_bytes:
                break
        short = [kind.short_row() if kind.first.name or kind.first.place else "" for kind in kinds]
        counts_bytes = min(_COUNT_BYTES * sum(kind.total > 1 for kind in kinds), self._share(0.2))
        for index, (kind, rows) in enumerate(zip(kinds, each, strict=True)):
            later_bytes = sum(map(size, short[index + 1 :]))
            is_full = self._add(rows, up_to_bytes - later_bytes if index else self._page.room_bytes)
            section = _section_of(kind)
            brief: dict[Position, str] = {(section,): _TITLES[section], (section, kind.first.number): short[index]}
            if is_full or (short[index] and self._add(brief, self._page.room_bytes - counts_bytes)):
                self._shown_kinds[kind.first.number] = kind
            self._is_complete &= is_full

    def _list_the_others_of_each_kind(self) -> None:
        kinds = [kind for kind in self._shown_kinds.values() if kind.total > 1 and not self._recurring_line(kind)]
        room_bytes = self._page.room_bytes - self._page.used_bytes
        is_brief = self._page.used_bytes + _SHORT_LIST_BYTES * len(kinds) > ENOUGH_BYTES and not self._thorough
        short_bytes = _SHORT_LIST_BYTES // 3 if is_brief else _SHORT_LIST_BYTES
        wanted = [size(kind.others(room_bytes if kind.is_listed else short_bytes)[0]) + 61 for kind in kinds]
        for kind, share_bytes in zip(kinds, fair_shares(wanted, room_bytes), strict=True):
            row, is_whole = kind.others(share_bytes)
            section = _section_of(kind)
            is_added = self._page.add({(section, kind.first.number, _END, 0): row}, self._page.room_bytes)
            if is_added:
                self._counted_kinds.add(kind.first.number)
            self._is_complete &= is_added and (is_whole or not kind.is_listed)

    def _show_details(self) -> None:
        """The other lines of each kind's first finding, one of each in turn. Warnings get only a few."""
        up_to_bytes = max(ENOUGH_BYTES - 500, self._page.used_bytes + 300)
        for turn in range(max((len(kind.first.details) for kind in self._shown_kinds.values()), default=0)):
            for first, kind in self._shown_kinds.items():
                if turn < len(kind.first.details[:2] if kind.is_warning else kind.first.details):
                    number = kind.first.details[turn]
                    section = _section_of(kind)
                    row = f"{number}: {self._lines.excerpt(number, _OTHER_LINE_BYTES, bare=True)}"
                    if number not in self._shown_lines and first in self._shown_lines:
                        self._add({(section, first, number): row}, up_to_bytes)

    def _show_unusual_values(self, up_to_bytes: int) -> None:
        recurring = filter(None, map(self._recurring_line, self._shown_kinds.values()))
        for number in self._templates.unusual_lines([*self._others, *recurring], _MAX_UNUSUAL_LINES):
            if number not in self._shown_lines:
                numbers = [*context_of(self._lines, number), number]
                rows = self._rows(_Section.UNUSUAL, 0, numbers, _LINE_WIDTHS[1])
                self._is_complete &= self._add(rows, self._page.room_bytes if self._thorough else up_to_bytes)

    def _by_interest(self) -> list[Template]:
        """The templates of the other lines. Those that speak of trouble, the oddest and the commonest take turns."""
        words = {template: set(_WORD.findall(template.texts[0])) for template in self._others}
        uses = Counter(word for template in self._others for word in words[template])

        def oddness(template: Template) -> float:
            """High for a line with words of its own that stands among routine ones."""
            neighbours = [self._templates.of(template.numbers[0] + step) for step in (-2, -1, 1, 2)]
            routine = sum(other.count > 4 * template.count for other in neighbours if other.signal != Signal.BLANK)
            own_words = sum(uses[word] == 1 for word in words[template])
            return (min(own_words, 3) + routine) / sqrt(template.count)

        odd = sorted(self._others, key=oddness, reverse=True)
        common = sorted(self._others, key=lambda template: -template.count)
        common = [template for template in common if template.count > _MAX_RARE_COUNT]
        odd_trouble, common_trouble = ([t for t in order if t.signal is Signal.MENTION] for order in (odd, common))
        titles = [template for template in self._others if self._is_title(template.numbers[0])]
        turns = zip_longest(common_trouble, odd, odd_trouble, common, titles)
        return list(dict.fromkeys(template for turn in turns for template in turn if template))

    def _is_title(self, number: int) -> bool:
        """Whether a line stands at the margin, after a gap."""
        is_after_gap = number > self._lines.first and not self._lines.bare(number - 1).strip()
        return is_after_gap and not indent(self._lines.bare(number))

    def _show_other_lines(self, templates: list[Template], up_to_bytes: int) -> None:
        width_bytes = _OTHER_LINE_BYTES
        if 0 < len(self._others) <= 10:
            width_bytes = min(max(self._page.room_bytes // len(self._others), width_bytes), _LINE_WIDTHS[0])
        for template in templates[:_MAX_KINDS]:
            unseen = [number for number in template.numbers[:3] if number not in self._shown_lines]
            if template in self._shown_templates or not unseen:
                continue
            rows = self._rows(_Section.OTHER, 0, unseen if template.count == 1 else [], width_bytes)
            if template.count > 1:
                rows[_Section.OTHER, 0, template.numbers[0], 0] = template.describe(min(width_bytes, self._share(0.3)))
            if self._add(rows, up_to_bytes):
                self._shown_templates.add(template)

    def _notes(self) -> str:
        """Say what has no row at all."""
        unshown = [kind for kind in self._kinds if kind.first.number not in self._shown_kinds]
        warnings = sum(kind.is_warning for kind in unshown)
        unshown_others = [template for template in self._others if template not in self._shown_templates]
        other_lines = any(not self._shown_lines.issuperset(template.numbers) for template in unshown_others)
        self._is_complete &= not unshown and not other_lines
        shown_passes = sum(self._templates.signal(number) is Signal.PROGRESS for number in self._shown_lines)
        uncounted = [kind for first, kind in self._shown_kinds.items() if first not in self._counted_kinds]
        parts = {
            "repeat": sum(kind.total - 1 for kind in uncounted if not self._recurring_line(kind)),
            "error kind": len(unshown) - warnings,
            "warning kind": warnings,
            "pass or progress line": self._templates.count(Signal.PROGRESS) - shown_passes,
        }
        said = [counted(count, noun) for noun, count in parts.items() if count]
        if other_lines or self._templates.count(Signal.UNSORTED):
            said.append("other lines")
        return f"[not shown: {', '.join(said)}]\n" if said else ""


def _section_of(kind: Kind) -> _Section:
    return _Section.WARNINGS if kind.is_warning else _Section.ERRORS
