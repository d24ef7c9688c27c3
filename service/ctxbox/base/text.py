"""Cleaning and cutting text by UTF-8 size."""

RESULT_LIMIT_BYTES = 8192  # the tightest limit on a tool result among the supported agents
TERMINAL_CODE = r"\x1b\[[0-9;?]{0,20}[A-Za-z]"  # a pattern for colours and moves of the cursor


def clean(text: str) -> str:
    """Replace NUL and lone surrogates, which Postgres and model APIs refuse, with U+FFFD."""
    try:
        text.encode()
    except UnicodeEncodeError:
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", "\ufffd")


def size(text: str) -> int:
    """Bytes of UTF-8 in cleaned text."""
    return len(text) if text.isascii() else len(text.encode())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def head(text: str, limit_bytes: int) -> str:
    """The longest start of cleaned text that fits."""
    limit_bytes = max(limit_bytes, 0)
    return text[:limit_bytes].encode()[:limit_bytes].decode(errors="ignore")


def tail(text: str, limit_bytes: int) -> str:
    """The longest end of cleaned text that fits."""
    if limit_bytes <= 0:
        return ""
    return text[-limit_bytes:].encode()[-limit_bytes:].decode(errors="ignore")


def shorten(text: str, limit_bytes: int) -> str:
    """Cleaned text, cut at the end with an ellipsis if it does not fit."""
    if len(text) <= limit_bytes and size(text) <= limit_bytes:
        return text
    return head(text, limit_bytes - 3) + "…" if limit_bytes >= 3 else ""


def head_and_tail(text: str, limit_bytes: int) -> str:
    """Cleaned text, with its middle replaced by a marker if it does not fit. Cuts fall between lines where they can."""
    total = size(text)
    if total <= limit_bytes:
        return text
    lines = text.count("\n") + 1
    room = limit_bytes - size(_omission(total, lines, lines))
    if room <= 0:
        return shorten(text, limit_bytes)
    start, end = head(text, room // 2), tail(text, room - room // 2)
    if (cut := start.rfind("\n")) > len(start) // 2:
        start = start[: cut + 1]
    if 0 <= (cut := end.find("\n")) < len(end) // 2:
        end = end[cut + 1 :]
    first = start.count("\n") + 1
    last = text.count("\n", 0, len(text) - len(end) - 1) + 1
    marker = _omission(total - size(start) - size(end), first, last)
    return start + (marker[1:] if start.endswith("\n") else marker) + end


def _omission(omitted_bytes: int, first_line: int, last_line: int) -> str:
    return f"\n[… {omitted_bytes:,} bytes omitted, lines {first_line}-{last_line} …]\n"
