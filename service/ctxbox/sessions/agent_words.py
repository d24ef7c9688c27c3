"""Excerpts of what the agent said, each with its sentences in the order in which they are worth their bytes."""

import re
from collections.abc import Callable

from ctxbox.base.text import clean, head_and_tail, size
from ctxbox.sessions import answers, sentences
from ctxbox.sessions.excerpts import Excerpt
from ctxbox.sessions.sentences import Sentence

_READ_BYTES = 12_000
_SHORT_CODE_BYTES = 1000
_LINK = re.compile(r"\[([^\]\n]{1,200})\]\([^)\s]{1,500}\)")
_COURTESY = re.compile(
    r"(?:great|perfect|sure|excellent|good|done|yes|yeah|ok|right|you['’]re (?:absolutely )?right|let me know"
    r"|好的|没问题|明白)\b|\W*$",
    re.IGNORECASE,
)
_COURTESY_BYTES = 30
_ANNOUNCEMENT = re.compile(
    r"(?:(?:now|next|first|ok),? )?(?:let me|let['’]s|i['’](?:ll|m \w+ing)|i will|i need to)\b"
    r"|now\b|让我|我[来先再]|接下来|现在",
    re.IGNORECASE,
)
_ANNOUNCEMENT_BYTES = 100
_CLAUSE_END = re.compile(r"[.!?:;,]\s+\S|[。！？：；，]\S|\n|\s[—–-]\s|\b(?:because|since|instead)\b")
_OFFER = re.compile(
    r"[?？]$|\b(?:if you want|want me to|shall i|next (?:\w+ )?(?:step|change|task)|i['’]d \w+"
    r"|propose|suggest|recommend)\b|要不要|是否|如果需要|建议|推荐|下一步",
    re.IGNORECASE,
)


def gist(message: str, label: str = "") -> Excerpt:
    """What it found or did: its opening, its closing offer, then the first sentence of each line."""
    parts = _split(message)
    prose = [index for index, part in enumerate(parts) if _says_something(part)]
    leading = prose[:1] + _closing_offer(parts)
    return _ordered(parts, label, leading, lambda part: (_rank(part), part.space_before != "\n"))


def proposal(message: str, answer: str, label: str = "") -> Excerpt:
    """What an answer refers to: the options that it picks, the closing question, then what was proposed."""
    parts = _split(message)
    picked = [index for mark in answers.choices(answer) for index in _option(parts, mark)]
    offers = [index for index, part in enumerate(parts) if not part.pasted and _OFFER.search(part.text)]
    prose = [index for index, part in enumerate(parts) if _says_something(part)]
    code = [index for index, part in enumerate(parts) if part.pasted and size(part.text) <= _SHORT_CODE_BYTES]
    offered_code = [index for index in code if index - 1 in offers]
    if not offered_code and len(code) <= 2:  # the new version, perhaps after the old
        offered_code = code[-1:]
    leading = picked + (_closing_offer(parts) or prose[-1:]) + offered_code + offers[::-1] + prose[:1]
    return _ordered(parts, label, leading, lambda part: (_rank(part), not part.is_list_item))


def outline(plan: str, label: str = "") -> Excerpt:
    """Its title, then its steps, then its prose, and its code last."""
    parts = _split(plan)
    return _ordered(parts, label, [0][: len(parts)], lambda part: (part.pasted, not _is_step(part)))


def offers_options(message: str, answer: str) -> bool:
    """Whether the message lists an option that the answer picks."""
    marks = answers.choices(answer)
    return bool(marks) and bool(_option(_split(message), marks[0]))


def is_announcement(message: str) -> bool:
    """Whether it only says what the agent is about to do."""
    return not any(map(_says_something, _split(message)))


def without_announcements(message: str) -> str:
    """The message, or nothing if it is one short sentence that only says what the agent is about to do."""
    text = message.strip()
    is_one_clause = not _CLAUSE_END.search(text)
    return "" if is_one_clause and size(text) <= _ANNOUNCEMENT_BYTES and _ANNOUNCEMENT.match(text) else message


def _split(message: str) -> list[Sentence]:
    return sentences.split(_LINK.sub(r"\1", head_and_tail(clean(message), _READ_BYTES)).replace("**", ""))


def _ordered(
    parts: list[Sentence], label: str, leading: list[int], key: Callable[[Sentence], tuple[int, int]]
) -> Excerpt:
    rest = sorted(range(len(parts)), key=lambda index: key(parts[index]))
    return Excerpt(parts, list(dict.fromkeys(leading + rest)), label)


def _rank(part: Sentence) -> int:
    if _says_something(part):
        return 0
    return 1 if _ANNOUNCEMENT.match(part.text) else 2


def _says_something(part: Sentence) -> bool:
    is_courtesy = size(part.text) < _COURTESY_BYTES and _COURTESY.match(part.text)
    is_lead_in = part.text.endswith((":", "：")) or part.text.startswith("#")
    return not (part.pasted or is_courtesy or is_lead_in or _ANNOUNCEMENT.match(part.text))


def _is_step(part: Sentence) -> bool:
    return part.is_list_item or part.text.startswith("#")


def _closing_offer(parts: list[Sentence]) -> list[int]:
    last = range(len(parts))[-2:]
    return [index for index in last if not parts[index].pasted and _OFFER.search(parts[index].text)][:1]


def _option(parts: list[Sentence], mark: str) -> list[int]:
    """The last line that the message marks with this number or letter."""
    numeral = "零一二三四"[int(mark)] if mark in ("1", "2", "3", "4") else mark
    pattern = re.compile(rf"[-#*|\s(]*(?:option |方案 ?)?(?:{mark}|{numeral})(?:[.):：、]| [|—–(-])", re.IGNORECASE)
    found = [index for index, part in enumerate(parts) if pattern.match(part.text)][-1:]
    is_only_a_mark = found and size(parts[found[0]].text) < 12 and found[0] + 1 < len(parts)
    return [found[0], found[0] + 1] if is_only_a_mark else found
