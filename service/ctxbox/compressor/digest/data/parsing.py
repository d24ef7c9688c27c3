"""Reads JSON, JSON lines and XML into plain lists and dicts."""

import json
import plistlib
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

from ctxbox.base.text import clean

_SAMPLE_CHARS = 100_000
_MIN_LINES = 5
_LEVELS = frozenset(["level", "severity", "lvl", "levelname", "log.level"])
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_JSON_START = re.compile(r'\{\s*+"|\[\s*+[\[{"\d-]')
# Numbers stay as they were written.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)


def parse(text: str) -> tuple[Any, str] | None:
    """The value of a document, and what to call it. None for any other text, and for JSON lines that are a log."""
    text = text.strip("\ufeff \t\r\n")
    if text.startswith("<"):
        return _xml(text)
    if sample := _first_records(text):
        if 2 * sum(not _LEVELS.isdisjoint(map(str.lower, record)) for record in sample) > len(sample):
            return None
        lines = text.split("\n")
        records = [record or {"not JSON": line} for record, line in zip(_records(lines), lines, strict=True) if line]
        return records, "JSON lines"
    if not _JSON_START.match(text):
        return None
    with suppress(ValueError, RecursionError):
        return _DECODER.decode(text), "JSON"
    with suppress(ValueError, RecursionError):
        return _DECODER.decode(_closed(text)), "JSON that is cut short"
    return None


def printed_output(text: str) -> str:
    """If JSON lines are events that each carry one line of a program's output, that output, line for line."""
    sample = _first_records(text)
    fields = Counter(key for record in sample for key, value in record.items() if str(value).endswith("\n"))
    if 3 * max(fields.values(), default=0) <= len(sample):
        return ""
    ((field, _),) = fields.most_common(1)
    lines = text.split("\n")
    printed = []
    for line, record in zip(lines, _records(lines), strict=True):
        output = str(record.get(field, "")).rstrip().replace("\n", " ") if record else line
        test = str(record.get("Test", ""))
        # Parallel tests interleave their lines.
        printed.append(f"{output} [{test}]" if output.startswith(" ") and test not in output else output)
    return "\n".join(printed)


def _records(lines: list[str]) -> Iterator[dict[str, Any]]:
    """The object on each line, which is empty if the line holds something else."""
    for line in lines:
        try:
            yield _DECODER.decode(line) if line.startswith("{") else {}
        except (ValueError, RecursionError):
            yield {}


def _first_records(text: str) -> list[dict[str, Any]]:
    """Empty unless the text is JSON lines."""
    lines = text[:_SAMPLE_CHARS].removeprefix("\ufeff").split("\n")[:200]
    records = list(filter(None, _records(lines)))
    return records if len(records) >= _MIN_LINES and 10 * len(records) >= 7 * len(lines) else []


def _closed(text: str) -> str:
    """JSON up to its last whole object, with the brackets that are open there closed."""
    start, found, rest = text.rpartition("},")
    if not found or len(rest) > len(start) // 2:
        return ""
    closers = []
    for bracket in re.findall(r"[\[\]{}]", _STRING.sub("", start + "}")):
        if bracket in "[{":
            closers.append("]" if bracket == "[" else "}")
        elif closers:
            closers.pop()
    return start + "}" + "".join(reversed(closers))


def _xml(text: str) -> tuple[Any, str] | None:
    with suppress(ValueError, SyntaxError, RecursionError, LookupError, ExpatError):
        if "<plist" in text[:300]:
            return plistlib.loads(clean(text).encode()), "a property list"
        # A declared entity could make the text far larger than it came. A page is text, not data.
        if "<!ENTITY" not in text and "<html" not in text[:300]:
            return _element(ElementTree.fromstring(clean(text))), "XML"
    return None


def _element(element: ElementTree.Element) -> Any:
    """A dict of an element's attributes, its text, and its children by tag. Without those, just its text."""
    fields: dict[str, Any] = {name: value for name, value in element.items() if not name.startswith("{")}
    text = (element.text or "").strip()
    if not fields and not len(element):
        return text or "yes"  # an empty element is a flag
    children: dict[str, list[Any]] = {}
    for child in element:
        children.setdefault(child.tag.rpartition("}")[2], []).append(_element(child))
    return fields | ({"text": text} if text else {}) | children
