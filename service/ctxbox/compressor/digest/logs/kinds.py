"""Groups findings whose messages have one template or one rule, and words what sets each apart from the first."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import groupby

from ctxbox.base.text import shorten, size
from ctxbox.compressor.digest.factoring import braced, leading
from ctxbox.compressor.digest.lines import cut
from ctxbox.compressor.digest.logs.reader import Finding
from ctxbox.compressor.digest.signals import Signal
from ctxbox.compressor.digest.slots import FEW_VALUES, Slot
from ctxbox.compressor.digest.templates import alike

_MESSAGE_WIDTHS = (240, 100, 50)
_RULE_CODE = re.compile(r"(?:\w++ ?:? )?([A-Z]{1,8}\d{3,5})\b")
_MAX_LISTED = 130  # errors, besides failed tests
_FRAME_BYTES = 60  # for the words around a list
_PLAIN_LIST_BYTES = 600


@dataclass
class Kind:
    findings: list[Finding]
    is_listed: bool = False  # each of its findings is worth naming; otherwise they are counted

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def is_warning(self) -> bool:
        return self.first.signal == Signal.WARNING

    @property
    def total(self) -> int:
        return sum(1 + finding.unread for finding in self.findings)

    def short_row(self) -> str:
        """The first finding in few words."""
        first = self.first
        place = cut(first.place, _MESSAGE_WIDTHS[1])
        return " ".join(filter(None, [f"{first.number}:", place, first.name, shorten(first.message, _FRAME_BYTES)]))

    def others(self, room_bytes: int) -> tuple[str, bool]:
        """A row that accounts for all but the first, and whether it names each of them. Rare messages come first."""
        messages = Counter(finding.message for finding in self.findings)
        others = sorted(self.findings[1:], key=lambda finding: messages[finding.message])
        is_all_read = self.total == len(self.findings)
        relation = "with this message" if len(messages) == 1 and self.first.message and is_all_read else "like it"
        opening = f"[{self.total - 1:,} more {relation}"
        room_bytes -= _FRAME_BYTES
        for width_bytes in _MESSAGE_WIDTHS:
            labels = Counter(self._label(finding, width_bytes) for finding in others)
            if set(labels) <= {"", self._label(self.first, width_bytes)} and len(messages) == 1:
                return f"{opening}]", is_all_read
            items = [f"{label or 'the same'}{f' ×{count}' * (count > 1)}" for label, count in labels.items()]
            listed = "; ".join(items)
            if size(listed) > _PLAIN_LIST_BYTES:
                # One that differs in more than its place stays apart, where it is easily seen.
                runs = groupby(items, key=lambda item: " " in item)
                listed = "; ".join(row for is_apart, run in runs for row in (run if is_apart else braced(list(run))))
            if size(listed) <= room_bytes:
                return f"{opening}: {listed}{'' if is_all_read else '; …'}]", is_all_read
        opening += self._spread(others, room_bytes) if is_all_read else ""
        is_told = len(messages) == 1 and ", in " in opening
        some = (
            [] if is_told else leading([f"{item};" for item in items], room_bytes + _FRAME_BYTES // 2 - size(opening))
        )
        return f"{opening}: {' '.join(some)} …]" if some else f"{opening}]", False

    def _spread(self, others: list[Finding], room_bytes: int) -> str:
        """How the others divide: by the words that differ if those are few, or else by file. Empty if neither fits."""
        variants = Slot(" ".join(self._differing(finding)) or "the same" for finding in others)
        if 1 < len(variants.counts) <= min(FEW_VALUES, len(others) // 2):
            return f" ({variants.describe(max(room_bytes // 2, _FRAME_BYTES))})"
        files = Counter(re.sub(r":\d.*", "", finding.place) for finding in others)
        by_file = "; ".join(braced([f"{file} ×{count}" for file, count in files.items()]))
        return f", in {by_file}" if "" not in files and size(by_file) < room_bytes else ""

    def _differing(self, finding: Finding) -> list[str]:
        words = finding.message.split()
        first_words = self.first.message.split()
        if len(words) != len(first_words):
            return words
        return [word.rstrip(",;") for word, other in zip(words, first_words, strict=True) if word != other]

    def _label(self, finding: Finding, width_bytes: int) -> str:
        """A finding's place and name, and the words that differ. A test or a bare error has its whole message."""
        words = " ".join(self._differing(finding))
        is_bare = not finding.place and len(finding.message) <= _MESSAGE_WIDTHS[1]
        if words and (finding.name or is_bare) and width_bytes > _MESSAGE_WIDTHS[-1]:
            words = finding.message
        return " ".join(filter(None, [finding.place, finding.name, shorten(words, width_bytes)]))


def kinds_of(findings: list[Finding]) -> list[Kind]:
    """The kinds, the gravest first. The first error is often the cause and the last the outcome, so those two lead."""
    grouped: dict[tuple[bool, int | str], Kind] = {}
    for finding, template in zip(findings, alike([finding.message for finding in findings]), strict=True):
        code = _RULE_CODE.match(finding.message) if finding.place and not finding.name else None
        key = (finding.signal == Signal.WARNING, code[1] if code else template)
        grouped.setdefault(key, Kind([])).findings.append(finding)
    errors = [kind for kind in grouped.values() if not kind.is_warning]
    warnings = [kind for kind in grouped.values() if kind.is_warning]
    listed = 0
    for kind in sorted(errors, key=lambda kind: kind.total):
        listed += 0 if kind.first.name else kind.total
        kind.is_listed = bool(kind.first.name) or listed <= _MAX_LISTED
    by_count = sorted(errors[1:-1], key=lambda kind: -kind.total)
    return sorted(errors[:1] + errors[1:][-1:] + by_count, key=_rank) + sorted(warnings, key=lambda kind: -kind.total)


def _rank(kind: Kind) -> int:
    """The run's own failures come before lines that merely hold an error word."""
    first = kind.first
    if first.signal == Signal.FATAL or (first.signal == Signal.FAILURE and first.message):
        return 0
    return 1 if first.signal == Signal.FAILURE or first.place else 2
