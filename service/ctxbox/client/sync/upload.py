"""Reads the files that may have changed, and packs what the mirror does not have yet."""

import hashlib
import io
import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from typing import IO

import zstandard

from ctxbox.base.small_files import open_file
from ctxbox.client.sync.parts import CUT, LARGE_FILE_BYTES
from ctxbox.client.sync.state import SyncState, Twin
from ctxbox.client.sync.walk import Change
from ctxbox.workspace.mirror.manifest import Entry, blank_entry
from ctxbox.workspace.mirror.wire import (
    CHUNK_BYTES,
    DIGEST_BYTES,
    END,
    FILES,
    MAX_BLANK_BYTES,
    MAX_MTIME_NS,
    MAX_PATCHED_BYTES,
    TWIN_SOURCE,
    Record,
    RecordKind,
    check_path,
)

_PATCHED = re.compile(rb"(^|/)\.git/(index|(common/)?packed-refs)$")  # git writes these whole for any change
_MIN_PATCHED_BYTES = 16 * 1024


class Upload:
    """Once `pieces` has run out, `entries` is what changed, and `vanished` what was gone before it could be read."""

    def __init__(self, changes: Sequence[Change], state: SyncState, twin: Twin, *, is_first: bool) -> None:
        self._changes = changes
        self._state = state
        self._twin = twin
        self._is_first = is_first
        self.uses_twin = False
        self.originals: dict[bytes, bytes] = {}  # of the files that will next travel as patches
        self.entries: dict[bytes, Entry] = {}
        self.vanished: list[bytes] = []
        self.emptied: list[bytes] = []  # folders that something else has replaced

    def pieces(self, advance: Callable[[int], None], confirm: Callable[[], None]) -> Iterator[bytes]:
        """`advance` is told how many bytes are done. `confirm` is called once all is read, and may raise."""
        finished_bytes = 0
        for change in self._changes:
            done_bytes = finished_bytes
            for piece in self._pieces(change):
                advance(done_bytes)
                yield piece
                done_bytes += len(piece)
            finished_bytes += change.size
        confirm()
        yield END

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
            entry = Entry(kind, status.st_size, mtime_ns)
            if _MIN_PATCHED_BYTES < entry.size <= MAX_PATCHED_BYTES and _PATCHED.search(change.path):
                yield from self._patch(change, former, b"".join(_read(file, entry.size)), entry)
            else:
                yield from self._file(change, former, file, entry)

    def _patch(self, change: Change, former: Entry | None, content: bytes, entry: Entry) -> Iterator[bytes]:
        """Sends only what differs from the version that the mirror holds, if we still have that."""
        original = self._state.original(change.path)
        self.originals[change.path] = content
        if former is None or former.digest != _digest(original) or content == original:
            return (yield from self._file(change, former, io.BytesIO(content), entry))
        size_log = max(len(original), len(content)).bit_length()
        parameters = zstandard.ZstdCompressionParameters.from_level(3, window_log=size_log, hash_log=size_log - 2)
        dictionary = zstandard.ZstdCompressionDict(original, zstandard.DICT_TYPE_RAWCONTENT)
        patch = zstandard.ZstdCompressor(dict_data=dictionary, compression_params=parameters).compress(content)
        yield Record(RecordKind.PATCH, change.path, len(patch), entry.mtime_ns).encode()
        yield from _read(io.BytesIO(patch), len(patch))
        self.entries[change.path] = Entry(RecordKind.FILE, entry.size, entry.mtime_ns, _digest(content))

    def _simple(self, change: Change, former: Entry | None, kind: RecordKind, content: bytes = b"") -> Iterator[bytes]:
        entry = Entry(kind, len(content), 0, _digest(content) if content else b"")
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
        """A file that was renamed, copied, touched or only added to is built from what the server holds."""
        digest, source, skipped = hashlib.sha256(), b"", 0
        if self._twin.digests or not self._is_first:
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
                if copy := self._copy_of(whole.digest()[:DIGEST_BYTES]):
                    digest, source, skipped = whole, copy, entry.size
                file.seek(0)
        yield Record(RecordKind(entry.kind), change.path, entry.size - skipped, entry.mtime_ns, source).encode()
        cuts = [CUT] if entry.size - skipped >= LARGE_FILE_BYTES else []
        yield from cuts
        for piece in _read(file, entry.size - skipped):
            digest.update(piece)
            yield piece
        yield from cuts
        self.entries[change.path] = Entry(*entry[:3], digest.digest()[:DIGEST_BYTES])

    def _copy_of(self, digest: bytes) -> bytes | None:
        """A record's source for content that the server has, in this mirror or in its twin."""
        own = None if self._is_first else self._state.file_with(digest)
        if own or digest not in self._twin.digests:
            return own
        self.uses_twin = True
        return TWIN_SOURCE + digest.hex().encode()


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:DIGEST_BYTES]


def _read(file: IO[bytes], size: int) -> Iterator[bytes]:
    while size:
        piece = file.read(min(size, CHUNK_BYTES))
        if not piece:
            raise ShrankError
        size -= len(piece)
        yield piece


class ShrankError(Exception):
    """A file was cut while it was being read, after its size had been sent."""
