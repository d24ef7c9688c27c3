"""Shorter English and Chinese prose with the same meaning. In any doubt, the longer text stays."""

import re

from ctxbox.compressor.prose import rules
from ctxbox.compressor.prose.protection import LIST_MARKER, NEGATION, PLACEHOLDER, UNMARKED_QUOTATION, editable, mask
from ctxbox.compressor.prose.repeats import Said, split_sentences
from ctxbox.compressor.prose.rules import Level

__all__ = ["Level", "compress_chunk", "compress_prose", "signals_confusion"]

MAX_PROSE_CHARS = 200_000  # longer text is not a reply, and passes through
_PROMPT_END_CHARS = 2_000  # people write at either end of what they paste
_MAX_SENTENCE_CHARS = 600

_LATIN_WORD = re.compile(r"[^\W\d_\u4e00-\u9fff]+(?:'[a-z]+)?")
_HAN = re.compile("[\u4e00-\u9fff]")
_KANA_OR_HANGUL = re.compile("[\u3040-\u30ff\uac00-\ud7af]")
_ARTICLE = re.compile(r"(?<![\w'’-])(an?) $", re.IGNORECASE)
_PLAIN_WORD = re.compile(r"[a-z]+(?:['’-][a-z]+)*(?![\w\ue000-\uf8ff])")
_DOUBTFUL_SOUND = re.compile(r"u(?!n[^i]|[pg])|eu|one|once|ho[nu]|hei|[^aeiouy]{3}|.\b")


def compress_prose(text: str, *, level: Level = Level.SAFE) -> str:
    """A whole message without its filler: never longer, and never emptied."""
    if len(text) > MAX_PROSE_CHARS:
        return text
    body = text.removeprefix("\ufeff")
    lines = body.split("\n")
    flags = editable(lines)
    # Without `Said`, narration is shortened instead of dropped: the second try is for a message that has nothing else.
    for said in (Said(), None) if level == Level.TIGHT else (None,):
        result = _compress(lines, flags, level, said)
        if result.strip():
            return text[: len(text) - len(body)] + result
    return text


def compress_chunk(chunk: str, *, before: str = "", final: bool = True) -> str:
    """One piece of a streamed message, at the `safe` level. `before` is the original text of the pieces before it.

    A line that began before the chunk, or that a later chunk will finish, is left alone. The result may be empty.
    """
    if len(before) + len(chunk) > MAX_PROSE_CHARS:
        return chunk
    lines = chunk.split("\n")
    flags = editable((before + chunk).split("\n"))[-len(lines) :]
    if before and not before.endswith("\n"):
        flags[0] = False
    if not final:
        flags[-1] = False
    result = _compress(lines, flags, Level.SAFE, None, opens=not before and (final or len(lines) > 1), ends=final)
    return result if result.strip() or before or not final else chunk


def signals_confusion(prompt: str) -> bool:
    """Whether the user, in English or Chinese, says that they did not follow or asks for a fuller explanation."""
    if len(prompt) > 2 * _PROMPT_END_CHARS:
        prompt = f"{prompt[:_PROMPT_END_CHARS]}\n{prompt[-_PROMPT_END_CHARS:]}"
    own_words = " ".join(re.split("`+", prompt)[::2]) if prompt.count("`") % 2 == 0 else prompt
    return rules.CONFUSION.search(own_words.strip()) is not None


