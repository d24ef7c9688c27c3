"""One query, start to finish: weigh its terms, mend typos, gather candidates from Postgres, rank them."""

from collections import Counter
from collections.abc import Collection
from functools import partial
from itertools import accumulate

from ctxbox.base.documents import Result, Scope
from ctxbox.outputs import ranking
from ctxbox.outputs.index_entries import term_keys
from ctxbox.outputs.terms import is_cjk, respellings, terms, word_terms, words
from ctxbox.scheduling.pacing import paced
from ctxbox.store.search import SCAN_BYTES, Corpus, SearchStore

_MAX_TERMS = 48
_MAX_RESPELLED_WORDS = 3
_MAX_FRAGMENTS = 4
_MAX_SCANNED_TERMS = 12
_RESPELLED_WEIGHT = 0.7
_NOMINATING_POSTINGS = 12_000  # commoner terms still count in the score, but nominate no passages
_SMALL_SCOPE_PASSAGES = 200
_EXTRA_CANDIDATES = 15
_EXTRA_CANDIDATES_PER_HIT = 5  # in a session, the best passages by BM25 are often all commands
_USUAL_LENGTH_TERMS = 150


async def search(store: SearchStore, scope: Scope, corpus: Corpus, text: str, limit: int) -> Result:
    wanted = list(dict.fromkeys(terms(text)))[:_MAX_TERMS]
    count = limit + max(_EXTRA_CANDIDATES, _EXTRA_CANDIDATES_PER_HIT * limit)
    # Unindexed text comes first: in the other order, a passage indexed in between would be missed by both.
    found = await store.scan(scope, _stems(wanted), count, unindexed_only=True) if corpus.backlog and wanted else []
    frequency = await _frequencies(store, scope, wanted)
    async for candidate in paced(found):
        frequency.update(frequency.keys() & ranking.term_counts(candidate.passage).keys())
    unknown = [word for word in dict.fromkeys(words(text)) if _is_unknown(word, frequency)]
    guesses = await _guesses(store, scope, unknown, frequency)
    frequency.update(guesses)
    average = corpus.terms / corpus.indexed if corpus.terms else _USUAL_LENGTH_TERMS

    def weigh(term: str) -> float:
        return ranking.rarity(frequency.get(term, 0), corpus.passages) * (_RESPELLED_WEIGHT if term in guesses else 1)

    known = sorted(filter(frequency.__getitem__, frequency), key=frequency.__getitem__)
    if known:
        nominators = _nominators([frequency[term] for term in known], corpus)
        keys = dict(zip(term_keys(scope.owner, known), map(weigh, known), strict=True))
        rank = partial(store.rank, scope, keys, average_length=average, k1_and_b=(ranking.K1, ranking.B), count=count)
        ranked = await rank(nominators)
        if len(ranked) < limit and 0 < nominators < len(known):  # the rare terms led to too few passages in scope
            ranked = await rank(len(known))
        found += ranked

    fragments = [word.lower().lstrip("-") for word in unknown if not found or _is_id(word) or len(wanted) == 1]
    fragments = fragments[:_MAX_FRAGMENTS] if found else [*fragments[:_MAX_FRAGMENTS], text.lower()]
    if fragments:
        found += await store.scan(scope, fragments, count, unindexed_only=False)

    weights = {term: weigh(term) for term in frequency}
    query = ranking.Query(text, weights, dict.fromkeys(fragments, ranking.rarity(0, corpus.passages)), average)
    scored = [(ranking.score(query, candidate), candidate) async for candidate in paced(found)]
    note = "Some text is still being indexed, so the order is approximate." if corpus.backlog else ""
    if corpus.is_beyond_a_scan and (fragments or corpus.backlog):
        note += f" Only the newest {SCAN_BYTES >> 20} MiB were scanned for parts of words; a `source` narrows that."
    return Result(text, tuple(ranking.best(query, scored, limit)), note.strip())


async def _frequencies(store: SearchStore, scope: Scope, wanted: Collection[str]) -> Counter[str]:
    """How many of the owner's passages hold each term, zeros included."""
    counts = await store.frequencies(term_keys(scope.owner, wanted)) if wanted else []
    return Counter(dict(zip(wanted, counts, strict=True)))


async def _guesses(store: SearchStore, scope: Scope, unknown: list[str], frequency: Counter[str]) -> Counter[str]:
    """For words that occur nowhere, the commonest near spellings that do."""
    guesses: Counter[str] = Counter()
    bare = (word.replace("_", "").replace("-", "") for word in unknown)
    spellable = [word for word in bare if word.isascii() and word.isalpha() and 4 <= len(word) <= 32]
    for word in spellable[:_MAX_RESPELLED_WORDS]:
        near = await _frequencies(store, scope, respellings(word) - frequency.keys())
        guesses |= Counter(dict(near.most_common(2)))
    return guesses


def _nominators(frequencies: list[int], corpus: Corpus) -> int:
    """How many of the rarest terms nominate passages. A small scope needs none: all of it is scored."""
    if corpus.visible <= _SMALL_SCOPE_PASSAGES:
        return 0
    affordable = _NOMINATING_POSTINGS * corpus.passages / corpus.visible  # those out of scope are dropped cheaply
    return max(2, sum(total <= affordable for total in accumulate(frequencies)))


def _is_unknown(word: str, frequency: Counter[str]) -> bool:
    if is_cjk(word):
        return len(word) == 1  # the index holds pairs
    whole = [term for term in word_terms(word) if not term.startswith("-")][-1:]
    return bool(whole) and not frequency[whole[0]]


def _is_id(word: str) -> bool:
    return len(word) >= 4 and any(map(str.isdigit, word))


def _stems(wanted: list[str]) -> list[str]:
    """The longest terms, as running text holds them: the stem of "retry" is "retri", which it does not."""
    stems = (term.removesuffix("i") if len(term) > 3 else term for term in wanted)
    return sorted(stems, key=len, reverse=True)[:_MAX_SCANNED_TERMS]
