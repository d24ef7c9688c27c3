"""A generated value that follows a word for a secret closely, in whatever syntax: a call, a table, a sentence."""

import re
from collections.abc import Iterator

from ctxbox.redaction.judging import Span, is_placeholder, looks_generated, looks_random, strength

# A word that names a secret, or a call that takes one. Each is a literal, and what must follow it.
_CUES = {
    **dict.fromkeys(("password", "passwd", "passphrase", "secret", "credential", "creds", "webhook"), r"s?(?![a-z])"),
    **dict.fromkeys(("token", "_pass", "bindpw", "rootpw", "masterauth", "authorization"), r"(?![a-z_-])"),
    **dict.fromkeys(("apikey", "api_key", "api-key", "api key", "access key", "license key"), r"(?![a-z_-])"),
    **dict.fromkeys(("login", "auth", "authenticate", "_connect", "new pdo", "hmac", "fernet"), r"(?=\()"),
    **dict.fromkeys(("jwt.sign", "jwt.verify", "jwt.encode", "jwt.decode", "hmac.new"), r"(?=\()"),
}
TRIGGERS = tuple(_CUES)
_REACH_CHARS = 70
_VALUE = (
    r"(?:(?P<quote>[\"'])|(?<=[\s|>]))"
    r"(?P<value>[\w!#$%&*+/=?@^~.-]{8,200}+)"
    r"(?(quote)(?P=quote)(?! ?:)|(?=[\s;,<]|\Z))"
)
# A value with a name of its own is that name's business.
_OWN_NAME = r"(?i)(?<![\w-])(?!value|default|string)[\w-]{1,40}+\\?[\"']? ?[:=] ?$|\b(?:id|name|user|for|by|in|at) $"
_ENDS_THE_REACH = r"\n|\\n|\. |[;}\]]\s*[\w{\"]|\), "
_NEXT_LINE = r"[^\n]{0,70}?(?::|</key>)\r?\n\s{0,40}+(?:<string>)?([^\s<>\"':()]{8,200}+)(?:</string>)?\r?(?:\n|\Z)"


def find(text: str, lowered: str, triggers: str) -> Iterator[Span]:
    for cue, rest in _CUES.items():
        if cue in triggers:
            for found in re.finditer(re.escape(cue) + rest, lowered):
                if cue != "token" or not _marks_a_place(text, found.end()):
                    yield from _after(text, found.end())


def _marks_a_place(text: str, end: int) -> bool:
    """Whether the token that is named up to here is a list's or a parser's, as `nextPageToken` is."""
    return not strength(text[max(end - 30, 0) : end])


def _after(text: str, at: int) -> Iterator[Span]:
    """The first such value within reach of the cue that ends here."""
    end = re.compile(_ENDS_THE_REACH).search(text, at, at + _REACH_CHARS)
    reach = end.start() if end else at + _REACH_CHARS
    for found in re.compile(_VALUE, re.ASCII).finditer(text, at, reach + 210):
        if found.start() > reach:
            break
        gap = text[at : found.start()]
        is_told = re.fullmatch(r"(?: [\w@'-]{1,40}+){2,8}: ", gap)  # as in "the password for root is: "
        if (is_told or not re.search(_OWN_NAME, gap)) and _is_secret(found["value"], is_quoted=bool(found["quote"])):
            yield found.span("value")
            return
    alone = re.compile(_NEXT_LINE).match(text, at)
    if alone and _is_secret(alone[1], is_quoted=False):
        yield alone.span(1)


def _is_secret(value: str, *, is_quoted: bool) -> bool:
    """A bare word in one case is more often a commit, a request's id or a file."""
    if is_placeholder(value) or value.startswith(("/", "./", "-")) or re.match(r"[\w.-]{1,40}=[^=]", value):
        return False
    if is_quoted and re.search(r"[!#$%&*?^]", value):
        return looks_random(value)
    return looks_generated(value) and (is_quoted or not (value.islower() or value.isupper()))
