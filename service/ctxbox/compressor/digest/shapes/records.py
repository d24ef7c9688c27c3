"""A list of records that each start alike: commits, planned actions, the entries of a YAML file."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

from ctxbox.base.text import counted, shorten, size
from ctxbox.compressor.digest.factoring import braced, joined, leading, templated
from ctxbox.compressor.digest.lines import Lines, indent
from ctxbox.compressor.digest.output_rules import Signal, classify
from ctxbox.compressor.digest.shapes import Shown
from ctxbox.compressor.digest.shapes.mixed import surrounded
from ctxbox.compressor.digest.survey import kinds

_MAX_LINES = 60_000
_MAX_TEMPLATED_LINES = 4_000
_MIN_RECORDS = 8
_MAX_RANKED = 600  # more records than a digest can list
_MAX_GROUPS = 30  # of first lines; among more, none is unusual
_MAX_FIELDS = 60
_FIELD_BYTES = 160

_DIGITS = re.compile(r"\b[0-9a-f]{7,}+\b|\d[\d,]*+")
_WORD = re.compile(r"\b[^\W\d]{2,}+\b")
_DATE = re.compile(r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:\d+ )?[A-Z][a-z]{2}\b")
_HASH = re.compile(r"\b([0-9a-f]{12})[0-9a-f]{28,52}\b")
_SPACES = re.compile(r"(?<=\S)  ++")

Role = tuple[int, str]  # a line's indentation and first word


@dataclass
class _Record:
    number: int
    texts: list[str]  # its lines that are not empty, as they are shown
    ranked: list[int] = field(default_factory=list)  # those after the first that say something, the most telling first
    chosen: list[int] = field(default_factory=list)

    def row(self) -> str:
        return f"{self.number}: " + " | ".join(self.texts[index] for index in [0, *sorted(self.chosen)])


def one_line_items(lines: Lines, room_bytes: int) -> Shown | None:
    """Any list that fits whole once what its lines share is written once."""
    if len(lines.numbers) > _MAX_TEMPLATED_LINES or lines.has_long_lines or lines.size_bytes() > 20 * room_bytes:
        return None
    texts = [_SPACES.sub(" ", text) for _, text in lines.numbered()]
    for layout in (list, braced, templated):
        if size(body := joined(layout(texts))) <= room_bytes:
            return Shown("all shown, with runs of spaces and repeated parts shortened", body)
    return None


def digest(lines: Lines, room_bytes: int) -> Shown | None:
    if len(lines.numbers) > _MAX_LINES:
        return None
    texts = [text for _, text in lines.numbered(bare=True)]
    bounds = _bounds(texts)
    if not bounds:
        return None
    parts = {lines.first + start: texts[start:end] for start, end in pairwise(bounds)}
    last = lines.first + bounds[-1] - 1
    return surrounded(lines, min(parts), last, room_bytes, lambda room: _word(parts, last, room))


def _bounds(texts: list[str]) -> list[int]:
    """Where each record starts, and where the last one ends."""
    roles = [_role(text, following) for text, following in pairwise([*texts, ""])]
    counts = Counter(roles)
    starts: dict[Role, list[int]] = {}
    for index, role in enumerate(roles[:-1]):
        goes_on = index and roles[index - 1] == role and role[1] != ":"
        if role[1] and counts[role] >= _MIN_RECORDS and not goes_on:
            starts.setdefault(role, []).append(index)

    def opens_paragraphs(role: Role) -> bool:
        return 2 * sum(not texts[index - 1].strip("- ") for index in starts[role]) >= len(starts[role])

    for role in sorted(starts, key=lambda role: (role[0], not opens_paragraphs(role))):
        heads = starts[role]
        second, count = Counter(roles[index + 1] for index in heads).most_common(1)[0]
        is_regular = role[1] == ":" or (second[1] and second != role and 10 * count >= 6 * counts[role])
        # A log repeats itself too, but sets nothing apart.
        is_set_apart = second[0] > role[0] or opens_paragraphs(role)
        if not (is_regular and is_set_apart and any(_WORD.search(texts[index]) for index in heads[:3])):
            continue
        end = heads[-1] + 1
        while end < len(texts) and not _is_outside(texts, end, role, second, counts[roles[end]]):
            end += 1
        longest = max(after - start for start, after in pairwise([*heads, end]))
        if 2 * (end - heads[0]) > len(texts) and 3 * longest < len(texts):
            return [*heads, end]
    return []


def _role(text: str, following: str) -> Role:
    """Keys that open a block share one role, whatever their names."""
    words = text.split(None, 2)
    if len(words) == 1 and text.endswith(":") and indent(following) > indent(text):
        return indent(text), ":"
    return (indent(text), _DIGITS.sub("0", words[0][:40])) if words else (0, "")


def _is_outside(texts: list[str], index: int, head: Role, second: Role, lines_in_role: int) -> bool:
    text = texts[index]
    if not text.strip() or lines_in_role >= _MIN_RECORDS:
        return False
    return indent(text) < head[0] or (indent(text) == head[0] and (second[0] > head[0] or not texts[index - 1].strip()))


def _word(parts: dict[int, list[str]], last: int, room_bytes: int) -> Shown:
    title = counted(len(parts), "record")
    records = [_Record(number, [_tidy(text) for text in texts if text.strip()]) for number, texts in parts.items()]
    listed = records[:_MAX_RANKED]
    has_named_heads = _rank(listed)
    first = next(iter(parts.values()))
    example = joined(leading([shorten(text, _FIELD_BYTES) for text in first if text.strip()], room_bytes // 8))
    preface = f"[the first record starts:]\n{example}[each record's line number, and what sets it apart:]\n"
    room_bytes -= size(preface)
    rounds = _choose(listed, room_bytes) if len(listed) == len(records) else -1
    if rounds < _MAX_FIELDS and sum(map(len, parts.values())) <= _MAX_TEMPLATED_LINES:
        whole = joined(templated(["\n".join(texts).rstrip() for texts in parts.values()]))
        if size(whole) <= room_bytes + size(preface):
            return Shown(f"{title}, all shown", whole)
    if rounds > 0 or (rounds == 0 and has_named_heads):
        return Shown(f"{title}, each listed in part", preface + joined([record.row() for record in records]))
    if has_named_heads and len(records) <= _MAX_TEMPLATED_LINES:
        heads = joined(templated([record.texts[0] for record in records]))
        if size(heads) <= room_bytes:
            return Shown(f"{title}, the first line of each", heads)
    return Shown(f"{title}, not all listed", preface + joined(_some(records, last, room_bytes)))


def _tidy(text: str) -> str:
    return shorten(_HASH.sub(r"\1…", " ".join(text[:1000].split())), _FIELD_BYTES)


def _rank(records: list[_Record]) -> bool:
    """Order each record's lines by how well they tell it from the rest. Returns whether the first lines have names."""
    shared = Counter(text for record in records for text in set(record.texts))
    alike = Counter(text for record in records for text in {_DIGITS.sub("0", text) for text in record.texts})
    spread = Counter(word for record in records for word in _words(" ".join(record.texts)))
    common = {word for word, count in spread.items() if 2 * count > len(records)}
    for record in records:
        known = _words(record.texts[0])
        signals = classify("\n".join(record.texts))
        worth = {}
        for index, text in enumerate(record.texts[1:], 1):
            if 2 * shared[text] > len(records) or not any(map(str.isalnum, text)):
                continue
            is_new = bool(_words(text) - known - common)
            known |= _words(text)
            is_rare = alike[_DIGITS.sub("0", text)] <= max(2, len(records) // 20)
            is_error = signals.get(text, Signal.ROUTINE) <= Signal.ERROR
            worth[index] = (not (is_rare and (is_new or is_error)), not is_new, shared[text] > 1, not is_rare)
        record.ranked = sorted(worth, key=worth.__getitem__)
    return 2 * sum(bool(_words(record.texts[0]) - common) for record in records) > len(records)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(_DATE.sub("", text)))


