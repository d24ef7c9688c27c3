"""Text in which each line says something of its own: prose, or a list of names or titles."""

import re

from ctxbox.base.text import head_and_tail, size
from ctxbox.compressor.digest.factoring import joined, leading
from ctxbox.compressor.digest.lines import Lines
from ctxbox.compressor.digest.page import ENOUGH_BYTES, Shown
from ctxbox.compressor.digest.signals import ERRORS, Signal
from ctxbox.compressor.digest.templates import Template, Templates

_MAX_ITEM_WORDS = 4
_MAX_UNUSUAL_LINES = 5
_LINE_BYTES = 200


def unpadded(lines: Lines, room_bytes: int) -> Shown | None:
    """The whole text, if it fits with one space between its words."""
    if lines.has_long_lines or len(lines.numbers) > room_bytes or lines.size_bytes() > 5 * room_bytes:
        return None
    text = joined([re.sub(r"(?<=\S)\s++", " ", line).rstrip() for _, line in lines.numbered()])
    return Shown("whole, without its padding", text) if size(text) <= room_bytes else None


def digest(lines: Lines, templates: Templates, room_bytes: int) -> Shown | None:
    """Both ends, and any unusual line. None for other text."""
    total = templates.count(*Signal) - templates.count(Signal.BLANK)
    own = templates.count(Signal.UNSORTED) + sum(template.count for template in templates.all if _is_plain(template))
    if 2 * own <= total or 200 * templates.count(*ERRORS, Signal.WARNING) >= total:
        return None
    text = joined([block for _, block in lines.blocks()])
    numbers = [*templates.numbers(*ERRORS, Signal.WARNING)][:_MAX_UNUSUAL_LINES]
    numbers += templates.unusual_lines(templates.all, _MAX_UNUSUAL_LINES)
    rows = leading([f"{number}: {lines.excerpt(number, _LINE_BYTES)}" for number in numbers], room_bytes // 5)
    unusual = joined(["[unusual lines]", *rows]) if rows else ""
    # A text that nearly fits is better shown nearly whole.
    room_bytes = room_bytes if size(text) <= 2 * room_bytes else min(room_bytes, ENOUGH_BYTES)
    return Shown("its start and its end", head_and_tail(text, room_bytes - size(unusual)) + unusual)


def _is_plain(template: Template) -> bool:
    """Whether its lines are each unlike the others, or short items that differ in their words."""
    if template.count <= 2:
        return True
    sample = template.texts[:100]
    wordings = {"".join(filter(str.isalpha, text)) for text in sample}
    return len(sample[0].split()) <= _MAX_ITEM_WORDS and 10 * len(wordings) > 7 * len(sample)
