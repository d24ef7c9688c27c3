"""Large text as numbered lines, as a terminal would show them.

Work is done on small blocks, so that memory stays flat and no call holds the interpreter lock for long.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from copy import copy

from ctxbox.base.text import clean, head, size, tail
from ctxbox.compressor.digest.signals import ESCAPE, find_error, speaks_of_trouble

BLOCK_CHARS = 16_384
_CACHED_BLOCKS = 32
_END_CHARS = 4_000  # kept from each end of a line that is longer than a block
_WINDOW_CHARS = 300  # kept around an error in the middle of such a line
_LEAD_CHARS = 30  # kept before an error in a line that is cut
_CUT = " […] "
_LONG_NAME = re.compile(
    r"(?<![\w@.:/\\-])(?:[A-Za-z]:)?(?:[/\\]?[\w@.-]++(?=[/\\][\w@.-]++[/\\])){2,40}+"  # a path's first folders
    r"|(?<![\w./\\-])(?:[a-z][a-z\d]*+\.){3,20}+(?=[A-Z])"  # a class's package
)
_SAMPLE_LINES = 300

# What a wrapper puts before each line of the program that it runs.
_CLOCK = r"\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?\]?"
_GUTTERS = tuple(
    re.compile(f"^(?:{pattern})", re.MULTILINE)
    for pattern in (
        rf"(?:[^\t\n]{{1,100}}\t[^\t\n]{{1,100}}\t)?\ufeff?{_CLOCK}(?: |$)",  # a time, after any job and step
        r" {0,8}\d{1,7}(?:[\t→]|$)",  # a line number
        r"#\d{1,4} (?:\d{1,5}\.\d{1,3}(?: |$))?",  # a build step
        r" {0,12}\[(?![A-Z ]++\]|[^\]\n]*\.\w++:\d|(?i:err|warn|fail))[^\[\]\n]{1,60}\](?: |$)",  # a job
        r"==\d{1,8}== ?",  # a process
        r"[\w.-]{1,60}[-_]\d{1,3} {1,60}\| ?",  # a container
    )
)


class Lines:
    """Lines `first` to `last` of a text. Numbers start at 1 and count "\\n" alone, so they hold for the original."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._spans: list[tuple[int, int]] = []
        self._first_numbers: list[int] = []
        self._placeholders: dict[int, str] = {}
        self._recent: dict[int, list[str]] = {}
        self.first = 1
        self.last = 0
        start = 0
        stop = len(text) - text.endswith("\n")
        while start <= stop:
            end = stop if stop - start <= BLOCK_CHARS else text.rfind("\n", start, start + BLOCK_CHARS)
            if end < 0:
                end = found if (found := text.find("\n", start)) >= 0 else stop
                self._placeholders[len(self._spans)] = _abridge(text, start, end)
            self._spans.append((start, end))
            self._first_numbers.append(self.last + 1)
            self.last += text.count("\n", start, end) + 1
            start = end + 1
        self._gutter = _find_gutter([self[number] for number in self.sample()])

    @property
    def numbers(self) -> range:
        return range(self.first, self.last + 1)

    def section(self, first: int, last: int) -> "Lines":
        part = copy(self)
        part.first = first
        part.last = last
        return part

    def sample(self) -> list[int]:
        """All the numbers, or ten runs of them spread evenly over the text."""
        if len(self.numbers) <= _SAMPLE_LINES:
            return list(self.numbers)
        starts = self.numbers[:: len(self.numbers) // 10][:10]
        return [start + offset for start in starts for offset in range(_SAMPLE_LINES // 10)]

    def blocks(self) -> Iterator[tuple[int, str]]:
        """Runs of whole lines, each with the number of its first."""
        if not self.numbers:
            return
        for index in range(self._index(self.first), self._index(self.last) + 1):
            number = self._first_numbers[index]
            block = self._block(index)
            if number < self.first or number + block.count("\n") > self.last:
                block = "\n".join(block.split("\n")[max(self.first - number, 0) : self.last - number + 1])
            yield max(number, self.first), block

    def numbered(self, *, bare: bool = False) -> Iterator[tuple[int, str]]:
        for first, block in self.blocks():
            yield from enumerate((self.without_gutter(block) if bare else block).split("\n"), first)

    def size_bytes(self) -> int:
        return sum(size(block) + 1 for _, block in self.blocks())

    def __getitem__(self, number: int) -> str:
        index = self._index(number)
        if index not in self._recent:
            if len(self._recent) >= _CACHED_BLOCKS:
                del self._recent[next(iter(self._recent))]
            self._recent[index] = self._block(index).split("\n")
        return self._recent[index][number - self._first_numbers[index]]

    def bare(self, number: int) -> str:
        """The line without the time, number or label that most lines of this text start with. Empty out of range."""
        return self.without_gutter(self[number]) if self.first <= number <= self.last else ""

    def without_gutter(self, block: str) -> str:
        return self._gutter.sub("", block) if self._gutter else block

    @property
    def has_long_lines(self) -> bool:
        """Whether some line is too long to be read whole."""
        return bool(self._placeholders)

    def excerpt(self, number: int, width_bytes: int, *, bare: bool = False) -> str:
        return cut(self.bare(number) if bare else self[number], width_bytes)

    def _index(self, number: int) -> int:
        return bisect_right(self._first_numbers, number) - 1

    def _block(self, index: int) -> str:
        start, end = self._spans[index]
        return self._placeholders[index] if index in self._placeholders else _displayed(self._text[start:end])


def cut(line: str, width_bytes: int) -> str:
    """Make a line fit. It loses its padding, then the starts of long paths, then its middle but for an error."""
    if size(line) > width_bytes:
        line = " ".join(line.split())
    if size(line) > width_bytes:
        line = _LONG_NAME.sub("…", line)
    if size(line) <= width_bytes:
        return line
    room = width_bytes - 2 * size(_CUT)
    start = head(line, room // 2)
    end = tail(line, room // 2)
    error = find_error(line[: len(line) - len(end)])
    if error is not None and error > len(start) // 2 + _LEAD_CHARS:
        start = head(line, min(room // 5, error - _LEAD_CHARS))
        rest = line[error - _LEAD_CHARS :]
        middle = head(rest, room * 3 // 5)
        return _CUT.join([start, middle, tail(rest[len(middle) :], room // 5)])
    return start + _CUT + end


def span(first: int, last: int) -> str:
    return f"{first}-{last}" if last > first else str(first)


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _find_gutter(sample: list[str]) -> re.Pattern[str] | None:
    filled = [line for line in sample if line]
    for gutter in _GUTTERS:
        if 2 * sum(gutter.match(line) is not None for line in filled) > len(filled):
            return gutter
    return None


def _displayed(block: str) -> str:
    block = clean(block)
    if "\x1b" in block:
        block = ESCAPE.sub("", block).replace("\x1b", "")
    if "\r" in block:
        block = block.replace("\r\n", "\n").removesuffix("\r")
    if "\r" in block:
        block = "\n".join(_without_redraws(line) if "\r" in line else line for line in block.split("\n"))
    return block.removeprefix("\ufeff")


def _without_redraws(line: str) -> str:
    """The last frame, as a terminal would show it, after any errors that it was drawn over."""
    *frames, last = [frame for frame in line.split("\r") if frame.strip()] or [""]
    errors = [frame for frame in dict.fromkeys(frames) if speaks_of_trouble(frame) and frame != last]
    return " ␍ ".join([*errors, last]) + "  [redraws omitted]" * (len(errors) < len(frames))


def _abridge(text: str, start: int, end: int) -> str:
    """Both ends of a very long line, and the first error between them."""
    pieces = [text[start : start + _END_CHARS], text[end - _END_CHARS : end]]
    for offset in range(start + _END_CHARS - _WINDOW_CHARS, end - _END_CHARS, BLOCK_CHARS):
        piece = text[offset : min(offset + BLOCK_CHARS + _WINDOW_CHARS, end)]
        if (error := find_error(piece)) is not None:
            pieces.insert(1, text[offset + error - 60 : min(offset + error + _WINDOW_CHARS, end)])
            break
    return _CUT.join(map(_displayed, pieces))
