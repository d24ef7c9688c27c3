"""Puts findings in a digest: each message once, with every name and place that it has."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest

from ctxbox.base.text import shorten, size
from ctxbox.compressor.digest.factoring import braced, joined, leading
from ctxbox.compressor.digest.finding import Finding
from ctxbox.compressor.digest.findings import Findings
from ctxbox.compressor.digest.output_rules import Signal
from ctxbox.compressor.digest.selection import Digest, Pick
from ctxbox.compressor.digest.survey import families_of, kinds

_QUOTED = re.compile(r"(?<!\w)[‘'`\"][^\n‘’'`\"]{1,80}[’'`\"]")
_KEY_BYTES = 400
_NARROW_BYTES = 280
_PLAIN_LABELS_BYTES = 900
_MAX_APART = 30  # of one kind; more are always listed together
_ROW_MESSAGE_WIDTHS = (200, 100, 50, 0)
_MAX_LISTED = 500
_MAX_ATTEMPTS = 200  # kinds that are tried: more than a digest can hold

Identity = tuple[str, str, str]
Group = list[Finding]  # distinct findings whose messages are alike, in order


class Report:
    def __init__(self, findings: Findings, digest: Digest) -> None:
        self._digest = digest
        self._width_bytes = min(_KEY_BYTES, digest.room_bytes // 4)
        self._repeats = Counter(map(_identity, findings.found))
        self._listed: set[Identity] = set()
        self._named: set[Identity] = set()  # listed, but not with the whole message
        self._findings = findings
        distinct: dict[Identity, Finding] = {}
        for finding in findings.found:
            distinct.setdefault(_identity(finding), finding)
        self._distinct = list(distinct.values())
        in_order = _alike(self._distinct)
        # The first is often the cause and the last the outcome, so those two lead their rank.
        self._groups = sorted(in_order[:1] + in_order[1:][-1:] + in_order[1:-1], key=_rank)

    def show_each_kind(self, fraction: float) -> None:
        """The first finding of each kind. If they do not all fit, most of the room is left for `list_the_unshown`."""
        up_to_bytes = self._digest.share(fraction)
        if self._digest.add_all((pick for group in self._groups for pick in self._key(group[0])), up_to_bytes):
            return
        self._width_bytes = min(self._width_bytes, _NARROW_BYTES)
        up_to_bytes = self._digest.share(fraction / 3)
        for index, group in enumerate(self._groups[:_MAX_ATTEMPTS]):
            self._digest.add_all(self._key(group[0]), up_to_bytes if index else self._digest.room_bytes)

    def list_the_unshown(self, fraction: float, below: int) -> None:
        """One short row for each finding of the kinds that had no room, under a line that is shown."""
        groups = [group for group in self._groups if not self._is_inline(group[0])]
        in_turn = [finding for findings in zip_longest(*groups) for finding in findings if finding][:_MAX_LISTED]
        room_bytes = self._digest.share(fraction) - self._digest.used_bytes - 60
        for width_bytes in _ROW_MESSAGE_WIDTHS:
            rows = [_row(finding, width_bytes) for finding in in_turn]
            if size(joined(rows)) <= room_bytes:
                break
        rows = leading(rows, room_bytes)
        note = "\n".join(["", f"[{len(rows):,} more, each with its line:]", *rows])
        if rows and self._digest.add(Pick(below, _NARROW_BYTES, note), self._digest.room_bytes):
            for finding in in_turn[: len(rows)]:
                (self._listed if size(finding.message) <= width_bytes else self._named).add(_identity(finding))

    def show_the_rest(self, fraction: float) -> None:
        """Account for the other findings of each kind, as fully as the room allows."""
        up_to_bytes = self._digest.share(fraction)
        groups = []
        for group in self._groups[:_MAX_ATTEMPTS]:
            first = group[0]
            if len(group) > 1 and self._is_inline(first):
                if first.signal == Signal.WARNING and not first.place and len(group) > _MAX_APART:
                    self._show_group(group, 0)  # a log's recurring warning
                else:
                    groups.append(group)
        for layout in (self._tests_apart, self._messages_apart, self._tests_in_full, self._together):
            if self._digest.add_all((pick for group in groups for pick in layout(group)), up_to_bytes):
                self._listed.update(_identity(finding) for group in groups for finding in group)
                return
        # Small groups go first, and what they leave of their share passes to the larger.
        for index, group in enumerate(sorted(groups, key=len)):
            room_bytes = (up_to_bytes - self._digest.used_bytes) // (len(groups) - index)
            self._show_group(group, room_bytes)

    def show_details(self, fraction: float, *, of_each_kind: int, most_lines: int) -> None:
        """The other lines of the findings that are shown, one of each in turn."""
        shown = [finding for group in self._groups for finding in group[:of_each_kind] if self._is_inline(finding)]
        rounds = zip_longest(*(finding.details[:most_lines] for finding in shown))
        picks = (Pick(number, self._width_bytes, bare=True) for numbers in rounds for number in numbers if number)
        self._digest.add_each(picks, fraction)

    def widen(self, fraction: float) -> None:
        shown = filter(self._is_inline, self._distinct)
        picks = (Pick(n, 3 * _KEY_BYTES, bare=n != finding.number) for finding in shown for n in finding.key_lines)
        self._digest.add_each(picks, fraction)

    def summary(self, noun: str) -> str:
        """Says nothing where it found nothing: the rules can miss an error, and that would read as a verdict."""
        if not self._distinct:
            return ""
        total = len(self._findings.found)
        hidden = sum(not self._is_inline(f) and _identity(f) not in self._listed for f in self._distinct)
        parts = [f"{total:,} {noun}{'s' * (total != 1)}"]
        if len(self._distinct) < total:
            parts.append(f"{len(self._distinct):,} distinct")
        named = sum(not self._is_inline(f) and _identity(f) in self._named for f in self._distinct)
        if named:
            parts.append(f"{named:,} listed in part")
        if hidden > named:
            parts.append(f"{hidden - named:,} not shown")
        if self._findings.unread:
            parts.append(f"{self._findings.unread:,} more {noun} lines not examined")
        elif not hidden:
            parts.append("all shown")
        return ", ".join(parts)

    def _show_group(self, group: Group, room_bytes: int) -> None:
        up_to_bytes = self._digest.used_bytes + room_bytes
        if self._digest.add_all(self._together(group), up_to_bytes):
            self._listed.update(map(_identity, group))
            return
        first, *others = group
        files = Counter(finding.place.partition(":")[0] for finding in others)
        by_file = "; ".join(braced([f"{file} ×{count}" if count > 1 else file for file, count in files.items()]))
        where = f", in {by_file}" if "" not in files and size(by_file) < room_bytes - 60 else ""
        labels = leading([f"{_label(finding, first)};" for finding in others], room_bytes - 60 - size(where))
        rest = f": {' '.join(labels)} and {len(others) - len(labels):,}" if labels else ","
        note = self._note(first, f"\n[{len(others):,} similar{where}{rest} not shown]")
        if self._digest.add(note, self._digest.room_bytes):
            self._listed.update(map(_identity, others[: len(labels)]))

    def _tests_apart(self, group: Group) -> Iterator[Pick]:
        if group[0].name and len(group) <= _MAX_APART:
            return (pick for finding in group for pick in self._key(finding))
        return self._messages_apart(group)

    def _messages_apart(self, group: Group) -> Iterator[Pick]:
        same_messages = _split(group, lambda finding: finding.message or finding.name)
        if len(same_messages) > _MAX_APART and not group[0].name:
            same_messages = [group]
        for same in same_messages:
            yield from self._together(same)

    def _tests_in_full(self, group: Group) -> Iterator[Pick]:
        return self._together(group, in_full=bool(group[0].name))

    def _together(self, group: Group, *, in_full: bool = False) -> Iterator[Pick]:
        first, *others = group
        yield from self._key(first)
        if others:
            is_same = all(finding.message == first.message != "" for finding in others)
            labels = [_label(finding, first, in_full=in_full and not is_same) for finding in others]
            if sum(map(len, labels)) > _PLAIN_LABELS_BYTES:
                labels = braced(labels)
            relation = "more with this message" if is_same else "similar"
            yield self._note(first, f"\n[{len(others):,} {relation}: {'; '.join(labels)}]")

    def _key(self, finding: Finding) -> Iterator[Pick]:
        repeats = self._repeats[_identity(finding)]
        for number in finding.key_lines:
            is_head = number == finding.number
            note = f"  [×{repeats:,}]" if is_head and repeats > 1 else ""
            yield Pick(number, self._width_bytes, note, bare=not is_head)

    def _note(self, finding: Finding, note: str) -> Pick:
        number = finding.key_lines[-1]
        return Pick(number, self._width_bytes, note, bare=number != finding.number, note_after=finding.last)

    def _is_inline(self, finding: Finding) -> bool:
        return all(number in self._digest for number in finding.key_lines)


def _identity(finding: Finding) -> Identity:
    return finding.name, finding.place, finding.message


def _alike(findings: list[Finding]) -> list[Group]:
    wordings = [kinds(_QUOTED.sub("''", finding.message or finding.name))[0] for finding in findings]
    known = {kind: number for number, kind in enumerate(dict.fromkeys(wordings), 1)}
    families = families_of(known)
    groups: dict[int, Group] = {}
    for finding, kind in zip(findings, wordings, strict=True):
        groups.setdefault(families[known[kind]], []).append(finding)
    return list(groups.values())


def _row(finding: Finding, width_bytes: int) -> str:
    """A finding with no name or place has only its message, so some of that always stays."""
    label = " ".join(filter(None, [finding.name, finding.place]))
    message = shorten(finding.message, width_bytes if label else max(width_bytes, _ROW_MESSAGE_WIDTHS[1]))
    return " ".join(filter(None, [f"{finding.number}:", label, message]))


def _rank(group: Group) -> int:
    """The run's own failures come before lines that merely hold an error word."""
    first = group[0]
    if first.signal == Signal.FATAL or (first.signal == Signal.FAILURE and first.message):
        return 0
    return 1 if first.signal == Signal.FAILURE or first.place else 2


def _split(group: Group, key: Callable[[Finding], str]) -> list[Group]:
    parts: dict[str, Group] = {}
    for finding in group:
        parts.setdefault(key(finding), []).append(finding)
    return list(parts.values())


def _label(finding: Finding, first: Finding, *, in_full: bool = False) -> str:
    """What tells a finding from the first of its group: its place, its name, and the words that differ."""
    name = finding.name if finding.message else " ".join(_differing(finding.name.split(), first.name.split()))
    words = _differing(finding.message.split(), [] if in_full else first.message.split())
    return " ".join(filter(None, [finding.place, name, *words])) or f"line {finding.number}"


def _differing(words: Sequence[str], others: Sequence[str]) -> list[str]:
    if len(words) == len(others):
        return [word.rstrip(",;.") for word, other in zip(words, others, strict=True) if word != other]
    return list(words)
