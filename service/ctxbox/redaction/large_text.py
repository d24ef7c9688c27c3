"""Redacts a large text on the server, where RE2 can look for all the triggers in one pass instead of one pass each."""

from functools import cache

import re2  # type: ignore[import-untyped]  # ships no types

from ctxbox.redaction import forms, nearby, redact

_TRIGGERS = sorted({*forms.TRIGGERS, *nearby.TRIGGERS})


def redact_large(text: str, header: str = "") -> str:
    """Gives exactly what `redact` gives. For a later piece of a table, `header` is the table's first line."""
    redacted = redact(header + text, _triggers_in)
    return redacted.partition("\n")[2] if header else redacted


def _triggers_in(lowered: str) -> str:
    numbers = _all_triggers().Match(lowered.encode())
    if numbers is None:  # not even the empty pattern matched, so RE2 gave up
        return lowered
    return "\n".join(_TRIGGERS[number - 1] for number in numbers if number)


@cache
def _all_triggers() -> "re2.Set":
    patterns = re2.Set.SearchSet()
    for trigger in ("", *_TRIGGERS):
        patterns.Add(re2.escape(trigger.encode()))
    patterns.Compile()
    return patterns
