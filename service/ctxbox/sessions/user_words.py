"""Decides which of the user's sentences are quoted first. It never changes one.

Short sentences go first, by their bytes, so that English and Chinese compete alike. Retractions and what sounds like a
rule go sooner. Questions, one-off orders and sentences whose words many others repeat go later. These guesses only
rank. So that a quotation does not mislead, a statement comes with the later sentence that may have changed it.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ctxbox.base.text import size
from ctxbox.sessions import sentences
from ctxbox.sessions.dialogue import Turn
from ctxbox.sessions.events import DECLINED_CALL, Category
from ctxbox.sessions.excerpts import Budget, Excerpt, Place, with_lead_ins
from ctxbox.sessions.extraction.statements import category_of, retracts
from ctxbox.sessions.sentences import Sentence

_READ_LIMIT_CHARS = 50_000  # of all prompts together
_PROMPT_OVERHEAD_CHARS = 100  # so that the limit bounds the number of prompts too
_RECENT_TURNS = 8  # are read whatever the limit,
_RECENT_TURN_CHARS = 8000  # unless they are longer than this
_WHOLE_PROMPT_BYTES = 140  # a prompt this short is quoted whole or not at all
_PASTED_LINES = 3

# Sentences are quoted shortest first. Each factor makes one count as that much longer.
_RULES = (Category.CONSTRAINT, Category.REJECTED)
_RULE_FACTOR = 0.2
_STATEMENT_FACTOR = 0.5
_RETRACTION_FACTOR = 0.1  # it may overrule any sentence that is quoted, in other words
_PROMINENT_FACTOR = 0.5  # the first request, and the recent ones
_RECENT_REQUESTS = 4
_ERRAND_FACTOR = 1.5  # a question or a one-off order was dealt with at the time; a plain remark may still hold
_PASTE_FACTOR = 4
_FRAGMENT_FACTOR = 4  # "Ship it." means nothing away from its place
_FRAGMENT_BYTES = 24
_CHANCE_REPEATS = 3  # this many sentences may have most of their words in common by chance
_LONG_PROMPT_BYTES = 600  # a long prompt is mostly detail, or someone else's text
_LEAST_BYTES = 40  # a shorter sentence seldom says more for its size

_ERRAND = re.compile(
    r"(?:(?:ok|okay|now|please|then),? )*(?:can you|add|fix|run|show|tell|list|look|check|explain|print|update|rename"
    r"|move|remove|commit|push|open|try|find|compare|create|summari[sz]e)\b"
    r"|(?:请|再|先|帮我)?(?:把|给|加|看|查|跑|列|更新|解释|检查|对比|提交|修)|.{0,20}一下",
    re.IGNORECASE,
)

_MAX_REVISIONS = 3
_SHARED_WEIGHT = 0.3  # of a statement's words, which a later sentence must repeat to be about the same thing
_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"  # kana and Chinese characters
_WORD = re.compile(rf"(?=([\u30a0-\u30ff\u4e00-\u9fff]{{2}}))|[^\W\d_{_UNSPACED}][^\W{_UNSPACED}]{{2,}}")
_STEM_LETTERS = 5
_COMMON = frozenset(
    """the and but for you can don not never alway must shoul would could this that with from have has are was were
    any all use now pleas let just also then what when how why too make sure need want does our its there into
    不要 不能 必须 可以 现在 我们 一下 这个 那个""".split()  # noqa: SIM905 - a list would take a line for each word
)


@dataclass(frozen=True, eq=False)
class _Candidate:
    turn: int
    excerpt: Excerpt
    index: int
    category: Category | None
    rank: float  # the lowest is quoted first
    words: frozenset[str]
    is_retraction: bool


class UserWords:
    """An excerpt for each turn that was read, by the turn's index, and the order in which to fill them."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        self.excerpts = {number: _excerpt(turns[number].text) for number in _turns_to_read(turns)}
        self.questions: dict[int, Excerpt] = {}  # by the turn that answers each; a short answer needs its own
        self._turns = turns
        latest: dict[str, _Candidate] = {}  # of a sentence that was repeated, the last time counts
        requests = [number for number in self.excerpts if turns[number].is_request]
        prominent = requests[:1] + requests[-_RECENT_REQUESTS:]
        for number, excerpt in self.excerpts.items():
            for candidate in _candidates(turns[number], number, excerpt, is_prominent=number in prominent):
                latest[excerpt.sentences[candidate.index].text] = candidate
        candidates = _with_near_repeats_last(list(latest.values()))
        self._candidates = sorted(candidates, key=lambda candidate: (candidate.rank, -candidate.turn))
        self._holders: defaultdict[str, list[_Candidate]] = defaultdict(list)
        self._retractions: dict[int, _Candidate] = {}  # by turn
        for candidate in self._candidates:
            if candidate.is_retraction:
                self._retractions.setdefault(candidate.turn, candidate)
            for word in candidate.words:
                self._holders[word].append(candidate)

    def quote(self, budget: Budget, limit_bytes: int) -> None:
        """Spends up to this much on further sentences, each with those that it could mislead without."""
        floor = max(budget.room_bytes - limit_bytes, 0)
        for candidate in self._candidates:
            is_shown = candidate.index in candidate.excerpt.shown
            text = candidate.excerpt.sentences[candidate.index].text
            if not is_shown and size(text) >= budget.room_bytes - floor:
                continue
            asked = self._question_for(candidate)
            if asked or candidate.category or not self._turns[candidate.turn].is_short_answer:
                budget.show(asked + self._with_revisions(candidate))

    def _question_for(self, candidate: _Candidate) -> list[Place]:
        question = self.questions.get(candidate.turn)
        if question is None or not self._turns[candidate.turn].is_short_answer:
            return []
        return [(question, index) for index in question.order[:1]]

    def _with_revisions(self, candidate: _Candidate) -> list[Place]:
        chain = [candidate]
        while len(chain) <= _MAX_REVISIONS and chain[-1].category:
            revision = self._revision_of(chain[-1])
            if revision is None:
                break
            chain.append(revision)
        # "No wait, scratch that" names nothing: it is about the prompt before it.
        chain += [self._retractions[each.turn + 1] for each in chain if each.turn + 1 in self._retractions]
        return [place for each in chain for place in with_lead_ins(each.excerpt, each.index)]

    def _revision_of(self, statement: _Candidate) -> _Candidate | None:
        """The later sentence that shares the most of a statement's rare words, if it shares enough."""
        weights = {word: math.log(1 + len(self._candidates) / len(self._holders[word])) for word in statement.words}
        shared: defaultdict[_Candidate, float] = defaultdict(float)
        for word in sorted(weights):
            for other in self._holders[word]:
                if other.turn > statement.turn:
                    shared[other] += weights[word]
        enough = _SHARED_WEIGHT * sum(weights.values())
        related = [other for other, weight in shared.items() if weight >= enough]
        return max(related, key=lambda other: (bool(other.category), shared[other], other.turn), default=None)


