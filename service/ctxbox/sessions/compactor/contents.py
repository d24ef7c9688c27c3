"""Everything that a snapshot could show, as empty excerpts, each in its element."""

from collections.abc import Sequence

from ctxbox.base.text import size
from ctxbox.sessions import agent_words, answers
from ctxbox.sessions.compactor.markup import TIERS
from ctxbox.sessions.dialogue import Turn, is_message, turns_of
from ctxbox.sessions.events import STATEMENTS, Category, Event, State
from ctxbox.sessions.excerpts import Excerpt
from ctxbox.sessions.user_words import UserWords
from ctxbox.sessions.work import state_of_work

_AGENT = "agent: "
_USER = "user: "  # only after a line of the agent's
_MAX_LIST_ENTRIES = 40
_PATH_LISTS = ("changed", "read", "rules")
_COUNTED_LISTS = ("tasks", "changed")  # a part of one could be taken for the whole
_MAX_MESSAGES = 4
_SHORT_MESSAGE_BYTES = 40  # one this short leans on the message before it
_AGREEMENT_LIFE_REQUESTS = 5  # later requests after which an agreed proposal has been carried out or dropped
_PLAN_LABELS: dict[str, str] = {
    State.APPROVED: "approved",
    State.DECLINED: "declined by the user",
    State.NOTED: "agent's note",
}


