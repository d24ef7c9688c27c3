"""Values given to a name that suggests a secret: in a shell, a flag, a URL, JSON, YAML, XML, code or a sentence."""

import re
from collections.abc import Iterator

from ctxbox.redaction.judging import (
    NAME_TRIGGERS,
    SECRET,
    SECRET_IF_GENERATED,
    SECRET_IF_RANDOM,
    Span,
    is_identifier,
    is_literal_secret,
    is_lookup_key,
    looks_random,
    strength,
    word_set,
)

_QUOTE = r"(?:\\?[\"'`])"
_LINE_BREAK = r"(?:\r?\n|\\n)"
_TYPE = r": ?[\w&\[\]<>.?]{1,30}+(?: \| None)? = "
_CONVERSION = r"(?:(?:[br@]|(?:\[\]byte|String(?:::from)?|Secret(?:Str)?|Buffer\.from)\()(?=[\"']))?"
# Every way to join a name to its value. The first two are for a name that is itself the value of `name` or `key`.
_SIGNS = (
    rf"(?P<pair>{_QUOTE}?,?(?:\s|\\n){{1,60}}+{_QUOTE}?(?:Parameter)?[Vv]alue{_QUOTE}? ?[:=] ?"
    rf"|{_QUOTE},{_QUOTE}[Vv]alue{_QUOTE}:|,ParameterValue=|</name>\s{{0,60}}+<value>)",
    rf"(?P<block>: [|>][-+]?{_LINE_BREAK}[ ]{{1,40}}+)",
    rf"(?P<argument>{_QUOTE}, {{0,4}}+(?:default ?= ?)?|\()(?={_QUOTE})",
    rf"(?P<fallback>(?:{_QUOTE}[)\]])? (?:\|\||\?\?|\?:|or|\{{) (?={_QUOTE})|:-)",
    r"(?P<element>>)(?=[^<\s]{1,200}+</)",
    rf"(?:{_QUOTE}\]?|\[\d*\])?[ \t]{{0,40}}+(?:=>|:=|\?=|=(?!=)|{_TYPE}|:(?!:))[ \t]{{0,40}}+",
    r'(?P<default>" \{[^{}]{0,300}?\sdefault {0,20}= )',  # of a Terraform variable
    " is: ",
    " is ",
    " ",
)
_VALUES = (
    r"\\\"(?P<escaped>[^\"\\\n]{1,4096}+)",
    r"\"(?P<double>(?:[^\"\\\n]|\\.){1,4096}+)",
    r"'(?P<single>[^'\n]{1,4096}+)",
    r"`(?P<ticked>[^`\s]{1,4096}+)",
    r"(?P<bare>[^\s\"'`\\]{1,100}+)",
)
_AFTER_NAME = rf"[\w-]{{0,40}}+(?P<sign>{'|'.join(_SIGNS)}){_CONVERSION}(?:{'|'.join(_VALUES)})"
_REST_OF_BARE_VALUE = r"[^\s\"'`\\]*"  # scanned only once its start has been judged a secret
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_LEAD_CHARS = 80

# What must come just before a name for each of the weaker signs to count.
_BEFORE_PAIR = r"(?i)(?:name|key)[\\\"']{0,2} ?[:=>] ?[\\\"']{0,2}[\w.:/]{0,60}$"
_BEFORE_ARGUMENT = r"(?i)(?:define|set|put|add)(?:env|default|property|header|item|_?var)?\( ?\\?[\"'][\w.]{0,60}$"
_BEFORE_DEFAULT = r"(?i)(?:env\w{0,12}(?:\.get|\.fetch)?|getproperty|config)(?:[(\[] ?\\?[\"']|\.)[\w.]{0,60}$|\$\{$"
_BEFORE_SPACE = (
    r"(?:\b(?:configure|config|npm|pnpm|yarn) set (?:-\S+ )?\S{0,60}|\b(?:ENV|define|setx|setenv|set -g?x) )$"
)
_BEFORE_SETTING = r"(?:^|\n)[\d\s→:+-]{0,40}$"  # a line's start, with its number or a diff's mark

_CODE = r"[A-Za-z_][\w.:?]*+[(\[<]|[A-Za-z_]+\d?(?:[?!]?\.[A-Za-z_]\w*+)+!?$"  # a call, a subscript or an attribute
_NO_LITERAL_STARTS = ("-", "/", "./", "~/", "(", "[", "&", "*", "!", "|")
_PHRASE = r"[\w!@$%^&*+-]{1,40}+(?: [\w!@$%^&*+-]{1,40}+){1,11}(?= #|\r?\n|$)"
_PROSE_WORDS = word_set(
    "a an the to of for is are was be in on or and if not no with from as by this that your it must used "
    "password secret key token string str optional required"
)


