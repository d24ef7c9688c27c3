"""Redacts a large text on the server, where RE2 can look for all the triggers in one pass instead of one pass each."""

from functools import cache

import re2  # type: ignore[import-untyped]  # ships no types

from ctxbox.redaction import forms, lower_case, nearby, records, redact

_TRIGGERS = sorted({*forms.TRIGGERS, *nearby.TRIGGERS})


def redact_piece(piece: str, headers: str = "") -> tuple[str, str]:
    """Redacts as `redact` does, and also gives the `headers` for the next piece, in which a table may go on."""
    text = headers + piece
    redacted = redact(text, _triggers_in).split("\n", headers.count("\n"))[-1]
    return redacted, records.open_headers(text, lower_case(text))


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
