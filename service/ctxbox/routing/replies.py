"""The agent's own replies, as they are kept for the snapshot."""

from collections.abc import Sequence
from dataclasses import replace

from ctxbox.compressor.prose.shortening import Level, compress_prose
from ctxbox.sessions.events import Category, Event, State

_TIGHTENED_EVENTS = 20  # a snapshot has no room for older ones


def tightened(events: Sequence[Event]) -> list[Event]:
    """The events with the latest replies and subagent reports at `tight`. The stored events keep their full text."""
    result = list(events)
    for place in [place for place, event in enumerate(events) if _is_prose(event)][-_TIGHTENED_EVENTS:]:
        result[place] = replace(events[place], text=compress_prose(events[place].text, level=Level.TIGHT))
    return result


def _is_prose(event: Event) -> bool:
    is_reply = event.category == Category.PLAN and event.state in (State.REPLY, State.PROPOSED)
    return is_reply or event.category == Category.FINDING