def _choose(records: list[_Record], room_bytes: int) -> int:
    """Give each record one more line in turn. Returns how many such rounds fitted whole, or -1 if no record would."""
    room_bytes -= size(joined([record.row() for record in records]))
    if room_bytes < 0:
        return -1
    for turn in range(_MAX_FIELDS):
        is_whole = True
        for record in records:
            for index in record.ranked[turn : turn + 1]:
                cost = size(record.texts[index]) + 3
                is_whole = is_whole and cost <= room_bytes
                if cost <= room_bytes:
                    record.chosen.append(index)
                    room_bytes -= cost
        if not is_whole:
            return turn
    return _MAX_FIELDS


def _some(records: list[_Record], last: int, room_bytes: int) -> list[str]:
    """The records whose first line is unusual and the first of the others, then a count of the rest by kind."""
    groups: dict[bytes, list[_Record]] = {}
    for record in records:
        record.chosen = record.ranked[:1]
        groups.setdefault(b" ".join(kinds(_HASH.sub("0", record.texts[0]))[0].split()[-2:]), []).append(record)
    unusual = [
        record for group in sorted(groups.values(), key=len) if 10 * len(group) < len(records) for record in group
    ]
    unusual = [] if len(groups) > _MAX_GROUPS else unusual
    wanted = list({record.number: record for record in [*unusual, *records[:_MAX_RANKED]]}.values())
    shown = wanted[: len(leading([record.row() for record in wanted], room_bytes * 9 // 10 - 80))]
    numbers = {record.number for record in shown}
    rests = [[record for record in group if record.number not in numbers] for group in groups.values()]
    rests = sorted(filter(None, rests), key=len, reverse=True)
    rows = [record.row() for record in sorted(shown, key=lambda record: record.number)]
    if rests:
        start = min(rest[0].number for rest in rests)
        rows.append(f"[{len(records) - len(shown):,} more records in lines {start}-{last}]")
        counts = [f"[×{len(rest):,} like: {rest[0].texts[0]}]" for rest in rests]
        rows += leading(counts, room_bytes // 10) if len(groups) <= _MAX_GROUPS else []
    return rows