def _with_near_repeats_last(candidates: Sequence[_Candidate]) -> Iterator[_Candidate]:
    """A sentence counts as longer by the number of sentences that have its words, which holds in any language."""
    holders = Counter(word for candidate in candidates for word in candidate.words)
    for candidate in candidates:
        counts = sorted(holders[word] for word in candidate.words)
        repeats = counts[len(counts) // 3] if counts else 1  # two thirds of its words are at least this common
        if candidate.category or repeats <= _CHANCE_REPEATS:
            yield candidate
        else:
            yield replace(candidate, rank=candidate.rank * repeats / _CHANCE_REPEATS)


def _turns_to_read(turns: Sequence[Turn]) -> list[int]:
    """The first request and the latest turns; then, up to the limit, the shortest, those with statements first."""
    spoken = [number for number, turn in enumerate(turns) if turn.text]
    first_request = next((number for number in spoken if turns[number].is_request), None)
    last_request = next((number for number in reversed(spoken) if turns[number].is_request), None)
    recent = [number for number in spoken[-_RECENT_TURNS:] if len(turns[number].text) <= _RECENT_TURN_CHARS]
    chosen = {number for number in (first_request, last_request, *spoken[-1:], *recent) if number}
    room = _READ_LIMIT_CHARS
    for number in sorted(spoken, key=lambda at: (_factor_of_turn(turns[at]), len(turns[at].text), -at)):
        cost = len(turns[number].text) + _PROMPT_OVERHEAD_CHARS
        if cost <= room:
            chosen.add(number)
            room -= cost
    return sorted(chosen)


def _factor_of_turn(turn: Turn) -> float:
    return min((_factor_of(statement.category) for statement in turn.statements), default=1)


def _factor_of(category: Category | None) -> float:
    if category is None:
        return 1
    return _RULE_FACTOR if category in _RULES else _STATEMENT_FACTOR


def _excerpt(prompt: str) -> Excerpt:
    """A request's point is most often at its start or its end. Of its pastes, only the last lines can be shown."""
    if size(prompt) <= _WHOLE_PROMPT_BYTES:
        lines = sentences.printable(prompt).split("\n")
        return Excerpt([Sentence("\n".join(filter(None, map(str.strip, lines))))], [0])
    parts = sentences.split(prompt)
    lead_ins = {part.lead_in for part in parts} - {0}
    own = [index for index, part in enumerate(parts) if not part.pasted and index not in lead_ins]
    pasted = [index for index, part in enumerate(parts) if part.pasted]
    openings = [index for index in own if parts[index].space_before == "\n"]
    order = own[:1] + own[-1:] + openings + own + pasted[::-1][:_PASTED_LINES]
    return Excerpt(parts, list(dict.fromkeys(order)), keeps_ends=True)


def _candidates(turn: Turn, number: int, excerpt: Excerpt, *, is_prominent: bool) -> Iterator[_Candidate]:
    if turn.is_prompt and not turn.is_request:
        return
    turn_factor = _PROMINENT_FACTOR if is_prominent else 1
    if size(turn.text) <= _WHOLE_PROMPT_BYTES and all(part.pasted for part in sentences.split(turn.text)):
        turn_factor *= _PASTE_FACTOR
    own_bytes = sum(size(sentence.text) for sentence in excerpt.sentences if not sentence.pasted)
    dilution = math.sqrt(1 + own_bytes / _LONG_PROMPT_BYTES)
    lead_ins = {sentence.lead_in for sentence in excerpt.sentences}
    categories: dict[int | None, Category | None] = {}
    for index, sentence in enumerate(excerpt.sentences):
        marks = _marks(sentence.text, turn)
        inherited = categories.get(sentence.lead_in) if sentence.is_list_item else None  # "Never:", then a list
        category = categories[index] = min(marks, key=_factor_of, default=inherited)
        if sentence.pasted or (index in lead_ins and not marks) or not any(map(str.isalnum, sentence.text)):
            continue
        length = sum(size(excerpt.sentences[at].text) for _, at in with_lead_ins(excerpt, index))
        is_retraction = category is not None and retracts(sentence.text)
        factor = _RETRACTION_FACTOR if is_retraction else _factor_of(category)
        rank = max(length, _LEAST_BYTES) * turn_factor * dilution * factor
        if is_prominent and sentence.is_list_item and not category:  # a requirement, in any language
            rank *= _STATEMENT_FACTOR
        if category not in _RULES:
            rank *= dilution
        if sentence.text.endswith(("?", "？", "吗")) or (not category and _ERRAND.match(sentence.text)):
            rank *= _ERRAND_FACTOR
        if not category and length < _FRAGMENT_BYTES:
            rank *= _FRAGMENT_FACTOR
        yield _Candidate(number, excerpt, index, category, rank, _words(sentence.text), is_retraction)


def _marks(sentence: str, turn: Turn) -> list[Category]:
    """What extraction took the sentence for. A stored statement may be only a clause of it."""
    if turn.text.startswith(DECLINED_CALL):
        return list(filter(None, [category_of(sentence)]))
    if not turn.is_prompt:  # an answer to the agent's question
        return [Category.DECISION]
    return [statement.category for statement in turn.statements if statement.text in sentence]


def _words(sentence: str) -> frozenset[str]:
    """The starts of words, and pairs of characters where a script has no spaces."""
    found = _WORD.finditer(sentence[:600].lower())
    return frozenset(word[1] or word[0][:_STEM_LETTERS] for word in found) - _COMMON
