"""Shorter English and Chinese prose with the same meaning. In any doubt, the longer text stays."""

import re

from ctxbox.compressor.prose import rules
from ctxbox.compressor.prose.protection import NEGATION, PLACEHOLDER, UNMARKED_QUOTATION, editable, mask
from ctxbox.compressor.prose.repeats import Said, split_sentences
from ctxbox.compressor.prose.rules import Level

__all__ = ["Level", "compress_prose", "signals_confusion"]

MAX_PROSE_CHARS = 200_000  # longer text is not a reply, and passes through
_PROMPT_END_CHARS = 2_000  # people write at either end of what they paste
_MAX_SENTENCE_CHARS = 600

_LATIN_WORD = re.compile(r"[^\W\d_\u4e00-\u9fff]+(?:'[a-z]+)?")
_HAN = re.compile("[\u4e00-\u9fff]")
_KANA_OR_HANGUL = re.compile("[\u3040-\u30ff\uac00-\ud7af]")
_PLAIN_WORD = re.compile(r"[a-z]+(?:['’-][a-z]+)*(?![\w\ue000-\uf8ff])")


def compress_prose(text: str, *, level: Level = Level.SAFE) -> str:
    """A whole message without its filler: never longer, and never emptied."""
    if len(text) > MAX_PROSE_CHARS:
        return text
    body = text.removeprefix("\ufeff")
    lines = body.split("\n")
    free = editable(lines)
    if not _is_known_language("\n".join(lines[index] for index in free)):
        return text
    # Without `Said`, narration is shortened instead of dropped: the second try is for a message that has nothing else.
    for said in (Said(), None) if level == Level.TIGHT else (None,):
        result = _compress(lines, free, level, said)
        if result.strip():
            return text[: len(text) - len(body)] + result
    return text


def signals_confusion(prompt: str) -> bool:
    """Whether the user, in English or Chinese, says that they did not follow or asks for a fuller explanation."""
    if len(prompt) > 2 * _PROMPT_END_CHARS:
        prompt = f"{prompt[:_PROMPT_END_CHARS]}\n{prompt[-_PROMPT_END_CHARS:]}"
    own_words = " ".join(re.split("`+", prompt)[::2]) if prompt.count("`") % 2 == 0 else prompt
    return rules.CONFUSION.search(own_words.strip()) is not None


def _compress(lines: list[str], free: set[int], level: Level, said: Said | None) -> str:
    """Shorten the lines whose indexes are in `free`. One that goes takes the blank lines after it along."""
    filled = [index for index, line in enumerate(lines) if line.strip()]
    kept: list[str] = []
    dropped = False
    for index, line in enumerate(lines):
        if index in free:
            line = _line(line, level, said, is_first=index == filled[0], is_last=index == filled[-1])
            dropped = not line.strip()
        elif line.strip():
            dropped = False
        if not dropped:
            kept.append(line)
    if not dropped:
        return "\n".join(kept)
    ending = "\r\n" if lines[filled[-1]].endswith("\r") else "\n"
    return "\n".join(kept).rstrip("\r\n") + ("" if lines[-1] else ending)


def _is_known_language(text: str) -> bool:
    if _HAN.search(text):
        return not _KANA_OR_HANGUL.search(text)
    words = _LATIN_WORD.findall(text.replace("’", "'"))
    return sum(bool(rules.ENGLISH_WORD.fullmatch(word)) for word in words) * 12 >= len(words)


def _line(line: str, level: Level, said: Said | None, *, is_first: bool, is_last: bool) -> str:
    body = line.rstrip()
    masked = mask(body)
    if masked is None:
        return line
    sentences = split_sentences(masked.text)
    is_summary = is_last and rules.SUMMARY.match(body) is not None
    if said and is_summary and all(_is_plain(text) and said.is_repeated_by(text) for text, _ in sentences):
        return ""
    kept: list[str] = []
    following = ""
    for sentence, space in reversed(sentences):
        is_pleasantry = (is_first or is_last) and _is_pleasantry(sentence, following)
        is_narration = said is not None and _is_narration(sentence, kept[-1] if kept else "", is_last)
        if not (is_pleasantry or is_narration):
            kept.append(_rewrite(sentence, level) + space)
        following = sentence
    if said:
        for sentence, _ in sentences:
            said.add(sentence)
    return masked.restore("".join(reversed(kept))).rstrip() + line[len(body) :]


def _is_plain(sentence: str) -> bool:
    return len(sentence) <= _MAX_SENTENCE_CHARS and not PLACEHOLDER.search(sentence) and not NEGATION.search(sentence)


def _is_pleasantry(sentence: str, following: str) -> bool:
    opens_an_offer = rules.ASSENT.fullmatch(sentence) and rules.OFFER.match(following)
    return bool(rules.PLEASANTRY.fullmatch(sentence) or opens_an_offer)


def _is_narration(sentence: str, next_kept: str, is_last: bool) -> bool:
    if not _is_plain(sentence) or rules.REFERS_BACK.match(next_kept):
        return False
    if sentence.endswith((":", "：")) and not is_last:  # it introduces what follows
        return False
    return bool(rules.NARRATION.fullmatch(sentence) and not rules.SUBSTANCE.search(sentence))


def _rewrite(sentence: str, level: Level) -> str:
    if len(sentence) > _MAX_SENTENCE_CHARS:
        return sentence
    is_literal = NEGATION.search(sentence) or UNMARKED_QUOTATION.search(sentence)
    for rule in rules.REWRITES:
        if (rule.level is Level.SAFE or level == Level.TIGHT) and (rule.leads or not is_literal):
            for match in reversed(list(rule.pattern.finditer(sentence))):
                start, rest = sentence[: match.start()], match.expand(rule.replacement) + sentence[match.end() :]
                sentence = _join(start, rest, was_capital=sentence[0].isupper()) or sentence
    return sentence


def _join(start: str, rest: str, *, was_capital: bool) -> str | None:
    """The two sides of a cut, with the capital put right. None if that cannot be done for certain."""
    word = _PLAIN_WORD.match(rest)
    if not start and was_capital and rest[:1].islower():
        # An unknown word may be a name such as npm, which a capital would change.
        return rest[0].upper() + rest[1:] if word and rules.COMMON_WORD.fullmatch(word[0]) else None
    return start + rest