class Contents:
    """`parts` lists the excerpts by what they are for, the most needed first. One may be in several lists."""

    def __init__(self, events: Sequence[Event]) -> None:
        self._turns = turns_of(events)
        self._placed: list[tuple[float, Excerpt]] = []
        self._questions: dict[int, Excerpt] = {}
        self.user_words = UserWords(self._turns)
        self.parts: dict[str, list[Excerpt]] = {}
        self._totals: dict[str, int] = {}
        requests = [number for number in self.user_words.excerpts if self._turns[number].is_request]
        self._first = requests[0] if requests else 0
        self._current = requests[-1] if requests else 0
        self._add_prompts()
        self._add_proposal()
        self._add_choices()
        self._add_short_answers()
        self._add_messages()
        self._add_records()
        for tag, lines in state_of_work(events).items():
            excerpts = [Excerpt.of_line(line, keeps_ends=tag in _PATH_LISTS) for line in lines[:_MAX_LIST_ENTRIES]]
            self.parts[tag] = [self._place(excerpt, tag) for excerpt in excerpts]
            if tag in _COUNTED_LISTS:
                self._totals[tag] = len(lines)

    def reserved_bytes(self) -> int:
        """The most that the counts of entries left out can take."""
        return sum(size(f"\n{_more(total)}") for total in self._totals.values() if total > 1)

    def sections(self) -> dict[str, list[str]]:
        """The text of what has been shown, by element."""
        sections: dict[str, list[str]] = {tag: [] for tag in TIERS}
        for _, excerpt in sorted(self._placed, key=lambda pair: pair[0]):
            if excerpt.shown:
                sections[excerpt.tags[-1]].append(excerpt.text())
        for tag, total in self._totals.items():
            if 0 < len(sections[tag]) < total:
                sections[tag].append(_more(total - len(sections[tag])))
        return {tag: entries for tag, entries in sections.items() if entries}

    def _place(self, excerpt: Excerpt, tag: str, position: float = 0) -> Excerpt:
        excerpt.tags = (TIERS[tag], tag)
        self._placed.append((position, excerpt))
        return excerpt

    def _tag_of(self, number: int) -> str:
        if number >= self._current:
            return "request"
        return "first" if number <= self._first else "then"

    def _add_prompts(self) -> None:
        prompts = self.user_words.excerpts
        for number, excerpt in prompts.items():
            self._place(excerpt, self._tag_of(number), number)
        last = len(self._turns) - 1
        latest = [number for number in dict.fromkeys((self._current, last)) if number in prompts]
        self.parts["request"] = [prompts[number] for number in latest]
        self.parts["first"] = [prompts[self._first]] if self._first != self._current else []
        leaning = [number for number in reversed(latest) if _leans_back(self._turns[number])]
        self.parts["question"] = [question for number in leaning for question in self._question_before(number)]
        self.parts["previous reply"] = self._question_before(self._current) if self._current else []

    def _question_before(self, number: int) -> list[Excerpt]:
        """The agent's message that a turn answers, if there is one."""
        messages = self._turns[number - 1].messages
        if not messages:
            return []
        if number not in self._questions:
            excerpt = agent_words.proposal(messages[-1].text, self._turns[number].text, _AGENT)
            self.user_words.excerpts[number].label = _USER
            self._questions[number] = self._place(excerpt, self._tag_of(number), number - 0.5)
        return [self._questions[number]]

    def _add_proposal(self) -> None:
        """The latest proposal that is still current, and the user's answer, without which it is never shown."""
        requests = 0
        for number in reversed(self.user_words.excerpts):
            answer = self._turns[number].text
            requests += self._turns[number].is_request
            if requests > _AGREEMENT_LIFE_REQUESTS:
                return
            if [event.state for event in self._turns[number - 1].messages[-1:]] != [State.PROPOSED]:
                continue
            is_being_discussed = number == self._current
            if answers.agrees(answer) or (is_being_discussed and not answers.refuses(answer)):
                self.parts["answer"] = [self.user_words.excerpts[number]]
                self.parts["proposal"] = self._question_before(number)
            return

    def _add_choices(self) -> None:
        """The latest picks from the agent's lists of options, each followed by the option that it picked."""
        picks = [number for number in self.user_words.excerpts if answers.choices(self._turns[number].text)]
        self.parts["choices"] = []
        for number in reversed(picks[-_MAX_MESSAGES:]):
            offers = self._turns[number - 1].messages[-1:]
            if offers and agent_words.offers_options(offers[0].text, self._turns[number].text):
                self.parts["choices"] += [self.user_words.excerpts[number], *self._question_before(number)]

    def _add_short_answers(self) -> None:
        answering = [number for number in self.user_words.excerpts if self._turns[number].is_short_answer]
        for number in answering[-_MAX_LIST_ENTRIES:]:
            (self.user_words.questions[number],) = self._question_before(number)

    def _add_messages(self) -> None:
        """The agent's words since the user's last, or else the reply before those."""
        messages = self._turns[-1].messages
        if not messages:
            answering = [number for number in self.user_words.excerpts if self._turns[number - 1].messages]
            for number in answering[-1:]:
                self.parts["reply"] = [*self._question_before(number), self.user_words.excerpts[number]]
            return
        telling = [event for event in messages[-_MAX_LIST_ENTRIES:] if not agent_words.is_announcement(event.text)]
        if not telling or size(messages[-1].text) > _SHORT_MESSAGE_BYTES:  # the step that it was taking
            telling.append(messages[-1])
        self.parts["reply"] = []
        for age, event in enumerate(list(dict.fromkeys(reversed(telling)))[:_MAX_MESSAGES]):
            if event.state == State.PROPOSED:
                excerpt = agent_words.proposal(event.text, "", _AGENT)
                self.parts["proposal"] = [excerpt, *self.parts.get("proposal", [])]
            else:
                excerpt = agent_words.gist(event.text, _AGENT)
            self.parts["reply"].append(self._place(excerpt, "reply", -age))

    def _add_records(self) -> None:
        """The latest plan, the notes, and the reports of this request's subagents."""
        said = [(number, event) for number, turn in enumerate(self._turns) for event in turn.said]
        plans = [(number, event) for number, event in said if event.category == Category.PLAN and not is_message(event)]
        accepted = [(number, event) for number, event in plans if event.state != State.DECLINED]
        for number, plan in (accepted or plans)[-1:]:
            dating = ", for an earlier request" if number < self._current else ""
            label = f"({_PLAN_LABELS.get(plan.state, 'plan')}{dating}) "
            self.parts["old plan" if dating else "plan"] = [self._place(agent_words.outline(plan.text, label), "plan")]

        # Newest first within each kind, so that no note is shown without a later one that may end it.
        notes = []
        for kind in STATEMENTS:
            of_kind = [(position, event) for position, (_, event) in enumerate(said) if event.category == kind]
            for age, (position, event) in enumerate(reversed(of_kind[-_MAX_LIST_ENTRIES:])):
                notes.append((age, self._place(Excerpt.of_line(event.text, f"agent's {kind}: "), "notes", position)))
        self._totals["notes"] = sum(event.category in STATEMENTS for _, event in said)
        self.parts["notes"] = [excerpt for _, excerpt in sorted(notes, key=lambda pair: pair[0])]

        recent = [event for number, event in reversed(said) if number >= self._current - 1]
        reports = [event.text for event in recent if event.category == Category.FINDING]
        latest = list(dict.fromkeys(reports))[:_MAX_MESSAGES]
        self.parts["findings"] = [self._place(agent_words.gist(text, "subagent: "), "findings") for text in latest]


def _leans_back(turn: Turn) -> bool:
    is_short = size(turn.text) <= _SHORT_MESSAGE_BYTES
    return turn.is_prompt and (is_short or answers.agrees(turn.text) or answers.refuses(turn.text))


def _more(count: int) -> str:
    return f"(+{count} more)"
