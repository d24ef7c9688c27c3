"""The agent's own replies, as they are displayed and as they are kept for the snapshot."""

from collections.abc import Sequence
from dataclasses import replace

from ctxbox.agents.contract import Piece
from ctxbox.compressor.prose.shortening import MAX_PROSE_CHARS, Level, compress_chunk, compress_prose
from ctxbox.routing.memory import Memory
from ctxbox.sessions.events import Category, Event, State

_TIGHTENED_EVENTS = 20  # a snapshot has no room for older ones


def display(memory: Memory, piece: Piece) -> tuple[Memory, str | None]:
    """What to show in place of a piece, if anything. After a missed piece, the rest may be code, and so it stays."""
    follows = (memory.message, memory.next_piece) == (piece.message, piece.index)
    idle = replace(memory, message="", next_piece=0, displayed="")
    before = memory.displayed if piece.index else ""
    if memory.full_prose or (piece.index and not follows) or len(before) + len(piece.text) > MAX_PROSE_CHARS:
        return idle, None
    shorter = compress_chunk(piece.text, before=before, final=piece.final)
    waiting = replace(memory, message=piece.message, next_piece=piece.index + 1, displayed=before + piece.text)
    return idle if piece.final else waiting, None if shorter == piece.text else shorter


def tightened(events: Sequence[Event]) -> list[Event]:
    """The events with the latest replies and subagent reports at `tight`. The stored events keep their full text."""
    result = list(events)
    for place in [place for place, event in enumerate(events) if _is_prose(event)][-_TIGHTENED_EVENTS:]:
        result[place] = replace(events[place], text=compress_prose(events[place].text, level=Level.TIGHT))
    return result


def _is_prose(event: Event) -> bool:
    is_reply = event.category == Category.PLAN and event.state in (State.REPLY, State.PROPOSED)
    return is_reply or event.category == Category.FINDING
