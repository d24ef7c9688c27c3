"""Fits the hits of several queries into one tool result."""

from collections import defaultdict
from collections.abc import Sequence

from ctxbox.base.documents import DocumentKind, Evicted, Hit, Result
from ctxbox.base.text import RESULT_LIMIT_BYTES, head, shorten, size, tail
from ctxbox.outputs.chunking import code_blocks

_MIN_EXCERPT_BYTES = 160
_EVENT_EXCERPT_BYTES = 400  # a session is searched for a remark, not for a page
_NOTE_BYTES = 48


def render(results: Sequence[Result], limit_bytes: int = RESULT_LIMIT_BYTES) -> str:
    """Each query gets an equal share, and what a short answer leaves over goes to the longer ones."""
    room = limit_bytes = min(limit_bytes, RESULT_LIMIT_BYTES)
    notes = "".join(f"[{note}]\n" for note in dict.fromkeys(result.note for result in results) if note)
    room -= size(notes)
    sections = [""] * len(results)
    shown: set[tuple[str, str]] = set()
    by_need = sorted(range(len(results)), key=lambda at: sum(size(hit.passage.text) for hit in results[at].hits))
    for done, at in enumerate(by_need):
        sections[at] = _section(results[at], room // (len(results) - done), shown)
        room -= size(sections[at])
    return shorten(("".join(sections) + notes).rstrip("\n"), limit_bytes)


def age(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f} {unit} ago"
    return "just now"


def _section(result: Result, room: int, shown: set[tuple[str, str]]) -> str:
    text = f"## {_one_line(result.query, 100)}\n"
    if not result.hits:
        return f"{text}No matches.\n\n"
    for rank, hit in enumerate(result.hits):
        left = len(result.hits) - rank
        passage = hit.passage
        overhead = size(_title(hit, len(passage.text), len(passage.text))) + 32
        free = room - size(text) - _NOTE_BYTES - overhead
        if free < _MIN_EXCERPT_BYTES and (rank or free <= 0):
            return f"{text}[{left} more not shown; ask fewer queries]\n\n"
        share = min(free, max((free + overhead) // left - overhead, _MIN_EXCERPT_BYTES))
        if hit.is_event:
            share = free = min(share, _EVENT_EXCERPT_BYTES)
        start, end = _excerpt(hit, share, free)
        body = passage.text[start:end]
        before = "…" if passage.text[:start][-1:] not in ("", "\n") else ""
        after = "…" if end < len(passage.text) and not body.endswith("\n") else ""
        title = _title(hit, start, end)
        if (hit.handle, body) in shown:
            text += f"{title}(shown under another query)\n\n"
        else:
            text += title + before + body.rstrip("\r\n") + after + "\n\n"
            shown.add((hit.handle, body))
    return text


def _title(hit: Hit, start: int, end: int) -> str:
    passage = hit.passage
    first = passage.first_line + passage.text.count("\n", 0, start)
    last = first + passage.text[start:end].rstrip("\r\n").count("\n")
    place = f"lines {first}-{last}" if last > first else f"line {first}"
    column = start - passage.text.rfind("\n", 0, start) if first > passage.first_line else passage.first_column + start
    place += f" from column {column}" if column > 1 else ""
    heading = f" > {tail(_one_line(passage.heading, 1000), 80)}" if passage.heading else ""
    return f"--- {_one_line(hit.source, 160)}{heading} ({hit.handle}, {place}, {age(hit.age_seconds)})\n"


def _excerpt(hit: Hit, share: int, free: int) -> tuple[int, int]:
    """The span to show. The code block at or just after the match may take more than the hit's share, up to `free`."""
    text = hit.passage.text
    blocks = list(code_blocks(text))
    start = end = hit.focus
    for opening, closing in blocks:
        if hit.focus < closing:
            line = min(opening, text.rfind("\n", 0, hit.focus) + 1)
            if size(text[line:closing]) <= (free if opening - hit.focus <= _MIN_EXCERPT_BYTES else share):
                start, end = line, closing
            break
    spare = max(share - size(text[start:end]), 0)
    before = tail(text[:start], max(spare // 3, spare - size(text[end:])))
    after = head(text[end:], spare - size(before))
    low, high = start - len(before), end + len(after)
    if low and text[low - 1] != "\n":
        low += before.find("\n") + 1
    if high < len(text) and "\n" in after:
        high = end + after.rfind("\n") + 1
    for opening, closing in blocks:  # half of a neighbouring block would mislead
        if opening < low < closing <= start:
            low = closing
        if end < opening < high < closing:
            high = opening
    return low, high


def _one_line(text: str, limit_bytes: int) -> str:
    return shorten(" ".join(text.split()), limit_bytes)


def evictions(evicted: Sequence[Evicted], project: str) -> str:
    """Say what was erased to make room. Only this project's labels are named."""
    groups: defaultdict[tuple[DocumentKind, bool], list[str]] = defaultdict(list)
    for document in evicted:
        if document.kind is not DocumentKind.SESSION:  # a search makes that copy of the events again
            groups[document.kind, document.project == project].append(document.source)
    parts = []
    for (kind, is_here), sources in groups.items():
        where = f"this project, such as {shorten(sources[0], 100)}" if is_here else "other projects"
        parts.append(f"{len(sources):,} {kind}{'s' * (len(sources) > 1)} of {where}")
    if not parts:
        return ""
    return f"To stay within your quota, the oldest stored text was erased: {'; '.join(parts)}."
