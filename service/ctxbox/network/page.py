"""A page to fetch: its URL, and how it is summed up once it is text."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from ctxbox.base import markdown, text

MAX_URL_CHARS = 2000

_LINK = re.compile(r"\[([^\[\]]*)\]\([^()\[\]]*\)")
_OUTLINE_BYTES = 900
_HEADING_BYTES = 100
_OPENING_BYTES = 400


def normal_url(url: str) -> str:
    """Without its fragment, which no server sees, so that links into one page share a download. Raises ValueError."""
    url = url.strip().partition("#")[0].replace(" ", "%20")
    if len(url) > MAX_URL_CHARS:
        raise ValueError(f"is over the limit of {MAX_URL_CHARS:,} characters")
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or not url.isprintable():
        raise ValueError("must be an http:// or https:// URL")
    return url


def outline(page: str) -> str:
    """Its headings with their lines, down to the deepest level that fits; or else how it starts."""
    headings = list(_headings(page))
    if not headings or text.size(page) <= _OPENING_BYTES:
        return text.shorten(page.strip(), _OPENING_BYTES)
    for depth in (3, 2):
        lines = [line for level, line in headings if level <= depth] or [line for _, line in headings]
        if text.size(whole := "\n".join(lines)) <= _OUTLINE_BYTES:
            return whole
    shown = text.head(whole, _OUTLINE_BYTES).split("\n")[:-1]
    return "\n".join([*shown, f"… and {len(lines) - len(shown):,} more headings"])


def _headings(page: str) -> Iterator[tuple[int, str]]:
    for heading in markdown.headings(page.split("\n")):
        if heading.level <= 3:
            words = text.shorten(_LINK.sub(r"\1", heading.title[:1000]), _HEADING_BYTES)
            yield heading.level, f"{heading.line}: {'#' * heading.level} {words}"