def find(text: str, lowered: str) -> Iterator[Span]:
    for trigger in NAME_TRIGGERS:
        at = lowered.find(trigger)
        if at < 0:
            continue
        after_name = re.compile(_AFTER_NAME, re.ASCII).match
        while at >= 0:
            resume = at + len(trigger)
            found = after_name(text, resume)
            if found:
                before = text[max(at - _LEAD_CHARS, 0) : at]
                lead = before.rstrip(_NAME_CHARACTERS)
                name = before[len(lead) :] + text[at : found.start("sign")]
                span = _secret_value(lead, name, found)
                resume = span[1] if span else found.start("sign")
                if span:
                    yield span
            at = lowered.find(trigger, resume)


def _secret_value(lead: str, name: str, found: re.Match[str]) -> Span | None:
    """`lead` is the text before the name."""
    is_second_word = name.lower() == "key" and lead.lower().endswith(("api ", "access ", "secret "))
    name_strength = SECRET_IF_RANDOM if is_second_word else strength(name)
    value = found[found.lastgroup or "bare"]
    if name_strength == SECRET_IF_GENERATED and is_lookup_key(name, value):
        return None
    if not name_strength or not _is_assignment(lead, name, found):
        return None
    form = found.lastgroup or "bare"
    if form == "bare":
        return _phrase(lead, name, name_strength, found) or _bare_value(lead, name, name_strength, found)
    is_prose = value.startswith((" ", ",", ")")) or (found["sign"] == " is " and " " in value)
    is_own_name = "_" in value and name.lower().endswith(value.lower())  # as in BAD_PASSWORD = "bad_password"
    return found.span(form) if is_literal_secret(name_strength, value) and not (is_prose or is_own_name) else None


def _is_assignment(lead: str, name: str, found: re.Match[str]) -> bool:
    sign = found["sign"]
    if found["pair"]:
        return bool(re.search(_BEFORE_PAIR, lead))
    if sign == "(":
        return name.startswith(("set", "with", "Set", "With"))
    if found["argument"]:
        return bool(re.search(_BEFORE_ARGUMENT, lead) or re.search(_BEFORE_DEFAULT, lead)) or name.startswith("--")
    if found["fallback"]:
        return bool(re.search(_BEFORE_DEFAULT, lead))
    if lead.endswith(":") and sign == ":":  # as in an ARN
        return False
    if lead.endswith("${") and (found["bare"] or "").startswith(("?", "+")):  # as in ${DB_PASSWORD:?not set}
        return False
    if found["element"]:
        return lead.endswith(("<", ":"))
    if lead.endswith(("nexpected ", "nknown ")):  # a parser's token
        return False
    if sign == " ":
        value = found[found.lastgroup or "bare"]
        is_evident = name.lower().endswith("password") and looks_random(value) and not re.search(r"[./:=(]", value)
        return is_evident or name.startswith("--") or bool(re.search(_BEFORE_SPACE, lead))
    return not (name in ("PASS", "Pass", "XPASS") and sign.startswith(":"))  # a test's verdict


def _phrase(lead: str, name: str, name_strength: int, found: re.Match[str]) -> Span | None:
    """Several words without quotes, which YAML and INI allow. A docstring describes a parameter in the same form."""
    if name_strength != SECRET or found["sign"].strip() not in (":", "=") or not re.search(_BEFORE_SETTING, lead):
        return None
    phrase = re.compile(_PHRASE, re.ASCII).match(found.string, found.start("bare"))
    if phrase is None or not _PROSE_WORDS.isdisjoint(phrase[0].lower().split()):
        return None
    words = phrase[0].split()
    is_passphrase = (
        "pass" in name.lower() and len(words) >= 4 and all(word.isalpha() and word.islower() for word in words)
    )
    return phrase.span() if is_passphrase or any(map(looks_random, words)) else None


def _bare_value(lead: str, name: str, name_strength: int, found: re.Match[str]) -> Span | None:
    sign = found["sign"]
    value = found["bare"]
    in_url = lead.endswith(("?", "&", ";"))
    in_shell = name.startswith("--") or sign == " " or (sign == "=" and name.isupper())
    in_markup = sign.endswith(">") and "=" not in sign
    if in_url:
        value = value.partition("&")[0].partition(";")[0]
    if found["fallback"]:
        value = value.partition("}")[0]
    if in_markup:
        value = value.partition("<")[0]
    is_argument = value.endswith((",", ")", ";", "}", "):"))
    value = value.rstrip(",;)" if in_shell else ",;)}]:.")
    if not is_literal_secret(name_strength, value) or value.startswith(_NO_LITERAL_STARTS) or re.match(_CODE, value):
        return None
    is_data = in_url or in_shell or in_markup or found["pair"] or found["block"] or found["fallback"]
    if is_identifier(value) and not is_data and (is_argument or not _stands_as_a_setting(value, found)):
        return None  # a variable, a type or prose
    start = found.start("bare")
    end = start + len(value)
    rest = re.compile(_REST_OF_BARE_VALUE).match(found.string, end) if end == found.end() else None
    return start, rest.end() if rest else end


def _stands_as_a_setting(word: str, found: re.Match[str]) -> bool:
    ends_line = found.string[found.end() : found.end() + 1] in ("", "\n", "\r")
    is_plain_word = word.islower() and word.replace("-", "").isalpha() and not strength(word)
    return ends_line and found["sign"] in ("=", ": ") and is_plain_word
