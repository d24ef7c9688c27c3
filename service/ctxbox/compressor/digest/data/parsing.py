"""Reads JSON, JSON lines and XML into plain lists and dicts."""

import json
import plistlib
import re
from collections import Counter
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

from ctxbox.base.text import clean

MAX_VALUES = 240_000  # of a document, that are read
UNREAD: dict[str, Any] = {}  # stands for an object beyond that limit

_MAX_LATER_OBJECTS = 20  # of each form
_XML_CHUNK_CHARS = 100_000
_SAMPLE_CHARS = 100_000
_MIN_LINES = 5
_LEVELS = frozenset(["level", "severity", "lvl", "levelname", "log.level"])
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_JSON_START = re.compile(r'\{\s*+"|\[\s*+[\[{"\d-]')


class _Decoder(json.JSONDecoder):
    """Keeps numbers as they were written. Beyond the limit, it keeps only objects of a new form, such as a summary."""

    def __init__(self) -> None:
        super().__init__(parse_float=str, parse_int=str, parse_constant=str, strict=False, object_hook=self._kept)
        self.values = 0
        self._later: Counter[tuple[str, ...]] = Counter()

    def _kept(self, members: dict[str, Any]) -> dict[str, Any]:
        self.values += len(members) + 1
        if self.values <= MAX_VALUES:
            return members
        form = tuple(members)
        self._later[form] += 1
        return members if self._later[form] <= _MAX_LATER_OBJECTS else UNREAD

    def record(self, line: str) -> dict[str, Any]:
        """The object on a line, which is empty if the line holds something else."""
        try:
            return self.decode(line) if line.startswith("{") else {}
        except (ValueError, RecursionError):
            return {}


def parse(text: str) -> tuple[Any, str] | None:
    """The value of a document, and what to call it. None for any other text, and for JSON lines that are a log."""
    text = text.strip("\ufeff \t\r\n")
    if text.startswith("<"):
        return _xml(text)
    if sample := _first_records(text):
        if 2 * sum(not _LEVELS.isdisjoint(map(str.lower, record)) for record in sample) > len(sample):
            return None
        decoder = _Decoder()
        records: list[dict[str, Any]] = []
        for line in re.finditer(".+", text):
            if decoder.values > MAX_VALUES:
                return [*records, UNREAD], "JSON lines"
            records.append(decoder.record(line[0]) or {"not JSON": line[0]})
        return records, "JSON lines"
    if not _JSON_START.match(text):
        return None
    with suppress(ValueError, RecursionError):
        return _Decoder().decode(text), "JSON"
    with suppress(ValueError, RecursionError):
        return _Decoder().decode(_closed(text)), "JSON that is cut short"
    return None


def printed_output(text: str) -> str:
    """If JSON lines are events that each carry one line of a program's output, that output, line for line."""
    sample = _first_records(text)
    fields = Counter(key for record in sample for key, value in record.items() if str(value).endswith("\n"))
    if 3 * max(fields.values(), default=0) <= len(sample):
        return ""
    ((field, _),) = fields.most_common(1)
    decoder = _Decoder()
    printed = []
    for line in text.split("\n"):
        decoder.values = 0  # no record is kept, so the limit is on each
        record = decoder.record(line)
        output = str(record.get(field, "")).rstrip().replace("\n", " ") if record else line
        test = str(record.get("Test", ""))
        # Parallel tests interleave their lines.
        printed.append(f"{output} [{test}]" if output.startswith(" ") and test not in output else output)
    return "\n".join(printed)


def _first_records(text: str) -> list[dict[str, Any]]:
    """Empty unless the text is JSON lines."""
    lines = text[:_SAMPLE_CHARS].removeprefix("\ufeff").split("\n")[:200]
    records = list(filter(None, map(_Decoder().record, lines)))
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
            return _xml_tree(text)
    return None


def _xml_tree(text: str) -> tuple[Any, str] | None:
    """The elements up to the limit on values, or up to where the text breaks off."""
    parser: ElementTree.XMLPullParser[Any] = ElementTree.XMLPullParser(["start"])
    elements: list[Any] = []
    values = 0
    for start in range(0, len(text), _XML_CHUNK_CHARS):
        if values > MAX_VALUES:
            return _element(elements[0]) | {"": UNREAD}, "XML"
        parser.feed(clean(text[start : start + _XML_CHUNK_CHARS]))
        elements[1:] = []
        elements += [event[-1] for event in parser.read_events()]
        values += sum(1 + len(element.keys()) for element in elements[1:])
    with suppress(ElementTree.ParseError):
        parser.close()
        return _element(elements[0]), "XML"
    # A log may start with a word in angle brackets.
    return (_element(elements[0]), "XML that is cut short") if values >= _MIN_LINES and "</" in text else None


def _element(element: ElementTree.Element) -> Any:
    """A dict of an element's attributes, its text, and its children by tag. Without those, just its text."""
    fields: dict[str, Any] = {name: value for name, value in element.items() if not name.startswith("{")}
    text = (element.text or "").strip()
    if not fields and not len(element):
        return text or "yes"  # an empty element is a flag
    children: dict[str, list[Any]] = {}
    for child in element:
        children.setdefault(child.tag.rpartition("}")[2], []).append(_element(child))
        child.clear()
    return fields | ({"text": text} if text else {}) | children
