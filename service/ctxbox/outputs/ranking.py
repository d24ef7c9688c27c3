"""The last stage of a search: BM25 with headings, word proximity, exact phrases and freshness, on a few passages."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from ctxbox.base.documents import Candidate, Hit, Passage
from ctxbox.outputs.terms import located_words, terms, word_terms, words
from ctxbox.sessions.search_entries import DIALOGUE_HEADINGS

K1, B = 1.2, 0.75  # BM25's customary values
_HEADING_REPEATS = 2
_PAIR_WEIGHT = 0.4
_PAIR_DISTANCE_TERMS = 3
_PHRASE_WEIGHT = 0.5
_SUPERSEDED_FACTOR = 0.9
_TOOL_EVENT_FACTOR = 0.5  # what was said about a thing tells more than the commands and paths that name it
_FOCUS_CHARS = 200


@dataclass(frozen=True)
class Query:
    text: str
    weights: Mapping[str, float]  # by term, in the order of the query
    fragments: Mapping[str, float]  # lower-case strings that count wherever they occur, even inside a word
    average_length: float


def rarity(passages_with_term: int, passages: int) -> float:
    return math.log(1 + (max(passages - passages_with_term, 0) + 0.5) / (passages_with_term + 0.5))


def term_counts(passage: Passage) -> Counter[str]:
    return Counter(_sequence(passage))


def score(query: Query, candidate: Candidate) -> float:
    """Zero if nothing matches."""
    passage = candidate.passage
    sequence = _sequence(passage)
    damping = K1 * (1 - B + B * len(sequence) / query.average_length)

    def saturated(count: int) -> float:
        return count * (K1 + 1) / (count + damping)

    places: dict[str, list[int]] = {}
    for place, term in enumerate(sequence):
        if term in query.weights:
            places.setdefault(term, []).append(place)
    lowered = passage.text.lower()
    total = sum(query.weights[term] * saturated(len(found)) for term, found in places.items())
    total += sum(weight * saturated(lowered.count(fragment)) for fragment, weight in query.fragments.items())
    for first, second in pairwise(query.weights):
        if first in places and second in places:
            near = sum(second in sequence[at + 1 : at + 1 + _PAIR_DISTANCE_TERMS] for at in places[first])
            total += _PAIR_WEIGHT * min(query.weights[first], query.weights[second]) * saturated(near)
    phrase = query.text.lower()
    if phrase in lowered and words(phrase) != [phrase]:
        total *= 1 + _PHRASE_WEIGHT
    if candidate.is_event and passage.heading not in DIALOGUE_HEADINGS:
        total *= _TOOL_EVENT_FACTOR
    return total


def best(query: Query, scored: Sequence[tuple[float, Candidate]], limit: int) -> list[Hit]:
    """The top hits. A text is shown once, and a run yields to a later run under the same label."""
    latest: dict[str, str] = {}
    hits: dict[str, Hit] = {}
    for points, found in sorted(scored, key=lambda pair: pair[1].age_seconds):
        if points > 0 and found.passage.text not in hits:
            if latest.setdefault(found.source, found.handle) != found.handle:
                points *= _SUPERSEDED_FACTOR
            hits[found.passage.text] = Hit(**vars(found), score=points, focus=0)
    ranked = sorted(hits.values(), key=lambda hit: -round(hit.score, 6))
    return [replace(hit, focus=_focus(query, hit.passage.text)) for hit in ranked[:limit]]


def _sequence(passage: Passage) -> list[str]:
    return terms(passage.text) + terms(passage.heading) * _HEADING_REPEATS


def _focus(query: Query, text: str) -> int:
    """The rarest match in the short stretch that holds the most of the query."""
    lowered = text.lower()
    if words(phrase := query.text.lower()) != [phrase] and (exact := lowered.find(phrase)) >= 0:
        return min(exact, len(text) - 1)
    weights = {**query.weights, **query.fragments}
    matches = [(at, fragment) for fragment in query.fragments if 0 <= (at := lowered.find(fragment)) < len(text)]
    for word in located_words(text):
        matches += [
            (word.start() + max(word[0].find(term), 0), term) for term in word_terms(word[0]) if term in weights
        ]
    matches.sort()
    stretches = (
        {term: at for at, term in matches[index : index + 20] if at - start <= _FOCUS_CHARS}
        for index, (start, _) in enumerate(matches)
    )
    richest = max(stretches, key=lambda stretch: sum(map(weights.__getitem__, stretch)), default=None)
    return richest[max(richest, key=weights.__getitem__)] if richest else 0
