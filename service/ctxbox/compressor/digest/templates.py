"""Groups lines by template: the words that they share, with a slot wherever they differ.

`GET /items/7 200` and `GET /items/8 500` have one template. Its slots are summarised in `slots.py`.
"""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, MutableSequence, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, count, islice, zip_longest
from operator import ne
from string import ascii_letters

from ctxbox.base.text import size
from ctxbox.compressor.digest.lines import Lines, cut
from ctxbox.compressor.digest.signals import TIMESTAMP, Signal, classify, speaks_of_trouble
from ctxbox.compressor.digest.slots import FEW_VALUES, MIN_TOTAL, Slot

MAX_FORMS = 6_000  # after these, only lines with a word of trouble get a new template, up to as many again
MAX_KEPT_LINES = 300_000  # whose values are read
_MAX_REMEMBERED = 50_000
_MAX_CHARS = 1_000  # of a line
_MAX_COMPARED = 20
_MIN_VARIANTS = 4  # a word is taken for a value once this many lines differ in little else
_CHUNK_LINES = 2_000
_SLOT_WIDTHS = (200, 80, 40, 0)
_WIDE_SLOT_BYTES = 80
_VALUE = "\0"  # starts the mask of a value; cleaned text has none

_WORD = re.compile(r"""(?<![\w:=])[‘'`"][^‘’'`"/]{0,160}+[’'`"](?![:\w])[^\s|]*+|(?:[^\s|,，]++|,(?=\d))++[,，]?|\S""")
_PUNCTUATION = re.compile("[‘'`\"|,，]")
_IS_VALUE = re.compile(r"""[\d\\]|(?<=[^\W_])(?:[._]++|::)[^\W_]|^[‘'`"][^:]*+$""")
_CALENDAR = frozenset(re.findall("...", "MonTueWedThuFriSatSunJanFebMarAprMayJunJulAugSepOctNovDec"))
_KEY = re.compile(r"""[A-Za-z_.]++=|\{?"[\w.]++":""")
_RULE_CODE = re.compile(r"\W?[A-Z]{1,8}\d{3,5}\W{0,2}")
_ZEROS = str.maketrans("123456789", "0" * 9, ascii_letters)
_DATE = re.compile(r"\W?\d++[-/]")
_DIGITS = re.compile(r"\d+")
_WITHOUT_NUMBERS = bytes.maketrans(b"123456789abcdef", b"0" * 15)

Form = tuple[str, ...]  # a line's words, with a mark in place of each that is plainly a value


@dataclass(eq=False)
class Template:
    signal: Signal
    count: int = 0
    numbers: MutableSequence[int] = field(default_factory=lambda: array("I"))  # of its lines, as far as they were kept
    texts: list[str] = field(default_factory=list)

    @cached_property
    def slots(self) -> list[Slot]:
        """One for each word of its lines, whether it varies or not."""
        slots: dict[int, Slot] = {}
        for start in range(0, len(self.texts), _CHUNK_LINES):
            rows = list(map(_words, self.texts[start : start + _CHUNK_LINES]))
            for position, values in enumerate(zip_longest(*rows, fillvalue="")):
                slots.setdefault(position, Slot(among=len(rows[0]) + 1)).add(values)
        return list(slots.values())

    def describe(self, width_bytes: int) -> str:
        """One line for all of its lines, as in `×200 from line 1: GET ‹/items/0 to /items/199› ‹200 ×198, 500 ×2›`."""
        opening = f"×{self.count:,} from line {self.numbers[0]}"
        if len(self.texts) < self.count:
            return f"{opening}, such as: {cut(self.texts[0], width_bytes)}"
        for slot_bytes in _SLOT_WIDTHS:
            text = " ".join(_describe(slot, slot_bytes) for slot in self.slots)
            text = re.sub("‹…›(?: ‹…›)+", "‹…›", text)
            if size(text) <= width_bytes:
                break
        return f"{opening}: {cut(text, width_bytes)}"

    def lines_with(self, position: int, value: str) -> Iterator[int]:
        for number, text in zip(self.numbers, self.texts, strict=True):
            if value in text and _words(text)[position : position + 1] == [value]:
                yield number


