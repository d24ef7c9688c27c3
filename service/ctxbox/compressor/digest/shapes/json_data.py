"""JSON and JSON lines: records become a table, and a program's output wrapped in events becomes that output again."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ctxbox.base.text import clean, shorten, size
from ctxbox.compressor.digest.factoring import joined, leading
from ctxbox.compressor.digest.json_outline import outline
from ctxbox.compressor.digest.lines import Lines
from ctxbox.compressor.digest.shapes import Shown, log, table

_MAX_PARSED_CHARS = 3_000_000  # of one value, which takes about ten times that in memory
_MAX_DEPTH = 6
_MIN_RECORDS = 3
_SAMPLE_RECORDS = 200
_VALUE_BYTES = 200
_MAX_AROUND_CHARS = 400  # of other text, before or after a document

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
_LINE = re.compile(r"[^\n]*+\n|[^\n]++")
_START = re.compile(r"^\ufeff?[ \t]*+(?=\{\s*+\"|\[\s*+[\[{\"\d])", re.MULTILINE)
_SPACE = re.compile(r"\s*+")
_LEVELS = frozenset(["level", "severity", "lvl", "levelname", "log.level", "@level", "msg"])


def digest(text: str, lines: Lines, room_bytes: int) -> Shown | None:
    start = _START.search(text, 0, _MAX_AROUND_CHARS)
    if not start:
        return None
    if printed := printed_output(text):
        return as_events(log.digest(Lines(printed), room_bytes))
    if records := _first_records(text):
        return _json_lines(text, lines, records, room_bytes)
    return _document(text, start.end(), room_bytes) or _outlined(text[start.end() :], lines, room_bytes)


def printed_output(text: str) -> str:
    """If JSON lines are events that each carry one line of a program's output, that output. Otherwise empty."""
    sample = _first_records(text)
    printed = Counter(key for record in sample for key, value in record.items() if _is_printed_line(value))
    for key, count in printed.most_common(1):
        if 3 * count > len(sample):
            return _unwrapped(text, key, sample)
    return ""


def as_events(shown: Shown) -> Shown:
    return Shown("; ".join(filter(None, ["the output in JSON events", shown.summary])), shown.body)


def _first_records(text: str) -> list[dict[str, Any]]:
    """None, unless the text is JSON lines."""
    sample = list(islice(_line_records(text), _SAMPLE_RECORDS))
    records = [record for record in sample if record is not None]
    return records if len(records) >= _MIN_RECORDS and 10 * len(records) >= 8 * len(sample) else []


def _line_records(text: str) -> Iterator[dict[str, Any] | None]:
    for line in _LINE.finditer(text):
        stripped = line[0].strip("\ufeff \t\r\n")
        try:
            is_object = stripped.startswith("{") and stripped.endswith("}") and len(stripped) <= _MAX_PARSED_CHARS
            yield _DECODER.decode(stripped) if is_object else None
        except (ValueError, RecursionError):
            yield None


