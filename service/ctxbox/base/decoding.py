"""The one place where a file's bytes become text.

The sandbox images carry a copy of this module, so it imports nothing of ctxbox.
"""

import codecs
import re
from dataclasses import dataclass

import chardet

_MARKED = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
# Any bytes are valid in most one-byte encodings, so each one listed here claims more UTF-8 files that have a stray
# byte. Windows-1252 is the commonest, and has gaps that most other scripts fall into.
_GUESSED = (
    *_MARKED,
    *("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"),
    *("gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949", "cp1252"),
)
_MARK_BYTES = 4
_SAMPLE_BYTES = 512
_SAMPLED_SPAN_BYTES = 2**18
_CONTEXT_BYTES = 4
_WIDE_START = re.compile(rb"\xff\xfe|\xfe\xff|[^\0]{0,15}\0")
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
_LONG_ASCII = re.compile(rb"([\0-\x7f]{4})[\0-\x7f]+([\0-\x7f]{4})")
_CONTROL_BYTE = re.compile(rb"[\0-\x1f]")
_UNPRINTABLE = re.compile("[\0-\x06\x0e-\x1a\x1c-\x1f\ufffd]")


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str  # Python's name for it
    is_exact: bool  # if not, U+FFFD stands for the bytes that were invalid

    @property
    def is_binary(self) -> bool:
        start = self.text[:8192]
        return len(_UNPRINTABLE.findall(start)) > max(len(start) * 0.3, 8)

    @property
    def remark(self) -> str:
        """What a reader must be told; empty for sound UTF-8."""
        if not self.is_exact:
            return f"read as {self.encoding}, with invalid bytes replaced by U+FFFD"
        return "" if self.encoding == "utf-8" else f"read as {self.encoding}"


def decode(content: bytes, encoding: str | None = None, *, guess: bool = True) -> Decoded:
    """Decode in the given encoding, or else in the one detected. It never fails on the content.

    Without `guess`, only a byte-order mark makes it anything but UTF-8: for rules, code and a program's output.
    """
    codec = codecs.lookup(encoding or _detect(content, guess)).name.removesuffix("-sig")
    try:
        text = content.decode(codec)
        is_exact = True
    except UnicodeDecodeError:
        text = content.decode(codec, "replace")
        is_exact = False
    return Decoded(text.removeprefix("\ufeff"), codec, is_exact)


def _detect(content: bytes, guess: bool) -> str:
    found = chardet.detect(
        _sample(content if guess else content[:_MARK_BYTES]),
        max_bytes=_SAMPLE_BYTES,
        include_encodings=_GUESSED if guess else _MARKED,
        no_match_encoding="utf-8",
        compat_names=False,
    )
    return found["encoding"] or "utf-8"


def _sample(content: bytes) -> bytes:
    """The bytes that tell encodings apart. Amid much ASCII or colour codes, chardet misses a few Chinese words."""
    if _WIDE_START.match(content):  # it needs UTF-16 and UTF-32 as they are
        return content
    first = _NOT_ASCII.search(content)
    if not first:
        return b""
    start = max(first.start() - _CONTEXT_BYTES, 0)
    span = content[start : start + _SAMPLED_SPAN_BYTES]
    return _CONTROL_BYTE.sub(b" ", _LONG_ASCII.sub(rb"\1\2", span))
