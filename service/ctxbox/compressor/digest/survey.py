"""One pass over a log: what each line signals, and which lines are alike."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from ctxbox.compressor.digest.lines import Lines
from ctxbox.compressor.digest.output_rules import ERRORS, Signal, classify

_MAX_KINDS = 20_000  # among more kinds than this, no line is rare
_MAX_FAMILY_KINDS = 4_000
_MAX_WORDS = 24
_MIN_FAMILY = 6  # this many kinds that differ in the same place are a template with a name in it

_VARYING = bytes.maketrans(b"0123456789/\\_", b"#" * 13)
_VARYING_WORDS = re.compile(rb"(?<![A-Za-z.-])(?:[A-Za-z.-]*+#[A-Za-z#.-]*+[ \t:,]*+)+")
_SPACES = re.compile(rb"  +")
_NUMBERED = re.compile(r"^ {0,4}\d{1,4}\) \S", re.MULTILINE)
_POINTER = re.compile(r"\n *+(?:-->|┌─|╭─\[) ?\S+:\d")


def kinds(block: str) -> list[bytes]:
    """For each line, what it shares with similar ones: its words, less those that hold a number, a path or a name."""
    marked = block.encode().translate(_VARYING).replace(b"::", b"#")
    return _SPACES.sub(b" ", _VARYING_WORDS.sub(b"#", marked)).split(b"\n")


class Survey:
    """Kinds are numbered from 1 in order of appearance. Kind 0 stands for all those beyond the limit."""

    def __init__(self, lines: Lines) -> None:
        self._offset = lines.first
        self._signals = bytearray()
        self._kinds = array("H")
        self.firsts = [0]  # for each kind, the number of its first line
        known: dict[bytes, int] = {}
        for first, block in lines.blocks():
            bare = lines.without_gutter(block)
            self._signals.extend(_signals(bare))
            block_kinds = kinds(bare)
            if len(known) < _MAX_KINDS and not known.keys() >= set(block_kinds):
                for number, kind in enumerate(block_kinds, first):
                    if kind not in known:
                        known[kind] = len(self.firsts)
                        self.firsts.append(number)
            self._kinds.extend([known.get(kind, 0) for kind in block_kinds])
        self._errors = array("I", self.numbers(*ERRORS))
        counts = Counter(self._kinds)
        self.families = families_of(known)
        self.family_counts: Counter[int] = Counter()
        for kind_number, count in counts.items():
            self.family_counts[self.families[kind_number]] += count

    def signal(self, number: int) -> int:
        return self._signals[number - self._offset]

    def kind(self, number: int) -> int:
        return self._kinds[number - self._offset]

    def count(self, *signals: Signal) -> int:
        return sum(map(self._signals.count, signals))

    def count_errors(self, first: int, last: int) -> int:
        return bisect_right(self._errors, last) - bisect_left(self._errors, first)

    def numbers(self, *signals: Signal) -> Iterator[int]:
        """The lines with any of these signals, in order."""
        wanted = re.compile(b"[" + re.escape(bytes(signals)) + b"]")
        return (found.start() + self._offset for found in wanted.finditer(self._signals))

    @property
    def is_repetitive(self) -> bool:
        """Whether most lines are progress, or have many like them."""
        common = sum(count for family, count in self.family_counts.items() if family and count >= _MIN_FAMILY)
        return 2 * max(common, self.count(Signal.PROGRESS)) > len(self._kinds)


def _signals(block: str) -> list[Signal]:
    found = classify(block)
    texts = block.split("\n")
    signals = [found.get(line, Signal.ROUTINE) for line in texts]
    # A line with a pointer to a place under it is a diagnostic, whatever its words.
    for index in _indexes(_POINTER, block):
        if signals[index] > Signal.WARNING and texts[index][:1].isupper():
            signals[index] = Signal.ERROR
    # A numbered line with an error just under it names a failed test.
    for index in _indexes(_NUMBERED, block):
        if Signal.ERROR in signals[index + 1 : index + 4]:
            signals[index] = Signal.FAILURE
    return signals


def _indexes(pattern: re.Pattern[str], block: str) -> Iterator[int]:
    """The line on which each match starts, counted from 0."""
    index = 0
    position = 0
    for match in pattern.finditer(block):
        index += block.count("\n", position, match.start())
        position = match.start()
        yield index


def families_of(known: dict[bytes, int]) -> list[int]:
    """For each kind, numbered from 1, the first of its family.

    Many kinds that differ in one word are joined. Then what is left is joined by two neighbouring words, and by three.
    """
    families = list(range(len(known) + 1))
    founders = dict(islice(known.items(), _MAX_FAMILY_KINDS))
    for width in (1, 2, 3):
        frames = {kind: _frames(kind, width) for kind in founders}
        sizes = Counter(chain.from_iterable(frames.values()))
        firsts: dict[int, int] = {}
        for kind, number in list(founders.items()):
            commonest = max(frames[kind], key=sizes.__getitem__, default=0)
            if sizes[commonest] >= _MIN_FAMILY and firsts.setdefault(commonest, number) != number:
                families[number] = firsts[commonest]
                del founders[kind]
    for number, parent in enumerate(families):
        families[number] = families[parent]
    return families


def _frames(kind: bytes, width: int) -> list[int]:
    """A hash of what is left of a line without each run of `width` words."""
    words = tuple(kind.split())
    if not 3 * width - 1 <= len(words) <= _MAX_WORDS:
        return []
    return [hash((words[:index], words[index + width :])) for index in range(len(words) - width + 1)]
