"""Turns text into search terms. Stored indexes hold these terms, so a change here needs a migration that reindexes."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain
from string import ascii_lowercase

import Stemmer  # type: ignore[import-not-found]  # ships no types

_CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003134f"
_LETTER = rf"(?:[^\W{_CJK}]|[\u0300-\u036f])"  # macOS saves an accent as a mark after its letter
_SIGN = r"(?:#(?!\w)|\+\+)?+"  # as in C# and C++17
# A word keeps its inner hyphens, its sign and a flag's dashes. Scripts written without spaces give overlapping pairs.
_WORD = re.compile(rf"(?:(?<![\w-])--?)?{_LETTER}++(?:-{_LETTER}++)*+(?a:{_SIGN})|[{_CJK}]++")
_ASCII_WORD = re.compile(rf"(?:\w++|-(?<![\w-]-)-?\w++)(?:-\w++)*+{_SIGN}", re.ASCII)
_STARTS_CJK = re.compile(f"[{_CJK}]").match
_PART = re.compile(r"[A-Z]{2,}+s(?![a-z])|[A-Z]+(?=[A-Z][a-z])|[A-Z]?[a-z]++|[A-Z]++|[0-9]++")
_HEX = re.compile(r"[0-9a-fA-F]{7,}").fullmatch
# Unicode does not decompose ł, ø, đ, ı or æ, but their names give their plain letters.
_LATIN_NAME = re.compile(r"LATIN (SMALL|CAPITAL) (?:LETTER|LIGATURE) (?:DOTLESS )?([A-Z]|AE|OE)(?: WITH .*)?").fullmatch
_SEPARATORS = re.compile(r"[-_]+")
_CACHED_WORDS = 40_000
_CACHED_WORD_CHARS = 48
_CACHED_WORD_TERMS = 6
_MAX_TERM_CHARS = 128

_STOP_WORDS = """
    a about an and are as at be been by can could did do does for from had has have how i if in into is it its me my
    of on or our s should so such t than that the their them then there these they this those to was we were what when
    where which while who why will with would you your
    什么 怎么 怎样 如何 为什 哪些 哪个 哪里 请问 是否 一下 可以
"""
_STOPS = frozenset(_STOP_WORDS.split())
_stem_english = Stemmer.Stemmer("english", 0).stemWord
_STEMMERS = {  # by the script's name in Unicode
    "CYRILLIC": Stemmer.Stemmer("russian", 0).stemWord,
    "GREEK": Stemmer.Stemmer("greek", 0).stemWord,
}


def words(text: str) -> list[str]:
    return (_ASCII_WORD if text.isascii() else _WORD).findall(text)


def located_words(text: str) -> Iterator[re.Match[str]]:
    return (_ASCII_WORD if text.isascii() else _WORD).finditer(text)


def terms(text: str) -> list[str]:
    return list(chain.from_iterable(map(_cache.__getitem__, words(text))))


def word_terms(word: str) -> tuple[str, ...]:
    """`getUserName`, `get_user_name` and `get-user-name` give the same terms: each part, then the parts joined."""
    return _cache[word]


def is_cjk(word: str) -> bool:
    return bool(_STARTS_CJK(word))


def respellings(word: str) -> set[str]:
    """The terms of every word that is one slip of the fingers away."""
    word = word.lower()
    edits = set()
    for cut in range(len(word) + 1):
        left, right = word[:cut], word[cut:]
        edits |= {left + right[1:], left + right[1:2] + right[:1] + right[2:]}
        edits |= {left + letter + rest for letter in ascii_lowercase for rest in (right, right[1:])}
    return {_stem_english(edit) for edit in edits - _STOPS}


def _terms(word: str) -> tuple[str, ...]:
    if is_cjk(word):
        word = unicodedata.normalize("NFKC", word)  # half-width kana become full
        pairs = (word[at : at + 2] for at in range(max(len(word) - 1, 1)))
        return tuple(pair for pair in pairs if pair not in _STOPS)
    bare = word.rstrip("#+")
    sign = word[len(bare) :]
    pieces = [piece for piece in _SEPARATORS.split(_without_accents(bare)) if piece]
    parts = [part.casefold() for piece in pieces for part in _parts(piece)]
    found = [_stem(part) for part in parts if part not in _STOPS]
    if len(parts) > 1:
        found.append(_stem("".join(parts)))
    if sign and parts:
        found.append(parts[-1] + sign)
    if word.startswith("-") and not word[-1].isdigit():
        found.append(word)
    return tuple(term[:_MAX_TERM_CHARS] for term in found)


def _without_accents(word: str) -> str:
    if word.isascii():
        return word
    return "".join(map(_plain_letter, unicodedata.normalize("NFKC", word)))


def _plain_letter(letter: str) -> str:
    if letter in "йЙ":  # a letter of its own, by which the Russian stemmer knows many endings
        return letter
    if latin := _LATIN_NAME(unicodedata.name(letter, "")):
        return latin[2].lower() if latin[1] == "SMALL" else latin[2]
    return "".join(char for char in unicodedata.normalize("NFD", letter) if not unicodedata.combining(char))


def _stem(part: str) -> str:
    script = "" if part.isascii() else unicodedata.name(part[-1], "").partition(" ")[0]
    stem: str = _STEMMERS.get(script, _stem_english)(part)
    return stem or part


def _parts(piece: str) -> list[str]:
    if not piece.isascii() or _HEX(piece):
        return [piece]
    parts = _PART.findall(piece)
    is_random = len(parts) > 3 and len(piece) < 3 * len(parts)  # base64 and the like: the parts mean nothing
    return [piece] if is_random else parts


class _Cache(dict[str, tuple[str, ...]]):
    """Unlike `lru_cache`, this can leave out long words, which would take the most memory and seldom recur."""

    def __missing__(self, word: str) -> tuple[str, ...]:
        found = _terms(word)
        if len(word) <= _CACHED_WORD_CHARS and len(found) <= _CACHED_WORD_TERMS:
            if len(self) >= _CACHED_WORDS:
                self.clear()
            self[word] = found
        return found


_cache = _Cache()
