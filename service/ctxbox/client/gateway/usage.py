"""Reads the provider's usage figures from a response as it passes."""

import contextlib
import json
import zlib
from typing import Any

import zstandard

_MAX_LINE_BYTES = 8 * 2**20


def decompressor(encoding: str) -> Any:
    """An object with `decompress`, or None for plain bytes and for an encoding that we cannot read."""
    if encoding in ("gzip", "deflate"):
        return zlib.decompressobj(zlib.MAX_WBITS | 32)
    return zstandard.ZstdDecompressor().decompressobj() if encoding == "zstd" else None


class UsageMeter:
    def __init__(self, encoding: str = "") -> None:
        self._decompressor = decompressor(encoding)
        self._line = bytearray()
        self._usage: dict[str, Any] = {}

    def feed(self, chunk: bytes) -> None:
        with contextlib.suppress(zlib.error, zstandard.ZstdError):
            first, *others = (self._decompressor.decompress(chunk) if self._decompressor else chunk).split(b"\n")
            if len(self._line) < _MAX_LINE_BYTES:
                self._line += first
            for line in others:
                self._end_line()
                self._line += line

    def figures(self) -> tuple[int, int]:
        """All input tokens, and those of them that were read from the cache. Zeros if the provider gave none."""
        self._end_line()
        return self._usage.get("input_tokens", 0), self._usage.get("cached_tokens", 0)

    def _end_line(self) -> None:
        if b'"usage"' in self._line:
            with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
                event = json.loads(self._line.removeprefix(b"data:"))
                usage = (event.get("response") or event)["usage"]
                counts = usage | (usage.get("input_tokens_details") or {})
                self._usage |= {name: count for name, count in counts.items() if isinstance(count, int) and count > 0}
        self._line.clear()
