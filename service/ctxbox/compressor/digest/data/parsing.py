"""Reads JSON, JSON lines and XML into plain lists and dicts, also when the text was cut short."""

import json
import plistlib
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from xml.parsers import expat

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
    if text.startswith("<") and "<plist" in text[:300]:
        with suppress(ValueError, expat.ExpatError):
            return plistlib.loads(clean(text).encode()), "a property list"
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
    """An element is a dict of its attributes, its text and its children. A tag that ever repeats is always a list."""
    top: dict[str, Any] = {}
    open_elements = [top]
    texts: list[list[str]] = [[]]
    parents: list[tuple[dict[str, Any], str]] = []
    repeated: set[str] = set()

    def start(tag: str, attributes: dict[str, Any]) -> None:
        parent = open_elements[-1]
        if isinstance(parent.get(tag), list):
            repeated.add(tag)
        else:
            parent[tag] = []
            parents.append((parent, tag))
        element = {name: value for name, value in attributes.items() if not name.startswith(("xmlns", "xsi:"))}
        parent[tag].append(element)
        open_elements.append(element)
        texts.append([])

    def end(tag: str) -> None:
        element = open_elements.pop()
        content = "".join(texts.pop()).strip()
        if not element and open_elements[-1] is not top:
            open_elements[-1][tag][-1] = content or "yes"  # an empty element is a flag
        elif content:
            element["text"] = content

    def refuse(*_: object) -> None:
        raise ValueError("entities are not expanded")

    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = lambda content: texts[-1].append(content)
    parser.EntityDeclHandler = refuse
    try:
        parser.Parse(clean(text))
    except (expat.ExpatError, ValueError):
        return None
    for parent, tag in parents:
        if tag not in repeated:
            parent[tag] = parent[tag][0]
    if len(parents) < 2 or "html" in top:
        return None  # a page is text, not data
    return next(iter(top.values())), "XML that is cut short" if len(open_elements) > 1 else "XML"