class Templates:
    """The templates of a text, and which of them each line has."""

    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        self._forms: dict[tuple[bool, Form], int] = {}
        self._signals = [Signal.BLANK, Signal.UNSORTED]  # by form
        self._masks = _Masks()
        self._form_of_line = array("H")
        self._read_forms()
        keys = [
            ((signal, indented), form) for (indented, form), signal in zip(self._forms, self._signals[2:], strict=True)
        ]
        merged: dict[int, Template] = {}
        self._of_form = [Template(Signal.BLANK), Template(Signal.UNSORTED)]
        for leader, signal in zip(merge(keys), self._signals[2:], strict=True):
            self._of_form.append(merged.setdefault(leader, Template(signal)))
        self.all = [template for template in merged.values() if template.signal is not Signal.BLANK]
        self._gather_lines()

    def of(self, number: int) -> Template:
        """The template of a line. One beyond the text counts as blank."""
        is_within = self._lines.first <= number <= self._lines.last
        return self._of_form[self._form_of_line[number - self._lines.first] if is_within else 0]

    def signal(self, number: int) -> Signal:
        return self.of(number).signal

    def numbers(self, *signals: Signal) -> Iterator[int]:
        """The lines that have one of these signals, in order."""
        is_wanted = [signal in signals for signal in self._signals]
        return compress(count(self._lines.first), map(is_wanted.__getitem__, self._form_of_line))

    def count(self, *signals: Signal) -> int:
        return sum(template.count for template in [self._of_form[1], *self.all] if template.signal in signals)

    def unusual_lines(self, templates: Iterable[Template], most: int, *, outliers_only: bool = False) -> list[int]:
        """The lines with the most surprising values. A value that a few lines share gives up to three of them."""
        found = []
        for template in templates:
            for position, slot in enumerate(template.slots if template.count >= MIN_TOTAL else ()):
                if not TIMESTAMP.search(slot.first) and (slot.is_measure or not outliers_only):
                    found += [(unusual, template, position) for unusual in slot.unusual()]
        found.sort(key=lambda entry: -entry[0].surprise)
        by_value = [islice(template.lines_with(position, unusual.value), 3) for unusual, template, position in found]
        in_turn = (number for turn in zip_longest(*by_value[:most]) for number in turn if number)
        return list(dict.fromkeys(in_turn))[:most]

    def _read_forms(self) -> None:
        """Most lines differ from an earlier one only in digits, so their form is looked up and not worked out."""
        known: dict[bytes, int] = {}
        for _, block in self._lines.blocks():
            keys = block.encode().translate(_WITHOUT_NUMBERS).split(b"\n")
            if len(known) > _MAX_REMEMBERED:
                known.clear()
            if not all(map(known.__contains__, keys)):
                for key, text in zip(keys, block.split("\n"), strict=True):
                    if key not in known:
                        known[key] = self._form_number(text[:_MAX_CHARS], text)
            self._form_of_line.extend(map(known.__getitem__, keys))

    def _form_number(self, start: str, text: str) -> int:
        bare = self._lines.without_gutter(text)
        if not bare.strip():
            return 0
        key = (bare[0].isspace(), self._masks.form(start))
        if key not in self._forms:
            if len(self._forms) >= MAX_FORMS and (len(self._forms) >= 2 * MAX_FORMS or not speaks_of_trouble(bare)):
                return 1
            self._forms[key] = len(self._signals)
            self._signals.append(classify(bare))
        return self._forms[key]

    def _gather_lines(self) -> None:
        for form, total in Counter(self._form_of_line).items():
            self._of_form[form].count += total
        kept = 0
        for first, block in self._lines.blocks():
            texts = block.split("\n")
            offset = first - self._lines.first
            forms = self._form_of_line[offset : offset + len(texts)]
            is_full = kept >= MAX_KEPT_LINES
            if is_full and all(self._of_form[form].texts for form in set(forms)):
                continue
            for number, text, form in zip(count(first), texts, forms):
                template = self._of_form[form]
                if not is_full or not template.texts:
                    template.numbers.append(number)
                    template.texts.append(text[:_MAX_CHARS])
            kept += len(texts)


