"""Cuts text into passages that, joined in order, are the text again. Cuts respect headings, code blocks and lines."""

import re
from collections.abc import Iterator, Sequence
from itertools import count

from ctxbox.base.documents import Passage
from ctxbox.base.markdown import OPENING_FENCE, block_end

PASSAGE_CHARS = 1600
CODE_BLOCK_CHARS = 7000  # a longer block cannot fit in a tool result, so it is cut like other text
_HEADING_CHARS = 100
_FREE_SECTIONS, _MIN_AVERAGE_CHARS = 200, 200  # or a text of nothing but tiny sections would make millions of rows
_BREAKS = ("\n\n", "\n\r\n", "\n", "。", ". ", " ", "\t", "，", ",", ";", '"', "/")

_FENCE_LINE = re.compile(f"^{OPENING_FENCE}", re.MULTILINE)
_FENCE_OR_HEADING = re.compile(rf"^(?:{OPENING_FENCE}|\ufeff?(?P<level>#{{1,6}})[ \t](?P<title>[^\n]*))", re.MULTILINE)
_HASH_COMMENTS = re.compile(
    r"(\.(pyi?|sh|bash|zsh|ya?ml|toml|rb|r|pl|exs?|tf|ps1|conf|cfg|ini|mk|cmake|log)|makefile|dockerfile)$", re.I
)


def has_headings(source: str) -> bool:
    """False for the kinds of file in which `#` starts a comment."""
    return "://" in source or not _HASH_COMMENTS.search(source)


def split(text: str, *, headings: bool) -> Iterator[Passage]:
    trail: dict[int, str] = {}
    start, line, column = 0, 1, 1
    inside = ""  # the fence of a code block that was too long to keep whole
    for number in count():
        if start == len(text):
            return
        if inside:
            end = _break(text, start)
            if closing := block_end(text, inside, start, end):
                end, inside = closing, ""
        elif headings and number <= _FREE_SECTIONS + start // _MIN_AVERAGE_CHARS:
            end, inside = _cut(text, start, trail)
        else:
            trail.clear()
            end, inside = _cut(text, start, None)
        piece = text[start:end]
        yield Passage(piece, " > ".join(trail.values()), line, column)
        newlines = piece.count("\n")
        column = len(piece) - piece.rfind("\n") if newlines else column + len(piece)
        start, line = end, line + newlines


def split_sections(text: str, sections: Sequence[tuple[str, int]]) -> Iterator[Passage]:
    """For a text of sections, each given by its heading and its length. Every section ends a line."""
    start = 0
    lines_before = 0
    for heading, length in sections:
        section = text[start : start + length]
        for passage in split(section, headings=False):
            yield Passage(
                passage.text, heading[:_HEADING_CHARS], lines_before + passage.first_line, passage.first_column
            )
        start += length
        lines_before += section.count("\n")


def code_blocks(text: str) -> Iterator[tuple[int, int]]:
    """The spans of a passage's complete fenced blocks."""
    position = 0
    while opening := _FENCE_LINE.search(text, position):
        if not (position := block_end(text, opening["fence"], opening.end(), len(text))):
            return
        yield opening.start(), position


def _cut(text: str, start: int, trail: dict[int, str] | None) -> tuple[int, str]:
    """Where the passage ends, and the fence that it leaves open. Headings at its start are added to `trail`."""
    end, position, body = _break(text, start), start, start
    marks = _FENCE_LINE if trail is None else _FENCE_OR_HEADING
    while mark := marks.search(text, position, end):
        follows_text = bool(text[body : mark.start()].strip())
        if fence := mark["fence"]:
            position = block_end(text, fence, mark.end(), mark.start() + CODE_BLOCK_CHARS)
            if not position:
                return end, fence if trail is not None else ""  # in program output, a lone fence is decoration
            if position >= end:
                too_long = follows_text and position - start > 2 * PASSAGE_CHARS
                return mark.start() if too_long else position, ""
        elif follows_text:
            return mark.start(), ""
        elif trail is not None:
            level = len(mark["level"])
            for deeper in range(level, 7):
                trail.pop(deeper, None)
            trail[level] = mark["title"].strip()[:_HEADING_CHARS]
            position = body = mark.end()
    return end, ""


def _break(text: str, start: int) -> int:
    limit = start + PASSAGE_CHARS
    if limit >= len(text):
        return len(text)
    for separator in _BREAKS:
        if (found := text.rfind(separator, start + PASSAGE_CHARS // 2, limit)) >= 0:
            return found + len(separator)
    return limit
