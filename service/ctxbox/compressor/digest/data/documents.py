"""JSON and XML. Each collection of objects becomes a table, and the other values stand after their paths."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from ctxbox.base.text import clean, counted, shorten, size
from ctxbox.compressor.digest.data import table
from ctxbox.compressor.digest.data.columns import Column, columns_of
from ctxbox.compressor.digest.data.parsing import MAX_VALUES, UNREAD
from ctxbox.compressor.digest.factoring import joined, leading
from ctxbox.compressor.digest.lines import cut
from ctxbox.compressor.digest.page import ENOUGH_BYTES, Shown, fair_shares
from ctxbox.compressor.digest.places import own_place

_MAX_DEPTH = 40
_MAX_TABLES = 3
_MIN_TABLE_BYTES = 500
_MIN_KEYED = 4  # objects under their ids that make a collection
_LIST_ITEMS = 200  # a longer list is a collection, whatever it holds
_GREEN_BYTES = 400
_NAME = re.compile(r"(?i)(?:name|path|file|id|title)$")
_TALLY = re.compile(r"(?i)(?:tests|total|passed|failed|failures|errors|skipped|outcome|result|status|count)$")


@dataclass
class _Document:
    fields: dict[str, str] = field(default_factory=dict)  # those outside every collection
    tables: dict[str, list[dict[str, str]]] = field(default_factory=dict)  # by the key that holds them
    values: int = 0
    _alone: list[tuple[dict[str, str], str, dict[str, str]]] = field(default_factory=list)  # parent, path, only member
    _plural: set[str] = field(default_factory=set)

    def fold(self) -> None:
        """A collection that never has more than one member is no table. Its fields join those of its parent."""
        for parent, path, row in self._alone:
            if _table_name(path) not in self._plural:
                parent |= {
                    f"{path}.{key}".lstrip("."): value for key, value in row.items() if not key.startswith("parent.")
                }
                self.tables.pop(_table_name(path), None)

    def read(self, value: Any, row: dict[str, str], path: str = "", depth: int = 0) -> None:
        """Put a value in a row under its dotted path. Collections within it go to their own tables."""
        self.values += MAX_VALUES if value is UNREAD else 1
        if isinstance(value, str):
            row[path] = value if value.isascii() and value.isprintable() else _text(value)
            if "\n" in value and (place := own_place(value)):
                row[f"{path}.place"] = place
        elif depth > _MAX_DEPTH:
            row[path] = "…"
        elif members := _members(value):
            self._read_collection(members, row, path, depth)
        elif isinstance(value, dict):
            for key, inner in value.items():
                self.read(inner, row, f"{path}.{key}" if path else key, depth + 1)
        elif isinstance(value, list):
            row[path] = ", ".join(map(_text, value))
        else:
            row[path] = _text(value)

    def _read_collection(self, members: list[tuple[str, Any]], parent: dict[str, str], path: str, depth: int) -> None:
        rows = self.tables.setdefault(_table_name(path), [])
        label = next((key for key in parent if _NAME.search(key) and not key.startswith("parent")), None)
        for key, member in members:
            if self.values > MAX_VALUES:
                return
            row = {"id": clean(key)} if key else {}
            rows.append(row)
            self.read(member if isinstance(member, dict) else {"value": member}, row, "", depth + 1)
            if label and parent is not self.fields:
                row[f"parent.{label}"] = parent[label]
            if len(members) == 1:
                self._alone.append((parent, path, row))
            else:
                self._plural.add(_table_name(path))


def digest(value: Any, kind: str, room_bytes: int) -> Shown:
    document = _Document()
    document.read(value, document.fields)
    document.fold()
    tables = {name: columns for name, rows in document.tables.items() if (columns := columns_of(rows))}
    is_cut = document.values > MAX_VALUES or any(len(tables[n][0]) < len(document.tables[n]) for n in tables)
    title = f"{kind}, of which only the start was read" if is_cut else kind
    if kind.startswith("XML") and (tests := _table_of_tests(tables)):
        return Shown(title, _test_report(document.fields, tables[tests], room_bytes))
    names = sorted(tables, key=lambda name: _worth(tables[name]), reverse=True)
    fields_bytes = min(room_bytes // 4, ENOUGH_BYTES // 3) if names else room_bytes
    body = joined(_fields(document.fields, fields_bytes))
    if _tests_passed(document.fields) and not any(map(table.failed_rows, tables.values())):
        return Shown(title, joined([*_fields(document.fields, _GREEN_BYTES), "[its tests: not shown]"]))
    unshown = []
    for index, name in enumerate(names):
        left_bytes = room_bytes - size(body) - 300
        share_bytes = min(left_bytes, max(ENOUGH_BYTES - size(body), 900)) if index else left_bytes * 9 // 10
        if index < _MAX_TABLES and share_bytes >= _MIN_TABLE_BYTES:
            shown = table.digest(tables[name], "record", share_bytes)
            body += f"[{name}: {shown.summary}]\n{shown.body}"
        else:
            unshown.append(f"{name} ×{len(document.tables[name]):,}")
    return Shown(title, body + (f"[not shown: {shorten(', '.join(unshown), 160)}]\n" if unshown else ""))


def _table_name(path: str) -> str:
    return shorten(clean(path.rpartition(".")[2]), 40) or "items"


def _members(value: Any) -> list[tuple[str, Any]]:
    """The objects of a collection, each with its id if it stands under one. Empty for any other value."""
    if isinstance(value, list) and (len(value) > _LIST_ITEMS or any(isinstance(member, dict) for member in value)):
        return [("", member) for member in value[:MAX_VALUES]]
    if isinstance(value, dict) and len(value) >= _MIN_KEYED and set(map(type, value.values())) == {dict}:
        keys = Counter(key for member in value.values() for key in member)
        if 2 * max(keys.values(), default=0) > len(value):
            return list(value.items())
    return []


def _text(value: Any) -> str:
    if isinstance(value, str):
        return clean(" ".join(value.split()))
    return "null" if value is None else clean(json.dumps(value, ensure_ascii=False, default=str))


def _worth(columns: list[Column]) -> tuple[bool, int]:
    """A table that grades its rows comes first, and then the larger."""
    is_graded = any(
        re.search(r"(?i)(?:severity|level|outcome|phase|status|kind|rule_?id)$", column.name) for column in columns
    )
    return is_graded, len(columns[0]) * min(len(columns), 12)


def _fields(fields: dict[str, str], room_bytes: int) -> list[str]:
    """Each value after its path. The long ones are cut, and if that is not enough the deeper ones are left out."""
    rows = [f"{clean(path)}: {value}" for path, value in fields.items() if value]
    shares = fair_shares([size(row) + 1 for row in rows], room_bytes - 40)
    rows = [cut(row, max(share - 1, 120)) for row, share in zip(rows, shares, strict=True)]
    by_depth = sorted(rows, key=lambda row: row.partition(": ")[0].count("."))
    kept = set(leading(by_depth, room_bytes - 40))
    more = [f"[{counted(len(rows) - len(kept), 'more field')}]"] if len(kept) < len(rows) else []
    return [row for row in rows if row in kept] + more


def _tests_passed(fields: dict[str, str]) -> bool:
    """Whether a report's own tally has tests and passes, and no failures."""
    counts = {path: value for path, value in fields.items() if value.isdecimal()}
    failures = {value for path, value in counts.items() if re.search("(?i)fail|error", path)}
    words = {word.lower() for word in re.findall("[A-Z]?[a-z]+", " ".join(counts))}
    is_tally = bool(words & {"test", "tests"} and words & {"pass", "passed", "passes", "passing"})
    is_denied = any(value == "false" and path.lower() in ("success", "ok") for path, value in fields.items())
    return is_tally and failures == {"0"} and not is_denied


def _table_of_tests(tables: dict[str, list[Column]]) -> str:
    return next((name for name in tables if re.search(r"(?i)test-?case$|testresult$", name)), "")


def _test_report(fields: dict[str, str], tests: list[Column], room_bytes: int) -> str:
    """The tally and the failures. The tests that passed are routine."""
    tally = [f"{path.rpartition('.')[2]}={value}" for path, value in fields.items() if _TALLY.search(path)]
    lines = [shorten(" ".join(dict.fromkeys(tally)), _GREEN_BYTES // 2)] if tally else []
    failed = table.failed_rows(tests)
    lines.append(f"[{counted(len(tests[0]) - len(failed), 'test')} without a failure: not shown]")
    if failed:
        lines += table.listed_failures(tests, failed, room_bytes - size(joined(lines)))[0]
    return joined(lines)
