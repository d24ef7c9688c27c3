"""From a conversation's events to the snapshot that is injected after a compaction.

The bytes are spent in this order:

1. A short entry for each category of the first priority. A bare "yes" comes with the question that it answers.
2. The branch, the live error, the agent's notes, more tasks and files, and an agreed proposal with its code.
3. The user's sentences from the whole session, verbatim and in order, without pasted logs and code.
4. The other categories, by priority.
"""

from collections.abc import Iterable

from ctxbox.base.text import size
from ctxbox.sessions.compactor.contents import Contents
from ctxbox.sessions.compactor.markup import ROOT, TIERS, as_plain, as_xml, cost
from ctxbox.sessions.events import Event
from ctxbox.sessions.excerpts import Budget

__all__ = ["SNAPSHOT_LIMIT_BYTES", "compact"]

SNAPSHOT_LIMIT_BYTES = 2048
_TAG_LIMIT_BYTES = SNAPSHOT_LIMIT_BYTES * 12 // 100
_ALL = SNAPSHOT_LIMIT_BYTES
_USER = "the user's sentences"

# Each step gives so many excerpts of a part so many bytes each, as far as the budget goes.
_STEPS = (
    # Every P1 category. These always fit together.
    ("request", 2, 160),
    ("first", 1, 160),
    ("question", 1, 120),
    ("reply", 1, 120),
    ("plan", 1, 100),
    ("old plan", 1, 100),
    ("tasks", 1, 80),
    ("changed", 1, 100),
    ("rules", 1, 50),
    # What the next step depends on.
    ("branch", 1, 60),
    ("errors", 1, 160),
    ("notes", 2, 120),
    ("request", 1, 320),
    ("tasks", 5, 70),
    ("changed", 3, 100),
    (_USER, 1, 400),
    ("answer", 1, 100),
    ("proposal", 1, 300),
    ("plan", 1, 280),
    ("reply", 1, 240),
    ("reply", 2, 160),
    ("request", 1, 480),
    ("first", 1, 300),
    ("choices", 4, 120),
    ("notes", 6, 160),
    ("tasks", 10, 80),
    ("changed", 5, 100),
    (_USER, 1, _ALL),
    # In a short session there is room for the rest, tier by tier.
    ("request", 2, 700),
    ("proposal", 1, 700),
    *((part, 3, 160) for part in ("previous reply", *TIERS)),
    *((part, 40, _ALL) for part in ("question", "proposal", "previous reply", "old plan", *TIERS)),
)


def compact(events: Iterable[Event], *, markup: bool = True) -> str:
    """The whole injected text, or "" when there is nothing to say. Without markup it holds no angle bracket."""
    contents = Contents(list(events))
    room_bytes = SNAPSHOT_LIMIT_BYTES - size(as_xml({})) - contents.reserved_bytes()
    budget = Budget(room_bytes, cost, _TAG_LIMIT_BYTES - len(f"<{ROOT}></{ROOT}>\n"))
    for part, count, limit_bytes in _STEPS:
        if part == _USER:
            contents.user_words.quote(budget, limit_bytes)
        for excerpt in contents.parts.get(part, [])[:count]:
            budget.grow(excerpt, limit_bytes)
            if not excerpt.shown:
                break
    sections = contents.sections()
    if sections.keys() <= {"branch"}:  # known before any work has begun
        return ""
    return as_xml(sections) if markup else as_plain(sections)
