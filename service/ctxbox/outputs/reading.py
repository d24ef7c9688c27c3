"""Shows a line range, or the lines that match a pattern, from a stream of text and within a byte budget."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from itertools import pairwise
from time import monotonic

import re2  # type: ignore[import-untyped]  # ships no types

from ctxbox.base.documents import Passage
from ctxbox.base.errors import InvalidInputError
from ctxbox.base.text import head, size, tail
from ctxbox.redaction import REDACTED, REDACTION_NOTE

NOTE_BYTES = 160
_MAX_PATTERN_CHARS = 500
_MAX_PROGRAM_STEPS = 5000
_WHOLE_LINE_BYTES = 500
_BEFORE_MATCH_BYTES = 120
_OVERLAP_CHARS = 4096  # a match on a very long line is found for certain if it is no longer than this


@dataclass(frozen=True)
class Span:
    first_line: int
    first_column: int
    last_line: int


def checked_span(first_line: int, column: int, last_line: int | None, line_count: int, name: str) -> Span:
    """The part of a text that was asked for. `name` is what an error calls the text."""
    if min(first_line, column) < 1 or (last_line is not None and last_line < first_line):
        raise InvalidInputError("lines and columns count from 1, and the last line cannot come before the first")
    if first_line > line_count > 0:
        raise InvalidInputError(f"{name} ends at line {line_count}")
    return Span(first_line, column, min(last_line or line_count, line_count))


async def show_lines(pieces: AsyncIterator[Passage], span: Span, line_count: int, limit_bytes: int) -> str:
    text = ""
    column = 0
    async for piece in _from(pieces, span):
        column = column or (piece.first_column if piece.first_line == span.first_line else -1)
        text += piece.text
        if len(text) > limit_bytes or span.first_line + text.count("\n") > span.last_line:
            break
    if column <= 0:
        raise InvalidInputError(f"line {span.first_line} ends before column {span.first_column}")
    rows: list[str] = []
    room = limit_bytes - NOTE_BYTES
    for number, line in zip(range(span.first_line, span.last_line + 1), text.split("\n"), strict=False):
        label = f"{number}: " if rows or column == 1 else f"{number}:{column}: "
        if size(label + line) < room:
            rows.append(label + line)
            room -= size(rows[-1]) + 1
        elif rows:
            return "\n".join([*rows, f"[{line_count} lines in all; continue from line {number}]"])
        else:
            part = head(line, room - len(label) - 1)
            return f"{label}{part}\n[the line goes on; continue from line {number}, column {column + len(part)}]"
    return "\n".join([*rows, f"[lines {span.first_line}-{span.last_line} of {line_count}]"])


async def show_matches(
    pieces: AsyncIterator[Passage], span: Span, pattern: str, limit_bytes: int, limit_seconds: float
) -> str:
    """Shows the lines that match, and says so if some of the text that was searched had been redacted."""
    is_redacted = False

    async def watched() -> AsyncIterator[Passage]:
        nonlocal is_redacted
        async for piece in pieces:
            is_redacted = is_redacted or REDACTED in piece.text
            yield piece

    note = f"[{REDACTION_NOTE}]\n"
    matches = await _show_matches(watched(), span, pattern, limit_bytes - len(note), limit_seconds)
    return note + matches if is_redacted else matches


async def _show_matches(
    pieces: AsyncIterator[Passage], span: Span, pattern: str, limit_bytes: int, limit_seconds: float
) -> str:
    expression, remark = _compile(pattern)
    rows = [remark] if remark else []
    room = limit_bytes - NOTE_BYTES - len(remark)
    deadline, out_of_time = monotonic() + limit_seconds, False
    async for window, own_chars in _windows(_from(pieces, span)):
        if window.first_line > span.last_line:
            break
        if out_of_time:
            return "\n".join([*rows, f"[out of time; continue from {_place(window.first_line, window.first_column)}]"])
        matches = _matches(expression, window, own_chars)
        while (match := await asyncio.to_thread(next, matches, None)) and match.first_line <= span.last_line:
            column = f":{match.first_column}" if match.first_column > 1 else ""
            row = f"{match.first_line}{column}: {match.text}"
            if (room := room - size(row) - 1) < 0:
                return "\n".join([*rows, f"[more match; continue from {_place(match.first_line, match.first_column)}]"])
            rows.append(row)
        out_of_time = monotonic() > deadline
    count = len(rows) - bool(remark)
    return "\n".join(
        [*rows, f"[{count or 'no'} match{'es' * (count != 1)} in lines {span.first_line}-{span.last_line}]"]
    )


def _place(line: int, column: int) -> str:
    return f"line {line}, column {column}" if column > 1 else f"line {line}"


def _compile(pattern: str) -> tuple["re2._Regexp", str]:
    """RE2 takes linear time whatever the pattern. Case matters only if the pattern has a capital."""
    if not 0 < len(pattern) <= _MAX_PATTERN_CHARS:
        raise InvalidInputError(f"a pattern must have 1 to {_MAX_PATTERN_CHARS} characters")
    options = re2.Options()
    options.log_errors, options.never_nl, options.never_capture, options.max_mem = False, True, True, 2**20
    options.case_sensitive = any(char.isupper() and last != "\\" for last, char in pairwise(" " + pattern))
    try:
        expression = re2.compile(b"(?m)" + pattern.encode(), options)
    except re2.error:
        options.literal = True
        return re2.compile(pattern.encode(), options), "[not a valid RE2 expression, so matched as plain text]"
    if expression.programsize > _MAX_PROGRAM_STEPS:
        raise InvalidInputError("the pattern is too complex; use smaller repeat counts")
    return expression, ""


async def _from(pieces: AsyncIterator[Passage], span: Span) -> AsyncIterator[Passage]:
    """The stream without what lies before the span. The span starts within the first piece, or at its end."""
    if first := await anext(pieces, None):
        line = first.text.split("\n", span.first_line - first.first_line)[-1]
        skip = span.first_column - (first.first_column if first.first_line == span.first_line else 1)
        if skip > (length := len(line.partition("\n")[0])):
            if "\n" in line:
                yield Passage(line[length + 1 :], "", span.first_line + 1, 1)
        else:
            yield Passage(line[skip:], "", span.first_line, span.first_column)
    async for piece in pieces:
        yield piece


async def _windows(pieces: AsyncIterator[Passage]) -> AsyncIterator[tuple[Passage, int]]:
    """Stretches of text, each with the length of the part that the next one does not repeat."""
    rest = None
    async for piece in pieces:
        window = Passage(rest.text + piece.text, "", rest.first_line, rest.first_column) if rest else piece
        text = window.text
        own = max(text.rfind("\n") + 1, len(text) - _OVERLAP_CHARS)
        yield window, own
        newlines = text.count("\n", 0, own)
        column = own - text.rfind("\n", 0, own) if newlines else window.first_column + own
        rest = Passage(text[own:], "", window.first_line + newlines, column)
    if rest:
        yield rest, len(rest.text)


def _matches(expression: "re2._Regexp", window: Passage, own_chars: int) -> Iterator[Passage]:
    """A short line whole, or from a long one the stretch around each match."""
    origin = int(window.first_column > 1)  # a stand-in for the text before, so that ^ does not match in mid-line
    data = b" " * origin + window.text.replace("\r\n", "\n").encode()
    own = origin + size(window.text[:own_chars].replace("\r\n", "\n"))
    position = origin
    while position < own and (match := expression.search(data, position)) and match.start() < own:
        at = match.start()
        start = max(data.rfind(b"\n", 0, at) + 1, origin)
        end = found if (found := data.find(b"\n", at)) >= 0 else len(data)
        column = window.first_column if start == origin else 1
        if end - start <= _WHOLE_LINE_BYTES:
            text, position = data[start:end].decode(), end + 1
        else:
            lead = data[start:at].decode(errors="ignore")
            before = tail(lead, _BEFORE_MATCH_BYTES)
            after = data[at : min(end, at + _WHOLE_LINE_BYTES - _BEFORE_MATCH_BYTES)].decode(errors="ignore")
            position = max(at + size(after), match.end(), at + 1)
            text = before + after + ("…" if at + size(after) < end else "")
            column += len(lead) - len(before)
            position += position == end
        yield Passage(text, "", window.first_line + data.count(b"\n", 0, at), column)
