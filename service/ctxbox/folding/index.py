"""The text that stands in for what was folded."""

import re
from collections.abc import Sequence

from ctxbox.base.text import clean, shorten, size
from ctxbox.folding.archive import Exchange

LIMIT_BYTES = 20_000  # under 15,000 tokens even if it were all handles
_SNAPSHOT_BYTES = 4096
_SUBJECT_BYTES = 110
_REPLY_BYTES = 700
_LISTINGS_SHOWN = 20
_SUBJECT_KEYS = ("command", "cmd", "pattern", "query", "queries", "file_path", "filePath", "path", "url", "description")
_SCANNED_CHARS = 1000
_LONG_PATH = re.compile(r"(?<!\S)(?:\w:)?(?:[/\\][^\s/\\]+){3,}((?:[/\\][^\s/\\]+){4})")  # its end says the most
_PATCH_FILES = ("*** Add File:", "*** Update File:", "*** Delete File:")

_HEADER = """\
[ctxbox added this call. To save room it has folded your earlier tool calls and replies out of this conversation. \
The user's messages above are in their order, and you have already worked on them as listed here; the last one may \
still be in progress. ctx_read gives the text under a handle (out_...), and ctx_search with source "session" searches \
all of it. A folded result shows a file as it was then: read the file again before you edit it.]"""


def subject(exchange: Exchange) -> str:
    """A call in a few words."""
    arguments = exchange.arguments
    values = [arguments[key] for key in _SUBJECT_KEYS if arguments.get(key)] or list(arguments.values())
    words = str(values[0]) if values else ""
    if words.startswith("*** Begin Patch"):
        words = " ".join(line[4:] for line in words.split("\n") if line.startswith(_PATCH_FILES))
    words = _LONG_PATH.sub(r"…\1", words[:_SCANNED_CHARS])
    return _one_line(f"{exchange.tool} {words}", _SUBJECT_BYTES)


def line_for(exchange: Exchange, handle: str) -> str:
    remarks = [remark for remark in ("failed" if exchange.failed else "", exchange.omission) if remark]
    ending = f" ({'; '.join(remarks)})" if remarks else ""
    if exchange.tool:
        return f"{handle} {subject(exchange)}{ending}"
    return f"{handle} You replied: {_one_line(exchange.words, _REPLY_BYTES)}{ending}"


def line_for_prompt(text: str) -> str:
    return f"After the message: {_one_line(text, _SUBJECT_BYTES)}"


def listing_text(lines: Sequence[str], earlier_listing: str) -> str:
    """All lines of one fold. Each listing names the one before, so none is lost when the index has no room for it."""
    earlier = [f"Earlier work is listed in {earlier_listing}"] if earlier_listing else []
    return "\n".join([*earlier, *lines])


def render(snapshot: str, listings: Sequence[str], lines: Sequence[str]) -> tuple[str, tuple[str, ...]]:
    """The index, and those of the lines that it had room for: the newest."""
    parts = [_HEADER, shorten(clean(snapshot), _SNAPSHOT_BYTES)] if snapshot else [_HEADER]
    shown = " ".join(listings[-_LISTINGS_SHOWN:])
    parts.append(f"Every folded call is listed, a batch under each of these handles, oldest first: {shown}")
    parts.append("The latest:")
    start = "\n\n".join(parts)
    room = LIMIT_BYTES - size(start)
    count = 0
    for line in reversed(lines):
        room -= size(line) + 1
        if room < 0:
            break
        count += 1
    newest = tuple(lines[len(lines) - count :])
    return "\n".join([start, *newest]), newest


def _one_line(text: str, limit_bytes: int) -> str:
    return shorten(" ".join(clean(text[: 4 * limit_bytes]).split()), limit_bytes)