class _Masks(dict[str, str]):
    """What stands for each word in a form."""

    def form(self, text: str) -> Form:
        if len(self) > _MAX_REMEMBERED:
            self.clear()
        return tuple(map(self.__getitem__, _words(text)))

    def __missing__(self, word: str) -> str:
        self[word] = mask = _mask(word)
        return mask


def _mask(word: str) -> str:
    if word.rstrip(",").lstrip("[") in _CALENDAR:
        return _VALUE
    is_value = "/" in word or (not word.isalpha() and _IS_VALUE.search(word) and not _RULE_CODE.fullmatch(word))
    if not is_value:
        return word
    # Chinese has no spaces, so a word may be a whole message.
    if speaks_of_trouble(word) or (not word.isascii() and word[0] != "‘"):
        return _DIGITS.sub("0", word)
    if key := _KEY.match(word):
        return key[0]
    # The rules for signals tell `a.c:3:` from `a.c`, and `1)` from `1`, so a mask keeps that much.
    return _VALUE + "0" * word[0].isdigit() + (word[-2:].translate(_ZEROS) if word[-1] in "):]" else "")


def _words(text: str) -> list[str]:
    """A line's words. A quotation is one word, and a comma or a bar ends one."""
    return _WORD.findall(text) if _PUNCTUATION.search(text) else text.split()


def alike(texts: Sequence[str]) -> list[int]:
    """For each text, a number that it shares with the others of its template."""
    masks = _Masks()
    forms = [masks.form(text[:_MAX_CHARS]) for text in texts]
    distinct = list(dict.fromkeys(forms))
    leaders = dict(zip(distinct, merge([(None, form) for form in distinct]), strict=True))
    return [leaders[form] for form in forms]


def merge(forms: Sequence[tuple[Hashable, Form]]) -> list[int]:
    """For each form, the index of the first of its template. Forms merge if a third of their words differ at most."""
    plain = [(family, tuple(_VALUE if word[0] == _VALUE else word for word in form)) for family, form in forms]
    firsts: dict[tuple[Hashable, Form], int] = {}
    leaders: dict[int, int] = {}
    recent: dict[Hashable, list[int]] = defaultdict(list)
    for index, (family, form) in enumerate(plain):
        if firsts.setdefault((family, form), index) == index:
            candidates = recent[family, len(form), *filter(_RULE_CODE.fullmatch, form)]
            allowed = min((len(form) - form.count(_VALUE) + 1) // 3, 3)
            leader = next((other for other in candidates if sum(map(ne, form, plain[other][1])) <= allowed), index)
            candidates[:] = [leader, *(other for other in candidates[:_MAX_COMPARED] if other != leader)]
            leaders[index] = leader
    variants = Counter(leaders.values())
    merged = {index: leader for index, leader in leaders.items() if variants[leader] >= _MIN_VARIANTS}
    return [merged.get(firsts[key], firsts[key]) for key in plain]


def _describe(slot: Slot, room_bytes: int) -> str:
    """As the room shrinks, times and names go first. A slot with a few words in it is the last to go."""
    if slot.is_constant:
        return slot.first
    is_wide = room_bytes >= _WIDE_SLOT_BYTES
    if TIMESTAMP.search(slot.first):
        is_in_order = not slot.is_partial and list(slot.counts) == sorted(slot.counts)
        return f"‹{slot.first} to {max(slot.counts)}›" if is_wide and is_in_order else "‹…›"
    if (
        len(slot.counts) <= FEW_VALUES
        and sum(map(len, slot.counts)) <= _WIDE_SLOT_BYTES
        and 2 * len(slot.counts) < slot.total
    ):
        return f"‹{slot.describe(2 * _WIDE_SLOT_BYTES)}›" if room_bytes or not _DATE.match(slot.first) else "‹…›"
    is_name = not slot.is_measure and 2 * len(slot.counts) > slot.total > 3
    return f"‹{slot.describe(room_bytes)}›" if is_wide or (room_bytes and not is_name) else "‹…›"
