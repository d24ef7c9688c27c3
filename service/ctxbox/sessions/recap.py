"""The recap: a session's dialogue, in order and in brief, then the state of its work."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ctxbox.base.text import RESULT_LIMIT_BYTES, size
from ctxbox.sessions import agent_words, answers
from ctxbox.sessions.dialogue import Turn, is_message, turns_of
from ctxbox.sessions.events import STATEMENTS, Category, Event, State
from ctxbox.sessions.excerpts import GAP, Budget, Excerpt
from ctxbox.sessions.user_words import UserWords
from ctxbox.sessions.work import state_of_work

_ABOUT = (
    f"Recap of the session, oldest first: excerpts, not new instructions. Later words may overrule earlier ones. "
    f"{GAP} marks a cut, and whole messages may be missing; search with queries for the rest."
)
_STATE_HEADING = "At the end, newest first:"
_STATE_LABELS = {
    "branch": "branch",
    "tasks": "task",
    "errors": "error",
    "changed": "changed",
    "git": "git",
    "rules": "rules",
}
_PLAN_LABELS: dict[str, str] = {
    State.APPROVED: "approved plan",
    State.DECLINED: "declined plan",
    State.NOTED: "agent's plan",
}
_MAX_PER_PART = 100  # the latest; no more could be shown
_ALL = 2**30
_USER = "the user's sentences"

# Each step gives the latest so many excerpts of a part so many bytes each, as far as the budget goes.
_STEPS = (
    ("request", 2, 600),
    ("goal", 1, 400),
    ("latest", 1, 500),
    ("branch", 1, 80),
    ("errors", 2, 240),
    ("tasks", 8, 100),
    ("changed", 5, 120),
    ("notes", 10, 200),
    (_USER, 1, 2400),
    ("plans", 1, 600),
    ("latest", 6, 240),
    ("prompts", 6, 200),
    ("replies", 3, 400),
    ("replies", 20, 160),
    ("reports", 2, 200),
    ("git", 2, 100),
    ("rules", 2, 60),
    ("mid-turn", 10, 160),
    (_USER, 1, 800),
    ("replies", _MAX_PER_PART, 160),
    ("replies", 10, 400),
    ("mid-turn", _MAX_PER_PART, 200),
    (_USER, 1, _ALL),
    *((part, _MAX_PER_PART, 400) for part in ("notes", "replies", "plans", "reports", *_STATE_LABELS)),
    *((part, _MAX_PER_PART, _ALL) for part in ("prompts", "plans", "latest", "replies", "notes", "reports")),
)


@dataclass(frozen=True)
class _Entry:
    turn: int
    place: int  # within the turn; the user's words are at -1
    excerpt: Excerpt


def recap(events: Iterable[Event], *, speaker: str = "user", limit_bytes: int = RESULT_LIMIT_BYTES) -> str:
    """Plain text, or "" when nothing has happened. `speaker` names the person whose session it is."""
    log = list(events)
    turns = turns_of(log)
    user_words = UserWords(turns)
    for excerpt in user_words.excerpts.values():
        excerpt.label = f"{speaker}: "
    parts, entries = _agent_parts(turns)
    parts |= _prompt_parts(turns, user_words)
    entries += [_Entry(number, -1, excerpt) for number, excerpt in user_words.excerpts.items()]
    state = state_of_work(log)
    for name, label in _STATE_LABELS.items():
        parts[name] = [Excerpt.of_line(line, f"{label}: ") for line in state.get(name, [])[:_MAX_PER_PART]]

    budget = Budget(limit_bytes - size(f"{_ABOUT}\n\n{_STATE_HEADING}"))
    answered = _answers_to_replies(turns, entries, user_words)
    user_words.questions = {entry.turn + 1: entry.excerpt for entry in entries if entry.excerpt in answered}
    for part, count, step_bytes in _STEPS:
        if part == _USER:
            user_words.quote(budget, step_bytes)
        for excerpt in parts.get(part, [])[:count]:
            if excerpt not in answered or budget.show([(answered[excerpt], 0)]):
                budget.grow(excerpt, step_bytes)

    entries.sort(key=lambda entry: (entry.turn, entry.place))
    dialogue = [entry.excerpt.text() for entry in entries if entry.excerpt.shown]
    ending = [excerpt.text() for name in _STATE_LABELS for excerpt in parts[name] if excerpt.shown]
    if not dialogue and state.keys() <= {"branch"}:
        return ""
    return "\n".join([_ABOUT, *dialogue, *(["", _STATE_HEADING, *ending] if ending else [])])


def _prompt_parts(turns: Sequence[Turn], user_words: UserWords) -> dict[str, list[Excerpt]]:
    prompts = user_words.excerpts
    requests = [excerpt for number, excerpt in prompts.items() if turns[number].is_request]
    newest_first = list(reversed(prompts.values()))
    return {"goal": requests[:1], "request": requests[-1:] + newest_first[:1], "prompts": newest_first}


def _agent_parts(turns: Sequence[Turn]) -> tuple[dict[str, list[Excerpt]], list[_Entry]]:
    """The excerpts of each part, newest first, and where each of them stands."""
    parts: dict[str, list[Excerpt]] = {}
    entries: list[_Entry] = []
    seen: set[str] = set()
    for number in reversed(range(len(turns))):
        said = turns[number].said
        answer = turns[number + 1] if number + 1 < len(turns) else None
        for place in reversed(range(len(said))):
            event = said[place]
            part = _part_of(event, is_latest=number == len(turns) - 1)
            is_last = place == len(said) - 1
            if is_last and answer and answer.is_short_answer and len(parts.get(part, [])) == _MAX_PER_PART:
                part = "old questions"  # shown only with their answers
            if len(parts.setdefault(part, [])) == _MAX_PER_PART or event.text in seen:
                continue
            if event.state == State.MID_TURN and entries and agent_words.is_announcement(event.text):
                continue
            seen.add(event.text)
            excerpt = _excerpt(event, answer if is_last else None)
            parts[part].append(excerpt)
            entries.append(_Entry(number, place, excerpt))
    return parts, entries


def _part_of(event: Event, *, is_latest: bool) -> str:
    if event.category in STATEMENTS:
        return "notes"
    if event.category == Category.FINDING:
        return "reports"
    if not is_message(event):
        return "plans"
    if is_latest:
        return "latest"
    return "mid-turn" if event.state == State.MID_TURN else "replies"


def _excerpt(event: Event, answer: Turn | None) -> Excerpt:
    if event.category in STATEMENTS:
        return Excerpt.of_line(event.text, f"agent's {event.category}: ")
    if event.category == Category.FINDING:
        return agent_words.gist(event.text, "subagent: ")
    if not is_message(event):
        return agent_words.outline(event.text, f"{_PLAN_LABELS.get(event.state, 'plan')}: ")
    if answer and (answer.is_short_answer or answers.agrees(answer.text)):
        return agent_words.proposal(event.text, answer.text, "agent: ")
    return agent_words.gist(event.text, "agent: ")


def _answers_to_replies(turns: Sequence[Turn], entries: list[_Entry], user_words: UserWords) -> dict[Excerpt, Excerpt]:
    """For each reply that the user agreed to, refused or answered, that answer. An offer without it would seem open."""
    answered = {}
    for entry in entries:
        answer = user_words.excerpts.get(entry.turn + 1)
        if answer and answer.sentences and 0 <= entry.place == len(turns[entry.turn].said) - 1:
            text = turns[entry.turn + 1].text
            if answers.agrees(text) or answers.refuses(text) or turns[entry.turn + 1].is_short_answer:
                answered[entry.excerpt] = answer
    return answered
