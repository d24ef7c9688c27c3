"""Events in what the user and the agent said."""

import re
from collections.abc import Sequence
from itertools import islice

from ctxbox.base.text import head_and_tail
from ctxbox.sessions import answers, sentences
from ctxbox.sessions.events import TEXT_LIMIT_BYTES, Category, Event, State
from ctxbox.sessions.extraction import statements

SENTENCE_LIMIT = 400  # read from one prompt, half from each end
REFERENCE_LIMIT = 20
_PASTE_CHARS = 1024

_ROLE = re.compile(
    r"(?:please )?(?:act as|behave like|pretend (?:to be|you(?:'re| are))|your role is|take the role of"
    r"|you(?:'re| are) (?:now )?(?:an?|our|my|the) (?:[\w+#/-]{1,20} ){0,5}"
    r"(?:engineer|developer|reviewer|architect|expert|assistant|tester|writer|designer|analyst|lead|specialist|dba)\b)"
    r"|请?你?(?:现在)?(?:扮演|充当)|你(?:现在)?是一[名位个].{0,20}(?:师|专家|员|助手|开发者?)|你的角色是",
    re.IGNORECASE,
)
_INTENTS = {
    "debug": r"\b(?:fix|debug|broken|crash(?:es|ed)?|bug|doesn'?t work|fail(?:s|ing))\b|修复|报错|调试|崩溃",
    "review": r"\b(?:review|audit|double-check)\b|审查|评审|检查",
    "investigate": r"\b(?:explain|investigate|analy[sz]e|research|why|how does|find out)\b|解释|分析|调研|为什么",
    "design": r"\b(?:discuss|brainstorm|propose|design|plan)\b|讨论|设计|规划",
    "implement": r"\b(?:implement|add|create|build|write|refactor|change|update|rename|remove)\b|实现|添加|新增|重构"
    r"|改成|写一?个",
}
_INTENT = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _INTENTS.items()), re.IGNORECASE)
_URL = re.compile(r"https?://[^\s<>\"'`)\]\u3000-\u9fff\uff00-\uffef]{1,500}")
_TICKET = re.compile(r"\b(?:issue|pr|pull request|ticket) #?(?:[A-Z]{2,10}-)?\d{1,7}\b", re.IGNORECASE)
_DATA_FILE = re.compile(
    r"(?<![\w./-])[\w./-]{1,200}\.(?:csv|tsv|jsonl|ndjson|parquet|xlsx?|sqlite|db|log|pdf)\b", re.ASCII
)
_PROPOSES = re.compile(
    r"\b(?:i(?:'d| would)? (?:propose|suggest|recommend)|propos(?:al|ed)|my (?:recommendation|suggestion|plan)"
    r"|i'd (?:use|go)"
    r"|(?:here'?s|here is) (?:the|a|my) (?:plan|shape|design|approach)|we (?:could|can either)|how about|option [a1]"
    r"|(?:would|could) look like)\b|建议|方案|提议|我打算|推荐",
    re.IGNORECASE,
)
_REPORTS = re.compile(
    r"\b(?:done|fixed|i(?:'ve| have)? (?:added|changed|updated|created|implemented|removed)|successfully)\b"
    r"|已经?(?:完成|修复|添加|修改)",
    re.IGNORECASE,
)


def from_prompt(text: str) -> list[Event]:
    text = head_and_tail(sentences.without_injected(text), TEXT_LIMIT_BYTES)
    if not text:
        return []
    events = [Event(Category.PROMPT, text)]
    if answers.is_bare(text):
        return [*events, Event(Category.DECISION, text)] if answers.choices(text) else events
    parts = sentences.split(text)
    said = [part.text for part in parts if not part.pasted]
    if len(said) > SENTENCE_LIMIT:
        said = said[: SENTENCE_LIMIT // 2] + said[-SENTENCE_LIMIT // 2 :]
    for sentence in said:
        category = Category.ROLE if _ROLE.match(sentence) else statements.category_of(sentence)
        if category:
            events.append(Event(category, sentence))
    events += _mentions("\n".join(said))
    pasted = "\n".join(part.text for part in parts if part.pasted)
    if len(pasted) >= _PASTE_CHARS:
        events.append(Event(Category.DATA, f"{len(pasted):,} pasted characters: {pasted[:80]}"))
    return list(dict.fromkeys(events))


def from_narration(text: str, recent: Sequence[Event]) -> list[Event]:
    text = head_and_tail(text.strip(), TEXT_LIMIT_BYTES)
    is_known = any(event.category == Category.PLAN and event.text == text for event in recent)
    return [Event(Category.PLAN, text, state=State.MID_TURN)] if text and not is_known else []


def from_reply(text: str) -> list[Event]:
    text = head_and_tail(text.strip(), TEXT_LIMIT_BYTES)
    if not text:
        return []
    # A closing offer ("Done. Shall I commit?") must not push out the design that was agreed before it.
    detailed = "`" in text or "\n- " in text or "\n1. " in text
    open_ended = "```" in text or (detailed and text.endswith(("?", "？")))
    proposes = _PROPOSES.search(text) or (open_ended and not _REPORTS.search(text))
    reports_first = _REPORTS.search(text[:30]) and not _PROPOSES.search(text[:30]) and not detailed
    return [Event(Category.PLAN, text, state=State.PROPOSED if proposes and not reports_first else State.REPLY)]


def _mentions(words: str) -> list[Event]:
    """The kind of request, and the addresses, tickets and data files that it names."""
    intent = _INTENT.search(words)
    events = [Event(Category.INTENT, intent.lastgroup or "")] if intent else []
    for category, pattern in ((Category.REFERENCE, _URL), (Category.REFERENCE, _TICKET), (Category.DATA, _DATA_FILE)):
        names = (found[0].rstrip(".,;:!?") for found in islice(pattern.finditer(words), REFERENCE_LIMIT))
        events += [Event(category, name, name) for name in names]
    return events
