"""Recognising a sentence that says nothing new."""

import re

from ctxbox.compressor.prose.protection import NEGATION
from ctxbox.compressor.prose.rules import SUMMARY

_MAX_COMPARED_SENTENCES = 300

_WORD = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+")
_SENTENCE_END = re.compile(
    r"((?<=[.!?])(?<!\b[a-zA-Z]\.)(?<!\betc\.)(?<!\bvs\.) ++(?=[^a-z🎉])|(?<=[。！？]) *+(?=[^）)]))"
)
_CLAUSE_END = re.compile(r", and |[;；，]")
_GLUE = frozenset({"a", "an", "the", "的", "了"})
_QUALIFIED = re.compile(r"\b(?:if|may|might|could|would|should|whether|when)\b|[?？]|如果|可能", re.IGNORECASE)


def split_sentences(text: str) -> list[tuple[str, str]]:
    """Each sentence, with the space that follows it."""
    parts = _SENTENCE_END.split(text)
    return list(zip(parts[::2], [*parts[1::2], ""], strict=True))


class Said:
    """What the reader has been told so far in this message."""

    def __init__(self) -> None:
        self._statements: list[str] = []

    def add(self, sentence: str) -> None:
        if not NEGATION.search(sentence) and not _QUALIFIED.search(sentence):
            self._statements.append(_words(sentence))

    def is_repeated_by(self, summary: str) -> bool:
        """Whether each clause was stated before in the same words. Shared vocabulary could hide a new conclusion."""
        body = summary[match.end() :] if (match := SUMMARY.match(summary)) else summary
        statements = self._statements[-_MAX_COMPARED_SENTENCES:]
        clauses = map(_words, _CLAUSE_END.split(body))
        return all(clause.count(" ") > 3 and any(clause in statement for statement in statements) for clause in clauses)


def _words(sentence: str) -> str:
    return f" {' '.join(word for word in _WORD.findall(sentence.lower()) if word not in _GLUE)} "