def _json_lines(text: str, lines: Lines, sample: list[dict[str, Any]], room_bytes: int) -> Shown:
    if 2 * sum(not _LEVELS.isdisjoint(map(str.lower, record)) for record in sample) > len(sample):
        return log.digest(lines, room_bytes)
    others = [
        number for number, record in enumerate(_line_records(text), 1) if record is None and lines[number].strip()
    ]
    rest = leading([f"line {n}: {lines.excerpt(n, _VALUE_BYTES)}" for n in others[-30:]], room_bytes // 6)
    if len(rest) < len(others):
        rest.append(f"[{len(others) - len(rest):,} more lines are not JSON]")
    found = table.Table("JSON record", lambda: (dict(_fields(record)) for record in _line_records(text) if record))
    shown = table.word(found, room_bytes - size(joined(rest)))
    return Shown(shown.summary, shown.body + joined(rest))


def _is_printed_line(value: object) -> bool:
    return isinstance(value, str) and value.endswith("\n") and value.count("\n") == 1


def _unwrapped(text: str, key: str, sample: list[dict[str, Any]]) -> str:
    """Line for line. Events may interleave, so an indented line is tagged with the name that its event carries."""
    names = Counter(
        name
        for record in sample
        for name, value in record.items()
        if name != key and isinstance(value, str) and len(value) > 4 and value in str(record.get(key))
    )
    name = max(names, key=names.__getitem__, default="")
    texts = []
    for line, record in zip(_LINE.finditer(text), _line_records(text), strict=True):
        printed = line[0] if record is None else str(record.get(key, ""))
        tag = str(record.get(name, "")) if record and printed.startswith(" ") else ""
        texts.append((printed.rstrip() + (f" [{tag}]" if tag not in printed else "")).replace("\n", " "))
    return joined(texts)


def _document(text: str, start: int, room_bytes: int) -> Shown | None:
    if len(text) > _MAX_PARSED_CHARS:
        return None
    values = []
    end = start
    while text.startswith(("{", "["), end):
        try:
            value, end = _DECODER.raw_decode(text, end)
        except (ValueError, RecursionError):
            break
        values.append(value)
        end = space.end() if (space := _SPACE.match(text, end)) else end
    if not values or len(text) - end > _MAX_AROUND_CHARS:
        return None
    root = values[0] if len(values) == 1 else values
    path, records = _main_records(root, "", _MAX_DEPTH)
    around = [_cell(part) for part in (text[:start], text[end:]) if part.strip("\ufeff \t\r\n")]
    if len(records) < _MIN_RECORDS:
        return _every_value(root, around, room_bytes)
    fields = _fields(root) if path and isinstance(root, dict) else ()
    outside = [f"{name}: {shorten(value, _VALUE_BYTES)}" for name, value in fields if not f".{name}".startswith(path)]
    outside = [row for row in outside if not path.startswith(f".{row.partition(':')[0]}[")]
    rest = leading([*around, *outside], room_bytes // 5)
    if len(rest) < len(around) + len(outside):
        rest.append(f"[{len(around) + len(outside) - len(rest):,} more fields outside the records]")
    shown = table.word(table.Table("JSON record", lambda: iter(records)), room_bytes - size(joined(rest)))
    return Shown(f"{f'at {shorten(_cell(path), 60)}, ' if path else ''}{shown.summary}", joined(rest) + shown.body)


def _every_value(root: Any, around: list[str], room_bytes: int) -> Shown | None:
    """Each value after its path, with the long ones cut as little as the room allows."""
    leaves = list(islice(_leaves(root, "", 3 * _MAX_DEPTH), room_bytes // 4))
    for width_bytes in (room_bytes * share // 100 for share in (100, 85, 40, 25, 15, 8, 4, 2, 1)):
        body = joined([*around, *(f"{path}: {shorten(value, max(width_bytes, 40))}" for path, value in leaves)])
        if size(body) <= room_bytes:
            return Shown("JSON, each value after its path; … marks a cut", body)
    return None


def _leaves(value: Any, path: str, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and value and depth:
        for key, member in value.items():
            yield from _leaves(member, f"{path}.{_cell(key)}", depth - 1)
    elif isinstance(value, list) and value and depth and (len(value) > 50 or any(isinstance(v, dict) for v in value)):
        for index, item in enumerate(value):
            yield from _leaves(item, f"{path}[{index}]", depth - 1)
    else:
        yield path, _cell(value)


def _main_records(value: Any, path: str, depth: int) -> tuple[str, list[table.Row]]:
    """The records that make up most of a value, and their path. Nested ones carry their parent's fields."""
    if isinstance(value, dict) and depth:
        weights = {key: _weight(member) for key, member in value.items()}
        heaviest = max(weights, key=weights.__getitem__, default="")
        if 2 * weights.get(heaviest, 0) > sum(weights.values()):
            return _main_records(value[heaviest], f"{path}.{heaviest}", depth - 1)
        if len(value) >= 8 and all(isinstance(member, dict) for member in value.values()):
            return path, [{"(key)": _cell(key), **dict(_fields(member))} for key, member in value.items()]
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        return path, []
    nested: Counter[str] = Counter()
    for item in value:
        nested.update({key: _weight(inner) for key, inner in item.items() if _is_records(inner)})
    for key, weight in nested.most_common(1):
        if 2 * weight > _weight(value):
            return f"{path}[].{key}", [row for item in value for row in _with_parent(item, key)]
    return path, [dict(_fields(item)) for item in value]


def _is_records(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _with_parent(parent: dict[str, Any], key: str) -> Iterator[table.Row]:
    shared = dict(_fields({name: value for name, value in parent.items() if name != key}))
    children = parent[key] if _is_records(parent.get(key)) else []
    for child in children or [{}]:
        yield shared | {f"{_cell(key)}.{name}" if name in shared else name: value for name, value in _fields(child)}


def _weight(value: object) -> int:
    try:
        return len(json.dumps(value))
    except RecursionError:
        return 0


def _fields(record: dict[str, Any], prefix: str = "", depth: int = _MAX_DEPTH) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        name = prefix + _cell(key)[:80]
        if isinstance(value, dict) and value and depth:
            yield from _fields(value, f"{name}.", depth - 1)
        elif isinstance(value, list) and value and _is_records(value) and len(value) <= 10 and depth:
            items = [dict(_fields(item, f"{name}[].", depth - 1)) for item in value]
            for inner in dict.fromkeys(inner for item in items for inner in item):
                yield inner, ", ".join(item.get(inner, "") for item in items)
        else:
            yield name, _cell(value)


def _cell(value: Any, depth: int = 2) -> str:
    if isinstance(value, str):
        return clean(value).replace("\n", "\\n").replace("\r", "\\r").replace("\x1b", "\\e")
    if isinstance(value, list):
        return f"[{', '.join(_cell(item, depth - 1) for item in value) if depth else '…'}]"
    if isinstance(value, dict):
        members = (f"{_cell(key)}: {_cell(member, depth - 1)}" for key, member in value.items())
        return f"{{{', '.join(members) if depth else '…'}}}"
    return json.dumps(value)


def _outlined(text: str, lines: Lines, room_bytes: int) -> Shown | None:
    fields = outline(text, room_bytes * 2 // 3)
    if not fields:
        return None
    return Shown("", fields + log.digest(lines, room_bytes - size(fields), is_list=True).body)
