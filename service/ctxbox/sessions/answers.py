"""Recognises the prompts that mean little without the agent's message before them: "yes", "2", "thanks"."""

import re

_BARE_CHARS = 80
_YES = (
    r"(?:yes|yep|yeah|yup|y|sure|ok|okay|agreed|approved?|lgtm|go ahead|go for it|ship it|proceed|perfect"
    r"|(?:do|go with|implement|add|fix|try) (?:it|that|this|so)|please do|(?:sounds|looks) (?:good|great|right|fine)"
    r"|that works|works for me|makes sense|ja|genau|passt|mach das)\b|はい|お願いします"
    r"|好的?|可以|行|是的|对|同意|没问题|就这样做?|就这么[做办]|就?按[这你].{0,3}[做来办改]|开始"
)
_NO = r"(?:no|nope|nah|nein)(?=[,.!]|$)|いいえ|(?:don'?t do|scrap|not) that|不(?=[，,。！]|$)|不行|不对|不用了|算了"
_OPTION = r"(?:\d{1,2}|[a-d]|first|second|third|last|former|latter|both|all)(?![a-z0-9])|[一二三四]|[前后]者"
_AROUND_OPTION = r"(?:option|the|one|do|go with|take|pick|tackle)\b|方案|[第个种选用就和]"
_COURTESY = (
    r"(?:continue|go on|keep going|carry on|resume|(?:what'?s )?next|(?:try )?again|retry|please|pls|thank you"
    r"|thanks?|thx|great|good|nice|cool|excellent|awesome|work|job|that|and|then|now|just|alright|fine|done"
    r"|to me|a lot|(?:so|very) much|let'?s|hi|hello|hey|with it|where you left off|from|bitte|danke|weiter)\b"
    r"|続けて(?:ください)?|ありがとう(?:ございます)?"
    r"|继续|接着[做来]?|下一步|谢谢|多谢|辛苦了|不错|很好|你好|请|吧|嗯|了"
)
_BARE_WORDS = re.compile("|".join((_YES, _NO, _COURTESY, _AROUND_OPTION, _OPTION)), re.IGNORECASE)
_COMMAND = re.compile(r"/[\w:-]+")
_AGREES = re.compile(rf"(?:(?:great|good|let'?s)\W{{1,3}})?(?:{_YES})(?![\u4e00-\u9fff]{{2}})", re.IGNORECASE)
_REFUSES = re.compile(_NO, re.IGNORECASE)
_CHOICE = re.compile(
    r"(?:^|\b(?:do|[Oo]ption|with|tackle|and) |方案 ?|[第选和] ?)(\d{1,2}|[A-D]|[一二三四])"
    r"(?=$|[.,:)，。个种和吧]| [a-z])"
    r"|\b(first|second|third) (?:one|option)"
)
_NUMERALS = {"一": "1", "二": "2", "三": "3", "四": "4", "first": "1", "second": "2", "third": "3"}


def is_bare(prompt: str) -> bool:
    """Whether the prompt only agrees, refuses, picks, thanks, urges on, or names a slash command."""
    if len(prompt) > _BARE_CHARS:
        return False
    return bool(_COMMAND.fullmatch(prompt)) or not any(map(str.isalnum, _BARE_WORDS.sub("", prompt)))


def agrees(prompt: str) -> bool:
    return bool(_AGREES.match(prompt)) or bool(choices(prompt))


def refuses(prompt: str) -> bool:
    return bool(_REFUSES.match(prompt))


def choices(prompt: str) -> list[str]:
    """The numbers or letters of the options that a short prompt picks."""
    if len(prompt) > _BARE_CHARS:
        return []
    marks = (mark or ordinal for mark, ordinal in _CHOICE.findall(prompt.upper() if len(prompt) == 1 else prompt))
    return [_NUMERALS.get(mark, mark) for mark in marks]