def _compress(
    lines: list[str], flags: list[bool], level: Level, said: Said | None, *, opens: bool = True, ends: bool = True
) -> str:
    prose = [line for line, flag in zip(lines, flags, strict=True) if flag]
    if not _is_known_language("\n".join([lines[0], *prose])):
        return "\n".join(lines)
    last = max((index for index, line in enumerate(lines) if line.strip()), default=0)
    kept: list[str] = []
    dropped = False
    for index, line in enumerate(lines):
        if not line.strip():
            if not (dropped and flags[index] and index < len(lines) - 1 and not (kept and kept[-1].strip())):
                kept.append(line)
            continue
        previous, following = lines[index - 1] if index else "", lines[index + 1] if index < last else ""
        is_free = flags[index] and not _is_wrapped(previous, line) and not _is_wrapped(line, following)
        if index == 0 and opens:
            line = _without_greeting(line)
        shorter = _line(line, level, said, is_last=index == last) if is_free else line
        dropped = not shorter.strip()
        if not dropped:
            kept.append(shorter)
    if dropped and opens and ends:
        body = "\n".join(kept).rstrip("\r\n")
        return body + ("" if lines[-1] else "\r\n" if lines[last].endswith("\r") else "\n")
    return "\n".join(kept)


def _is_known_language(text: str) -> bool:
    if _HAN.search(text):
        return not _KANA_OR_HANGUL.search(text)
    words = _LATIN_WORD.findall(text.replace("’", "'"))
    return sum(bool(rules.ENGLISH_WORD.fullmatch(word)) for word in words) * 12 >= len(words)


def _without_greeting(line: str) -> str:
    """A pleasantry that opens the message is no part of the warning or the command that follows it on the line."""
    for sentence, space in split_sentences(line[:_MAX_SENTENCE_CHARS])[:-1]:
        if not rules.PLEASANTRY.fullmatch(sentence):
            break
        line = line[len(sentence + space) :]
    return line


def _is_wrapped(line: str, following: str) -> bool:
    """Whether a sentence runs on over the line break, where no rule can see all of it."""
    return (line.rstrip()[-1:].isalpha() or line.rstrip().endswith(",")) and following.lstrip()[:1].islower()


def _line(line: str, level: Level, said: Said | None, *, is_last: bool) -> str:
    item = LIST_MARKER.match(line)
    start = item.end() if item else len(line) - len(line.lstrip())
    body = line[start:].rstrip()
    masked = None if line.startswith(("    ", "\t")) else mask(body)
    # Prose starts with a capital; a command or a pasted message often does not.
    if masked is None or body[:1].islower():
        return line
    sentences = split_sentences(masked.text)
    is_summary = is_last and rules.SUMMARY.match(body) is not None
    if said and is_summary and all(_is_plain(text) and said.is_repeated_by(text) for text, _ in sentences):
        return ""
    kept: list[str] = []
    following = ""
    for sentence, space in reversed(sentences):
        next_kept = kept[-1] if kept else ""
        if item or not _is_dispensable(sentence, following, next_kept, said, is_last):
            kept.append(_rewrite(sentence, level) + space)
        following = sentence
    if said:
        for sentence, _ in sentences:
            said.add(sentence)
    shorter = masked.restore("".join(reversed(kept))).rstrip()
    return line[:start] + shorter + line[start + len(body) :]


def _is_plain(sentence: str) -> bool:
    return len(sentence) <= _MAX_SENTENCE_CHARS and not PLACEHOLDER.search(sentence) and not NEGATION.search(sentence)


def _is_dispensable(sentence: str, following: str, next_kept: str, said: Said | None, is_last: bool) -> bool:
    if rules.PLEASANTRY.fullmatch(sentence) or (rules.ASSENT.fullmatch(sentence) and rules.OFFER.match(following)):
        return True
    if said is None or not _is_plain(sentence) or rules.REFERS_BACK.match(next_kept):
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
    """The two sides of a cut, with the capital or the article put right. None if that cannot be done for certain."""
    word = _PLAIN_WORD.match(rest)
    if not start and was_capital and rest[:1].islower():
        # An unknown word may be a name such as npm, which a capital would change.
        return rest[0].upper() + rest[1:] if word and rules.COMMON_WORD.fullmatch(word[0]) else None
    if article := _ARTICLE.search(start):
        if not word or _DOUBTFUL_SOUND.match(rest):
            return None
        return f"{start[: article.start() + 1]}{'n' if rest[0] in 'aeiou' else ''} {rest}"
    return start + rest
