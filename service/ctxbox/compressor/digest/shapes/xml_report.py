"""A report in XML: each element that records a failure, with the name of what it lies in, its place and its message."""

from contextlib import suppress
from dataclasses import dataclass, field
from xml.parsers import expat

from ctxbox.base.text import clean, counted, shorten, size
from ctxbox.compressor.digest.factoring import braced, joined, leading
from ctxbox.compressor.digest.places import is_in_library, place_in
from ctxbox.compressor.digest.shapes import Shown

_FAILURE_TAGS = frozenset(["failure", "error", "errorinfo", "issue", "violation"])
_TEST_TAGS = frozenset(["testcase", "test-case", "test"])
_MAX_FAILURES = 5_000
_MAX_TEXT_CHARS = 20_000
_MAX_DEPTH = 200
_PIECE_CHARS = 65_536
_MESSAGE_WIDTHS = (400, 160, 60)


@dataclass
class _Failure:
    line: int
    name: str
    place: str
    message: str
    pieces: list[str] = field(default_factory=list)


class _Reader:
    def __init__(self) -> None:
        self.parser = expat.ParserCreate("utf-8")
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._text
        self.parser.EntityDeclHandler = self._refuse
        self.failures: list[_Failure] = []
        self.failure_count = 0
        self.test_count = 0
        self.tallies: list[str] = []
        self._open: list[dict[str, str]] = []
        self._current: tuple[_Failure, int] | None = None  # with its depth
        self._text_chars = 0

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self._open) > _MAX_DEPTH:
            self._refuse()
        self.test_count += tag in _TEST_TAGS
        counts = [f'{name}="{value}"' for name, value in attributes.items() if value.isdigit()]
        if len(counts) >= 2 and len(self._open) <= 1 and len(self.tallies) < 200 and tag not in _FAILURE_TAGS:
            self.tallies.append(_flat(f"<{tag} {attributes.get('name', '')} {' '.join(counts)}>", 200))
        if tag.lower() in _FAILURE_TAGS and not self._current:
            self.failure_count += 1
            owner = next((outer for outer in reversed(self._open) if "name" in outer or "testName" in outer), {})
            name = " ".join(filter(None, map(owner.get, ("classname", "name", "testName"))))
            located = owner | attributes
            place = ":".join(filter(None, map(located.get, ("file", "line"))))
            failure = _Failure(self.parser.CurrentLineNumber, name, place, attributes.get("message", ""))
            self._current = (failure, len(self._open))
            self._text_chars = 0
        self._open.append(attributes)

    def _text(self, text: str) -> None:
        self._text_chars += len(text)
        if self._current and self._text_chars <= _MAX_TEXT_CHARS:
            self._current[0].pieces.append(text)

    def _end(self, _tag: str) -> None:
        self._open.pop()
        if self._current and self._current[1] == len(self._open):
            failure = self._current[0]
            text = "".join(failure.pieces)
            failure.pieces.clear()
            places = [place for line in text.split("\n") if not is_in_library(line) and (place := place_in(line))]
            failure.place = " ".join(dict.fromkeys(places[:1] + places[-1:])) or failure.place
            is_vague = len(failure.message.split()) < 2
            failure.message = _flat(f"{failure.message} {text}" if is_vague else failure.message, 1000)
            self.failures += [failure] if len(self.failures) < _MAX_FAILURES else []
            self._current = None

    @staticmethod
    def _refuse(*_: object) -> None:
        """Entities can expand without limit, and no report declares any or nests this deep."""
        raise expat.ExpatError


def digest(text: str, room_bytes: int) -> Shown | None:
    if not text[:200].lstrip("\ufeff \t\r\n").startswith("<"):
        return None
    reader = _Reader()
    is_whole = False
    with suppress(expat.ExpatError):
        for start in range(0, len(text), _PIECE_CHARS):
            reader.parser.Parse(clean(text[start : start + _PIECE_CHARS]).encode())
        reader.parser.Parse(b"", True)
        is_whole = True
    if not reader.failures and not (reader.test_count and is_whole):
        return None
    found = [counted(reader.test_count, "test")] * bool(reader.test_count) + [counted(reader.failure_count, "failure")]
    title = f"XML with {' and '.join(found)}{'' if is_whole else f' before line {reader.parser.CurrentLineNumber}'}"
    tallies = leading(reader.tallies, room_bytes // 6)
    room_bytes -= size(joined(tallies))
    for width_bytes in _MESSAGE_WIDTHS:
        for is_grouped in (False, True):
            rows = _rows(reader.failures, width_bytes, is_grouped=is_grouped)
            if size(joined(rows)) <= room_bytes and len(reader.failures) == reader.failure_count:
                return Shown(f"{title}{', each listed' if rows else ''}", joined([*tallies, *rows]))
    return Shown(f"{title}, not all listed", joined([*tallies, *leading(rows, room_bytes)]))


def _rows(failures: list[_Failure], width_bytes: int, *, is_grouped: bool) -> list[str]:
    groups: dict[object, list[_Failure]] = {}
    for index, failure in enumerate(failures):
        groups.setdefault(failure.message if is_grouped else index, []).append(failure)
    rows = []
    for group in sorted(groups.values(), key=len):
        labels = [_flat(f"{failure.name} {failure.place}", 400) for failure in group]
        message = shorten(group[0].message, width_bytes)
        if len(group) == 1:
            rows.append(f"line {group[0].line}: {labels[0]}: {message}")
        else:
            rows += [f"[{len(group):,} with this message:] {message}", *braced(labels)]
    return rows


def _flat(text: str, limit_bytes: int) -> str:
    return shorten(" ".join(text.split()), limit_bytes)
