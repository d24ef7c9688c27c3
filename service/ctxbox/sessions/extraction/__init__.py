"""From what an agent reported to the events worth remembering. Pure, and needs no model."""

from collections.abc import Sequence

from ctxbox.base.errors import InvalidInputError
from ctxbox.base.text import clean, head_and_tail, shorten, size
from ctxbox.sessions import observations as seen
from ctxbox.sessions.events import KEY_LIMIT_BYTES, STATEMENTS, TEXT_LIMIT_BYTES, Category, Event, State
from ctxbox.sessions.extraction import prompts, tools

__all__ = ["NOTE_KINDS", "RECENT_EVENTS", "extract", "note"]

RECENT_EVENTS = 100
NOTE_KINDS = (*STATEMENTS, Category.PLAN)


def extract(observation: seen.Observation, recent: Sequence[Event] = ()) -> list[Event]:
    """The events in one observation.

    `recent` is the conversation's last `RECENT_EVENTS` events, oldest first. It serves to add resolutions and
    repeated attempts, and to record a narration once. A fixed error leaves the snapshot with or without it.
    """
    return [_bounded(event) for event in _events(observation, recent[-RECENT_EVENTS:])]


def note(kind: str, text: str) -> Event:
    """What the agent records through `ctx_note`."""
    text = clean(text).strip()
    if kind not in NOTE_KINDS:
        raise InvalidInputError(f"unknown kind {shorten(clean(kind), 40)!r}; use one of {', '.join(NOTE_KINDS)}")
    if not text:
        raise InvalidInputError("the note is empty; say what should be remembered")
    if size(text) > TEXT_LIMIT_BYTES:
        raise InvalidInputError(f"the note is over {TEXT_LIMIT_BYTES:,} bytes; shorten it, or store it with ctx_index")
    return Event(Category(kind), text, state=State.NOTED.value)


def _bounded(event: Event) -> Event:
    text = head_and_tail(event.text, TEXT_LIMIT_BYTES)
    return Event(event.category, text, shorten(event.key, KEY_LIMIT_BYTES), str(event.state))


def _events(observation: seen.Observation, recent: Sequence[Event]) -> list[Event]:
    match observation:
        case seen.Prompted(text):
            return prompts.from_prompt(text)
        case seen.Replied(text):
            return prompts.from_reply(text)
        case seen.Narrated(text):
            return prompts.from_narration(text, recent)
        case seen.ToolFinished():
            return tools.from_call(observation, recent)
        case seen.RulesLoaded(path):
            return [Event(Category.RULE, path, path)]
        case seen.SubagentStarted(kind):
            return [Event(Category.SUBAGENT, kind, kind)]
        case seen.SubagentFinished(kind, report) if report.strip():
            return [Event(Category.FINDING, report.strip(), kind)]
        case seen.BranchSeen(name) if name:
            return [Event(Category.GIT, name, state=State.BRANCH)]
        case _:
            return []
