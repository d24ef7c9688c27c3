"""Reads a session's events as a dialogue: each thing that the user said, and what the agent said after it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from ctxbox.base.text import clean, size
from ctxbox.sessions import answers
from ctxbox.sessions.events import DECLINED_CALL, STATEMENTS, Category, Event, State

MESSAGE_STATES = (State.MID_TURN, State.REPLY, State.PROPOSED)
_SHORT_ANSWER_BYTES = 30


@dataclass(eq=False)
class Turn:
    """Begins with a prompt, an answer to a question tool, or a call that the user declined."""

    text: str  # empty for what came before the first prompt
    is_prompt: bool = True
    follows_question: bool = False
    statements: list[Event] = field(default_factory=list)  # the sentences of `text` that extraction marked
    said: list[Event] = field(default_factory=list)  # the agent's messages, plans and notes; subagents' reports

    @cached_property
    def is_request(self) -> bool:
        """Whether it is a prompt that says something by itself."""
        return self.is_prompt and not answers.is_bare(self.text)

    @property
    def is_short_answer(self) -> bool:
        """Whether it may mean nothing without the agent's question, in any language: "not yet", "Postgres"."""
        return self.follows_question and size(self.text) <= _SHORT_ANSWER_BYTES

    @property
    def messages(self) -> list[Event]:
        return [event for event in self.said if is_message(event)]


def turns_of(events: Iterable[Event]) -> list[Turn]:
    turns = [Turn("", is_prompt=False)]
    for event in events:
        if event.category == Category.PROMPT:
            turns.append(Turn(clean(event.text), follows_question=_ends_in_question(turns[-1])))
        elif event.category in (Category.PLAN, Category.FINDING):
            turns[-1].said.append(event)
        elif event.category not in STATEMENTS:
            continue
        elif event.state == State.ANSWER or event.text.startswith(DECLINED_CALL):
            turns.append(Turn(clean(event.text), is_prompt=False, statements=[event]))
        elif event.state == State.NOTED or (event.state == State.LIFTED and event.text not in turns[-1].text):
            turns[-1].said.append(event)
        else:
            turns[-1].statements.append(event)
    return turns


def _ends_in_question(turn: Turn) -> bool:
    return any(message.text.endswith(("?", "？", "か。")) for message in turn.messages[-1:])


def is_message(event: Event) -> bool:
    return event.category == Category.PLAN and event.state in MESSAGE_STATES
