"""Finds secrets in text and replaces them.

Compiling is slow, so a pattern is compiled only once its literal trigger has been seen. Every pattern either has
bounded repeats or consumes what it scans, which keeps the whole pass linear.
"""

import re
from collections.abc import Callable, Mapping

from ctxbox.base.text import clean
from ctxbox.redaction import assignments, forms, nearby, private_keys, records
from ctxbox.redaction.judging import REDACTED, Span, holds_secret

__all__ = ["REDACTED", "REDACTION_NOTE", "redact", "scrub", "scrub_record"]

# For a reply that is worked out from a stored text, and so may not show the mark itself.
REDACTION_NOTE = f"Values that looked like secrets were stored as {REDACTED}, so counts and matches miss them."

_SHORTEST_SECRET_CHARS = 8  # with what shows it to be one
_COLOUR = r"(?:\x1b|\\u001[bB]|\\x1[bB]|\\033)\[[0-9;]{0,40}[mK]"
# The fields that say whose event this is. They are no secrets, and must match those sent later.
_IDS = ("project", "root", "folder", "cwd", "session_id", "agent_id", "tool_name", "tool_use_id")


def redact(text: str, triggers_in: Callable[[str], str] = str) -> str:
    """The text with each secret replaced. It keeps its line count.

    `triggers_in` may shorten the lower-cased text to something that holds the same triggers.
    """
    if len(text) < _SHORTEST_SECRET_CHARS:
        return text
    is_coloured = "\x1b[" in text or "[0m" in text or "[39m" in text
    parts = []
    done = 0
    find = _secrets_under_colours if is_coloured else _secrets
    for start, end in sorted(find(text, triggers_in)):
        if start >= done:
            parts += [text[done:start], REDACTED]
        if end > done:
            parts.append("\n" * text.count("\n", max(start, done), end))
            done = end
    return "".join(parts) + text[done:]


def scrub(value: object, name: str = "") -> object:
    """A JSON value with every string and key cleaned and redacted. `name` is the key that it was found under."""
    if isinstance(value, str):
        return REDACTED if holds_secret(name, value) else redact(clean(value))
    if isinstance(value, list):
        return [scrub(item, name) for item in value]
    if isinstance(value, dict):
        return {redact(clean(key)): scrub(item, _name_of(key, value)) for key, item in value.items()}
    return value


def scrub_record(record: Mapping[str, object]) -> dict[str, object]:
    """Like `scrub`, for a hook's event or its envelope. The ids among its own fields are only cleaned."""
    return {
        redact(clean(key)): clean(value) if key in _IDS and isinstance(value, str) else scrub(value, key)
        for key, value in record.items()
    }


def _name_of(key: str, record: dict[str, object]) -> str:
    """In a record such as {"name": "DB_PASSWORD", "value": ...}, the value's name stands beside it."""
    if key.lower() != "value":
        return key
    return next((str(name) for label, name in record.items() if label.lower() in ("name", "key")), key)


def _secrets(text: str, triggers_in: Callable[[str], str]) -> list[Span]:
    lowered = lower_case(text)
    triggers = triggers_in(lowered)
    return [
        *forms.find(text, lowered, triggers),
        *assignments.find(text, lowered),
        *nearby.find(text, lowered, triggers),
        *records.find(text, lowered),
        *private_keys.find(text),
    ]


def _secrets_under_colours(text: str, triggers_in: Callable[[str], str]) -> list[Span]:
    """Judges the text as a terminal shows it, and gives the places in the text as it is."""
    from bisect import bisect_left, bisect_right

    places = []  # where each code stood in the plain text
    removed = [0]  # characters gone with the first N codes
    for code in re.finditer(_COLOUR, text):
        places.append(code.start() - removed[-1])
        removed.append(removed[-1] + len(code[0]))
    return [
        (start + removed[bisect_right(places, start)], end + removed[bisect_left(places, end)])
        for start, end in _secrets(re.sub(_COLOUR, "", text), triggers_in)
    ]


def lower_case(text: str) -> str:
    """Gives one character for each, unlike `str.lower`, so that positions in it are positions in the text."""
    return text.encode("ascii", "replace").lower().decode()
