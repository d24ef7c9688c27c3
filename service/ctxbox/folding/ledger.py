"""The record of a conversation's folds: which numbers each one holds, and where in its text each number lies.

A fold is one stored text. Numbers run on from fold to fold, so the newest fold's handle leads to every call.
"""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ctxbox.base.errors import InvalidInputError, NotFoundError
from ctxbox.base.text import head_and_tail
from ctxbox.folding import index
from ctxbox.folding.archive import Batch, Entry, EntryKind, Exchange, Receipt

LIST = "list"

_NUMBERS = re.compile(r"(\d{1,9})(?:-#?(\d{1,9}))?")
_MAX_RANGE = 200
_MAX_RANGE_CHARS = 2**22
_EARLIER_INDEX_BYTES = 12_000


@dataclass(frozen=True)
class StoredFold:
    handle: str
    entries: Sequence[Entry]  # numbered, and without their text


@dataclass(frozen=True)
class Layout:
    """A batch as it is stored."""

    entries: list[Entry]  # numbered, and without their text
    sections: list[tuple[str, str]]  # the heading and the text of each numbered entry
    numbers: list[int]  # for each entry that the batch had

    @property
    def text(self) -> str:
        return "".join(text for _, text in self.sections)

    @property
    def headings(self) -> list[tuple[str, int]]:
        return [(heading, len(text)) for heading, text in self.sections]

    @property
    def label(self) -> str:
        return f"folded calls {index.span(self.entries)}"

    def key(self, earlier: Sequence[StoredFold]) -> str:
        """The same for the same fold of the same conversation, so that a request which is sent again stores nothing."""
        parent = earlier[-1].handle if earlier else ""
        return hashlib.sha256(f"{parent}{self.entries}{self.text}".encode(errors="replace")).hexdigest()


@dataclass(frozen=True)
class Stretch:
    """A part of a fold's text."""

    handle: str
    start: int
    end: int


def lay_out(batch: Batch, earlier: Sequence[StoredFold]) -> Layout:
    """Number a batch's entries, after those of the earlier folds."""
    given = list(batch.entries)
    if batch.earlier_index and not earlier:
        words = head_and_tail(batch.earlier_index, _EARLIER_INDEX_BYTES)
        given.insert(0, Entry(EntryKind.EARLIER_INDEX, "an earlier index", words=words, text=batch.earlier_index))
    number = index.last_number_in(batch.earlier_index)
    offset = 0
    entries = []
    sections = []
    for entry in given:
        if not entry.text:
            entries.append(replace(entry, number=0))
            continue
        number += 1
        text = f"#{number} {entry.text}\n"
        sections.append((f"#{number} {entry.title or entry.kind}", text))
        entries.append(replace(entry, text="", number=number, start=offset, end=offset + len(text)))
        offset += len(text)
    numbers = [entry.number for entry in entries[len(given) - len(batch.entries) :]]
    return Layout(entries, sections, numbers)


def receipt(batch: Batch, layout: Layout, folds: Sequence[StoredFold]) -> Receipt:
    """The answer to a batch that is now the last of these folds."""
    handle = folds[-1].handle
    return Receipt(handle, layout.numbers, index.render(handle, [fold.entries for fold in folds], batch.index_bytes))


def listing(folds: Sequence[StoredFold]) -> str:
    """A line for each call, reply and prompt of these folds."""
    return index.listing([entry for fold in folds for entry in fold.entries])


def locate(folds: Sequence[StoredFold], wanted: str) -> list[Stretch]:
    """Where the text of a number such as `44`, or of a range such as `41-45`, is stored."""
    found = _NUMBERS.fullmatch(wanted)
    if not found:
        raise InvalidInputError(f'after "#" comes a number (44), a range (41-45) or "{LIST}"')
    first = int(found[1])
    last = int(found[2] or first)
    if not 0 <= last - first < _MAX_RANGE:
        raise InvalidInputError(f"a range runs upwards, over at most {_MAX_RANGE} numbers")
    held = [entry for fold in folds for entry in fold.entries if entry.number]
    if first < held[0].number or last > held[-1].number:
        raise NotFoundError(
            f"this fold leads only to {index.span(held)}. A later call needs the handle in the newest index; "
            "an earlier one has expired or was erased"
        )
    stretches = []
    for fold in folds:
        if entries := [entry for entry in fold.entries if first <= entry.number <= last]:
            stretches.append(Stretch(fold.handle, entries[0].start, entries[-1].end))
    if last > first and sum(stretch.end - stretch.start for stretch in stretches) > _MAX_RANGE_CHARS:
        raise InvalidInputError(f"this range has over {_MAX_RANGE_CHARS:,} characters; ask for fewer numbers")
    return stretches


class MemoryArchive:
    """An archive with no server and no screening, for replays and checks."""

    def __init__(self) -> None:
        self._chains: dict[str, list[StoredFold]] = {}  # by handle, the fold and all before it
        self._texts: dict[str, str] = {}
        self.shell_folders: tuple[str, ...] = ()

    def screen(self, exchange: Exchange) -> Exchange:
        return exchange

    def follow(self, exchange: Exchange) -> None:
        pass

    def store(self, batch: Batch) -> Receipt:
        earlier = self._chains.get(index.handle_in(batch.earlier_index), [])
        layout = lay_out(batch, earlier)
        handle = f"out_{layout.key(earlier)[:16]}"
        self._texts[handle] = layout.text
        self._chains[handle] = [*earlier, StoredFold(handle, layout.entries)]
        return receipt(batch, layout, self._chains[handle])

    def holds(self, handle: str) -> bool:
        return handle in self._texts

    def read(self, address: str) -> str:
        """The text that `ctx_read` gives for an address such as `out_…#44`."""
        handle, _, wanted = address.partition("#")
        if wanted == LIST:
            return listing(self._chains[handle])
        return "".join(self._texts[part.handle][part.start : part.end] for part in locate(self._chains[handle], wanted))
