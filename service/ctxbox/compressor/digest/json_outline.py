"""An outline of any JSON, however large, deep or cut off: its fields, and the values that each one takes."""

import re

from ctxbox.base.text import clean, size
from ctxbox.compressor.digest.columns import Column

_MAX_VALUES = 400_000  # read from one output; the outline says so when it stops early
_MAX_FIELDS = 500
_MAX_DEPTH = 8  # deeper values are counted together
_MAX_TOKEN_CHARS = 262_144
_KEY_CHARS = 60

_STRING = r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'
_NUMBER = r"-?\d{1,40}(?:\.\d{1,40})?(?:[eE][-+]?\d{1,3})?"
_MEMBER = re.compile(
    rf"[\s,\ufeff]*+(?:({_STRING})\s*+:\s*+)?(?:([\[{{])|([\]}}])|({_STRING}|{_NUMBER}|true|false|null))"
)
_TROUBLE = re.compile(r"err|fail|fatal|warn|错误|失败", re.IGNORECASE)


def outline(text: str, limit_bytes: int) -> str:
    """Reads tokens with its own stack: `json.loads` would build it all in one call, and refuse deep or cut text."""
    if not text[:200].lstrip("\ufeff \t\r\n").startswith(("{", "[")):
        return ""
    fields: dict[str, Column] = {}
    paths: dict[tuple[str, str | None], str] = {}
    stack: list[str] = []
    position = roots = read = 0
    while read < _MAX_VALUES and (match := _MEMBER.match(text, position, position + _MAX_TOKEN_CHARS)):
        key, opening, closing, value = match.groups()
        if not stack and not opening:
            break
        position = match.end()
        if closing:
            stack.pop()
            continue
        read += 1
        if not stack:
            roots += 1
            stack.append("")
            continue
        if (path := paths.get((stack[-1], key))) is None:
            path = _path(stack[-1], key, len(stack)) if len(paths) < _MAX_FIELDS else "(other fields)"
            if len(paths) < _MAX_FIELDS:
                paths[stack[-1], key] = path
            fields.setdefault(path, Column())
        if opening:
            stack.append(path)
            value = "{…}" if opening == "{" else "[…]"
        fields[path].add(value)
    if not fields or (position < len(text) // 2 and read < 1000):
        return ""
    title = "JSON" if roots == 1 else f"{roots:,} JSON records"
    if len(text) - position > 200 or text[position:].strip():
        title += f" in the first {position:,} of {len(text):,} characters"
    return _render(title, fields, limit_bytes)


def _path(parent: str, key: str | None, depth: int) -> str:
    if depth > _MAX_DEPTH:
        return parent.removesuffix("…") + "…"
    return parent + ("[]" if key is None else "." + key[1:-1][:_KEY_CHARS])


def _render(title: str, fields: dict[str, Column], limit_bytes: int) -> str:
    rows = {}
    ranks = {}
    for path, found in fields.items():
        found.settle()
        is_mere_parent = set(found.values) == {"{…}"} and not path.endswith("[]") and len(fields) > 40
        if path and found.count and not is_mere_parent:
            row = rows[path] = clean(f"  {path}: {found.describe()}\n")
            ranks[path] = (not _TROUBLE.search(row), "://" in row, path.count("."))
    heading = f"[outline of {title}]\n"
    room = limit_bytes - size(heading) - 60
    kept = set()
    for path in sorted(rows, key=ranks.__getitem__):
        if size(rows[path]) <= room:
            room -= size(rows[path])
            kept.add(path)
    more = f"  … and {len(rows) - len(kept)} more fields\n" if len(kept) < len(rows) else ""
    return heading + "".join(row for path, row in rows.items() if path in kept) + more + "[end of outline]\n"
