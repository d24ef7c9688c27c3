"""Whether a name suggests a secret, and whether a value given to it is one."""

import re
from functools import lru_cache

REDACTED = "[REDACTED]"

Span = tuple[int, int]

# What a name says of its value.
HARMLESS = 0
SECRET_IF_GENERATED = 1
SECRET_IF_RANDOM = 2
SECRET = 3

# Every secret's name holds one of these.
NAME_TRIGGERS = (
    *("pass", "pw", "secret", "token", "key", "credential", "auth", "psk"),
    *("salt", "pepper", "_pin", "cookie", "mnemonic"),
)

_MAX_NAME_CHARS = 100


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PASSWORDS = (
    *("password", "passwort", "passwd", "passphrase", "passcode", "mnemonic"),
    *("secret", "apikey", "secretkey", "accesskey", "accountkey", "psk"),
)
_SECRET_KEYS = word_set(
    "api access secret private signing encryption master license auth account app admin service subscription"
)
_HARMLESS_KEYS = word_set("public pub publishable cache primary foreign partition sort idempotency storage gpg host")
# These tokens mark a place in a list, or are a parser's or a model's. An agent needs the first kind to go on.
_HARMLESS_TOKENS = word_set(
    "page next prev previous continuation continue pagination paging cursor sync delta resume scroll starting "
    "idempotency cancellation cancel bos eos pad unk sep cls mask start end stop"
)
_QUALIFIERS = word_set(
    "base prod production live dev test staging old new value plain b64 1 2 confirmation string data"
)
# After a secret's name, these words make it the name of something else.
_DESCRIPTORS = word_set("id ids name arn ref file path dir url uri endpoint header prefix version type sha digest")
_NOT_VALUES = word_set(
    "true false null none nil undefined yes no on off str string bytes int bool boolean number any text varchar "
    "required optional missing invalid incorrect expired unset empty bearer basic await new not the secretstr"
)
# Words of the trade that hold digits. A name that has no others is an identifier, as `Uint8Array` is.
_NUMBERED_TERMS = (
    r"(?i)(?:sha|md|base|b|utf|u?int|float|bytes|aes|rsa|hs|rs|es|[uif])-?(?:128|256|384|512|16|32|64|8|5)(?!\d)"
    r"|(?:oauth|argon|pbkdf|blake|http|pkcs|rfc|sha|ipv)\d{1,4}|(?:ed|x|curve)(?:25519|509)|2fa|[vs]\d(?!\d)"
)
_FILE = r".*/.*\.[a-z]\w{0,7}|.*\.(?:csv|json|txt|png|jpg|pdf|pem|ya?ml|py|[jt]sx?|go|md)"
_VERSION = r"[\^~>=v]{0,2}\d{1,4}\.\d{1,4}\.\d"
_PLACEHOLDER_STARTS = ("<", "{", "%s", "%(", "%v", "%w", "%q", "#{", "***", "...", "…", REDACTED[:-1])


@lru_cache(maxsize=1024)  # a log repeats a few names on every line
def strength(name: str) -> int:
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]
    while len(words) > 1 and words[-1] in _QUALIFIERS:
        words.pop()
    *_, previous, last = "", "", *words
    is_variable = bool(previous) and name.isupper()  # as in DB_PASS
    if last.endswith(_PASSWORDS) or (last == "key" and previous in _SECRET_KEYS):
        return SECRET
    if last in ("pass", "pwd", "pw"):
        return SECRET if is_variable or name == "Pwd" else SECRET_IF_RANDOM
    if last.endswith("token"):
        if (last.removesuffix("token") or previous).removeprefix("next") in _HARMLESS_TOKENS or previous == "next":
            return HARMLESS
        return SECRET if is_variable else SECRET_IF_RANDOM
    if last == "key":
        return HARMLESS if previous in _HARMLESS_KEYS else SECRET_IF_GENERATED
    if last in ("auth", "authorization", "credential", "credentials"):
        return SECRET_IF_RANDOM
    if last in ("salt", "pepper", "pin", "cookie"):
        return SECRET_IF_GENERATED
    # As in DB_PASSWORD_REPLICA.
    is_qualified = last not in _DESCRIPTORS and not {"password", "secret", "token"}.isdisjoint(words[-4:])
    return SECRET_IF_GENERATED if is_qualified and is_variable else HARMLESS


def holds_secret(name: str, value: str) -> bool:
    """For a name and a value that are already apart, as in JSON."""
    lowered = name.lower()
    if len(name) > _MAX_NAME_CHARS or not any(trigger in lowered for trigger in NAME_TRIGGERS):
        return False
    name_strength = SECRET if lowered == "authorization" else strength(name)
    if name_strength == SECRET_IF_GENERATED and is_lookup_key(name, value):
        return False
    return is_literal_secret(name_strength, value)


def is_lookup_key(name: str, value: str) -> bool:
    """In code and data, most keys only find a record. A secret one is long, and is no path, digest or UUID."""
    if name.isupper() or not name.lower().endswith("key"):
        return False
    is_long = len(value) >= 20 and re.fullmatch(r"[\w+/=-]{20,}[,;]?", value) is not None
    return not is_long or (name.lower() == "key" and value.islower())


def is_literal_secret(name_strength: int, value: str) -> bool:
    if name_strength == HARMLESS or len(value) < 3 or is_placeholder(value) or value.lower() in _NOT_VALUES:
        return False
    if re.match(_VERSION, value) or (" " in value and value.endswith(("?", ".", ":"))):
        return False  # a package that is named for tokens, or a sentence in a form
    if name_strength == SECRET:
        return value.isascii() or any(map(str.isdigit, value))  # otherwise a translated label
    return looks_random(value) if name_strength == SECRET_IF_RANDOM else looks_generated(value)


def looks_random(value: str) -> bool:
    """Whether it mixes letters and digits as a password does, and is no identifier or file."""
    is_mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    if not is_mixed or len(value) < 8 or " " in value:
        return False
    return not is_identifier(value) and not re.fullmatch(_FILE, value[-200:])


def looks_generated(value: str) -> bool:
    """Whether some part of it is not made of words and numbers, as each part of `SHOP-1234` and `cart:17:items` is."""
    return looks_random(value) and any(map(_is_jumble, re.findall(r"[A-Za-z0-9]{8,}", value[:300])))


def is_identifier(value: str) -> bool:
    """Whether it is only words, some of which may hold digits, as `sha256` does."""
    words = value.replace("_", "").replace("-", "")
    if words.isalpha() or not words.isalnum() or len(words) > 60:
        return words.isalpha()
    rest = re.sub(_NUMBERED_TERMS, "_", value)
    return not re.search(r"\d", rest) and _share_of_words(rest) > 0.7


def _is_jumble(part: str) -> bool:
    if part.isalpha() or part.isdigit() or re.fullmatch(r"[A-Za-z][a-z]*\d+|\d+[A-Za-z]{1,2}\d*", part):
        return False
    return len(re.findall(r"\d+", part)) > 1 or _share_of_words(part) < 0.7


def _share_of_words(text: str) -> float:
    """How many of its letters stand in runs as long as a word."""
    in_words = sum(map(len, re.findall(r"[A-Za-z][a-z]{2,}|[A-Z]{3,}(?![a-z])", text)))
    letters = sum(map(str.isalpha, text))
    return in_words / letters if letters else 1.0


def is_placeholder(value: str) -> bool:
    if value.startswith("$"):
        return value[1:2] in "{(" or value[1:].replace("_", "").isalpha() or value.isupper()
    return value.startswith(_PLACEHOLDER_STARTS) or value.endswith(("_...", "-..."))
