"""The one place where a file's bytes become text.

The sandbox images carry a copy of this module, so it imports nothing of ctxbox.
"""

import codecs
import re
from dataclasses import dataclass

import chardet
from chardet import EncodingEra

# The other eras hold UTF-7, HZ and EBCDIC, which can claim a file of plain ASCII.
_ERAS = EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO | EncodingEra.DOS
_UNPRINTABLE = re.compile("[\0-\x06\x0e-\x1a\x1c-\x1f\ufffd]")


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str  # Python's name for it
    is_exact: bool  # if not, U+FFFD stands for the bytes that were invalid
    is_guess: bool

    @property
    def is_binary(self) -> bool:
        start = self.text[:8192]
        return len(_UNPRINTABLE.findall(start)) > max(len(start) * 0.3, 8)

    def remark(self, option: str) -> str:
        """Say what was guessed or lost, and that `option` chooses the encoding. Empty if there is nothing to say."""
        if self.is_exact and not self.is_guess:
            return ""
        reading = f"read as {self.encoding}"
        if self.is_guess:
            reading = f"not valid UTF-8, and {reading}, which is a guess"
        if not self.is_exact:
            reading += ", with invalid bytes replaced by U+FFFD"
        return f"{reading} (if it looks wrong, set {option} to utf-8 or another encoding)"


def decode(content: bytes, encoding: str | None = None) -> Decoded:
    """Decode in the given encoding, or else in the one that chardet finds. It never fails on the content."""
    name = encoding or _detect(content)
    codec = codecs.lookup(name or "utf-8").name.removesuffix("-sig")  # chardet names none for binary data
    try:
        text = content.decode(codec)
        is_exact = True
    except UnicodeDecodeError:
        text = content.decode(codec, "replace")
        is_exact = False
    reads_as_utf8 = codec == "utf-8" or (text.isascii() and len(text) == len(content))
    return Decoded(text.removeprefix("\ufeff"), codec, is_exact, is_guess=not encoding and not reads_as_utf8)


def encoding_named(name: str) -> str:
    """Python's own name for an encoding that a user gave. Raises ValueError if it is none."""
    try:
        b"a".decode(name, "replace")  # Python also has codecs that give no text, such as hex
    except (LookupError, ValueError):
        raise ValueError("is not a text encoding; give one such as utf-8, gbk, shift_jis or windows-1251") from None
    return codecs.lookup(name).name


def _detect(content: bytes) -> str | None:
    return chardet.detect(content, encoding_era=_ERAS, max_bytes=len(content) + 1, compat_names=False)["encoding"]
