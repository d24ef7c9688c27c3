"""Reads the files that may have changed, and packs what the mirror does not have yet."""

import hashlib
import io
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from typing import IO

import zstandard

from ctxbox.base.small_files import open_file
from ctxbox.client.sync.state import SyncState
from ctxbox.client.sync.walk import Change
from ctxbox.workspace.mirror.manifest import Entry, blank_entry
from ctxbox.workspace.mirror.wire import (
    CHUNK_BYTES,
    DIGEST_BYTES,
    END,
    FILES,
    MAX_BLANK_BYTES,
    MAX_MTIME_NS,
    Record,
    RecordKind,
    check_path,
)

_SEND_BYTES = 2**18


class Upload:
    """Once `chunks` has run out, `entries` is what changed, and `vanished` what was gone before it could be read."""

    def __init__(self, changes: Sequence[Change], state: SyncState, *, is_first: bool) -> None:
        self._changes = changes
        self._state = state
        self._is_first = is_first
        self.entries: dict[bytes, Entry] = {}
        self.vanished: list[bytes] = []
        self.emptied: list[bytes] = []  # folders that something else has replaced

    def chunks(self, advance: Callable[[int], None]) -> Iterator[bytes]:
        """`advance` is told how many changes are done."""
        compressor = zstandard.ZstdCompressor(level=3, write_checksum=True).compressobj()
        pending = bytearray()
        for done, change in enumerate(self._changes):
            for piece in self._pieces(change):
                pending += compressor.compress(piece)
                if len(pending) >= _SEND_BYTES:
                    yield bytes(pending)
                    pending.clear()
                advance(done)
        yield bytes(pending + compressor.compress(END) + compressor.flush())

    def _pieces(self, change: Change) -> Iterator[bytes]:
        check_path(change.path)
        former = None if self._is_first else self._state.manifest.get(change.path)
        if change.content is not None:
            yield from self._file(
                change, former, io.BytesIO(change.content), Entry(RecordKind.FILE, len(change.content))
            )
        elif change.source:
            yield from self._from_disk(change, former)
        else:
            yield from self._simple(change, former, change.kind)
        if former and former.kind == RecordKind.FOLDER and change.path in self.entries:
            self.emptied.append(change.path)

    def _from_disk(self, change: Change, former: Entry | None) -> Iterator[bytes]:
        try:
            status = os.lstat(change.source)
            if stat.S_ISLNK(status.st_mode):
                target = os.fsencode(os.readlink(change.source).replace(os.sep, "/"))
                return (yield from self._simple(change, former, RecordKind.LINK, target))
            if change.kind is RecordKind.BLANK:
                return (yield from self._blank(change, former, status))
            descriptor = open_file(change.source)
        except OSError as error:
            self.vanished.append(change.path)
            kind = RecordKind.WITHHELD if isinstance(error, PermissionError) else RecordKind.REMOVED
            return (yield from self._simple(change, former, kind))
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            os.close(descriptor)
            self.vanished.append(change.path)
            return (yield from self._simple(change, former, RecordKind.REMOVED))
        with io.FileIO(descriptor) as file:
            kind = RecordKind.PROGRAM if status.st_mode & stat.S_IXUSR else RecordKind.FILE
            mtime_ns = min(max(status.st_mtime_ns + change.shift_ns, 0), MAX_MTIME_NS)
            yield from self._file(change, former, file, Entry(kind, status.st_size, mtime_ns))

    def _simple(self, change: Change, former: Entry | None, kind: RecordKind, content: bytes = b"") -> Iterator[bytes]:
        entry = Entry(kind, len(content), 0, hashlib.sha256(content).digest()[:DIGEST_BYTES] if content else b"")
        if entry != (former or Entry(RecordKind.REMOVED)):
            self.entries[change.path] = entry
            yield Record(kind, change.path, len(content)).encode() + content

    def _blank(self, change: Change, former: Entry | None, status: os.stat_result) -> Iterator[bytes]:
        size = min(status.st_size, MAX_BLANK_BYTES)
        mtime_ns = min(max(status.st_mtime_ns, 0), MAX_MTIME_NS)
        if blank_entry(size, mtime_ns) != former:
            self.entries[change.path] = blank_entry(size, mtime_ns)
            yield Record(RecordKind.BLANK, change.path, size, mtime_ns).encode()

    def _file(self, change: Change, former: Entry | None, file: IO[bytes], entry: Entry) -> Iterator[bytes]:
        """A file that was renamed, copied, touched or only added to is built from what the mirror holds."""
        digest, source, skipped = hashlib.sha256(), b"", 0
        if not self._is_first:
            head = former.size if former and former.kind in FILES and former.size < entry.size else 0
            whole = hashlib.sha256()
            for piece in _read(file, head):
                whole.update(piece)
            if former and head and whole.digest()[:DIGEST_BYTES] == former.digest:
                digest, source, skipped = whole, change.path, head
            else:
                for piece in _read(file, entry.size - head):
                    whole.update(piece)
                if entry._replace(digest=whole.digest()[:DIGEST_BYTES]) == former:
                    return
                if twin := self._state.file_with(whole.digest()[:DIGEST_BYTES]):
                    digest, source, skipped = whole, twin, entry.size
                file.seek(0)
        yield Record(RecordKind(entry.kind), change.path, entry.size - skipped, entry.mtime_ns, source).encode()
        for piece in _read(file, entry.size - skipped):
            digest.update(piece)
            yield piece
        self.entries[change.path] = Entry(*entry[:3], digest.digest()[:DIGEST_BYTES])


def _read(file: IO[bytes], size: int) -> Iterator[bytes]:
    while size:
        piece = file.read(min(size, CHUNK_BYTES))
        if not piece:
            raise ShrankError
        size -= len(piece)
        yield piece


class ShrankError(Exception):
    """A file was cut while it was being read, after its size had been sent."""
