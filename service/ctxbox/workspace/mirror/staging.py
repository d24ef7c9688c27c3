"""Unpacks an upload beside the tree, and moves it in only once all of it has arrived and passed every check."""

import contextlib
import hashlib
import itertools
import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping

import zstandard

from ctxbox.base.errors import InvalidInputError
from ctxbox.workspace.mirror.manifest import BLOCK_BYTES, Entry, Manifest, blank_entry
from ctxbox.workspace.mirror.placeholders import BLANK_NOTICE, trap_target
from ctxbox.workspace.mirror.wire import (
    CHUNK_BYTES,
    DIGEST_BYTES,
    FILES,
    MAX_PATCHED_BYTES,
    TWIN_SOURCE,
    Reader,
    Record,
    RecordKind,
    shown,
)

_PLACEHOLDERS = (RecordKind.BLANK, RecordKind.TRAP)


class OverQuotaError(Exception):
    """The upload unpacks to more than its user may hold."""


class GoneError(Exception):
    """The upload relies on a part, or on a file of another mirror, that the server does not have."""


class Staging:
    """Updates the manifest as it goes: the caller holds a transaction on it, and the mirror's lock.

    `entries` and `size` are by how much the mirror grows. `twin_files` are another mirror's, by their digests.
    """

    def __init__(
        self, tree: str, folder: str, manifest: Manifest, quota_bytes: int, twin_files: Mapping[bytes, bytes]
    ) -> None:
        self._twin_files = twin_files
        self._tree = os.fsencode(os.path.realpath(tree))
        self._folder = os.fsencode(folder)
        self._manifest = manifest
        self._room = quota_bytes
        self._new_folders: dict[bytes, bytes] = {}  # path: where it is staged, with all its contents
        self._moves: list[tuple[bytes, bytes | None]] = []
        self.entries = self.size = 0
        self.changes_placeholders = False

    def unpack(self, reader: Reader) -> None:
        batch: list[tuple[bytes, Entry]] = []
        for record in reader.records():
            if place := self._make_way(record):
                entry = self._write(record, place, reader)
                batch.append((record.path, entry))
                self.entries += 1
                self.size += entry.size
            if len(batch) >= 1000:
                self._manifest.put(batch)
                batch.clear()
        self._manifest.put(batch)

    def move_in(self) -> None:
        """A file is replaced in one step, so a script that is running reads either the old one or the new."""
        for path, staged in self._moves:
            target = self._inside(path)
            with contextlib.suppress(FileNotFoundError):
                if stat.S_ISDIR(os.lstat(target).st_mode):
                    shutil.rmtree(target)
                elif staged is None or path in self._new_folders:
                    os.unlink(target)
            if staged:
                os.rename(staged, target)

    def _make_way(self, record: Record) -> bytes | None:
        """Where to stage the record, if there is anything to write."""
        parent, _, name = record.path.rpartition(b"/")
        if parent in self._new_folders:
            self.changes_placeholders |= record.kind in _PLACEHOLDERS
            return None if record.kind is RecordKind.REMOVED else self._new_folders[parent] + b"/" + name
        former = self._manifest.get(record.path)
        if former is None and record.kind is RecordKind.REMOVED:
            return None
        if former and former.kind == record.kind == RecordKind.FOLDER:
            return None
        if parent and not ((holder := self._manifest.get(parent)) and holder.kind == RecordKind.FOLDER):
            raise InvalidInputError(f"{shown(record.path)} is not inside a folder of the mirror")
        former_kind = former.kind if former else None
        if former_kind != record.kind and (
            former_kind in (*_PLACEHOLDERS, RecordKind.FOLDER) or record.kind in _PLACEHOLDERS
        ):
            self.changes_placeholders = True
        if former:
            entries, size = self._manifest.remove(record.path)
            self.entries -= entries
            self.size -= size
        place = None if record.kind is RecordKind.REMOVED else b"%s/%d" % (self._folder, len(self._moves))
        self._moves.append((record.path, place))
        return place

    def _write(self, record: Record, place: bytes, reader: Reader) -> Entry:
        if record.kind is RecordKind.BLANK:
            self._spend(BLOCK_BYTES)
            return _write_blank(record, place)
        self._spend(BLOCK_BYTES + record.size)
        content = reader.content(record.size)
        if record.kind in FILES:
            return _write_file(record, place, itertools.chain(self._held(record.source), content))
        if record.kind is RecordKind.PATCH:
            return _write_file(record._replace(kind=RecordKind.FILE), place, self._patched(record.path, content))
        if record.kind is RecordKind.LINK:
            target = b"".join(content)
            if b"\0" in target:
                raise InvalidInputError(f"the link {shown(record.path)} has a NUL in its target")
            os.symlink(target, place)  # only a sandbox ever follows it, and finds its own files there
            return Entry(record.kind, len(target), 0, hashlib.sha256(target).digest()[:DIGEST_BYTES])
        if record.kind is RecordKind.FOLDER:
            os.mkdir(place)
            os.chmod(place, 0o755)
            self._new_folders[record.path] = place
        elif record.kind is RecordKind.TRAP:
            os.symlink(trap_target(record.path), place)
        else:
            os.mkfifo(place, 0)  # a view hides every pipe, and tells git that hidden paths are unchanged
        return Entry(record.kind)

    def _held(self, source: bytes) -> Iterator[bytes]:
        if not source:
            return
        if source.startswith(TWIN_SOURCE):
            path = self._twin_files.get(source.removeprefix(TWIN_SOURCE), b"")
            if not os.path.isfile(path) or os.path.realpath(path) != path:
                raise GoneError
        else:
            path = self._inside(source)
        if os.path.islink(path) or not os.path.isfile(path):
            raise InvalidInputError(f"{shown(source)} is not a file of the mirror")
        self._spend(os.path.getsize(path))
        with open(path, "rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk

    def _patched(self, path: bytes, patch: Iterable[bytes]) -> Iterator[bytes]:
        former = b"".join(itertools.islice(self._held(path), MAX_PATCHED_BYTES // CHUNK_BYTES))
        self._room += len(former)  # it is read, and not copied
        dictionary = zstandard.ZstdCompressionDict(former, zstandard.DICT_TYPE_RAWCONTENT)
        decompressor = zstandard.ZstdDecompressor(dictionary, max_window_size=2 * MAX_PATCHED_BYTES)
        try:
            stream = decompressor.stream_reader(b"".join(patch))
            while chunk := stream.read(CHUNK_BYTES):
                self._spend(len(chunk))
                yield chunk
        except zstandard.ZstdError as error:
            raise InvalidInputError(f"the upload's patch for {shown(path)} is malformed: {error}") from None

    def _inside(self, path: bytes) -> bytes:
        """Asks the disk, not the manifest: where case is folded, two of the manifest's paths can be one."""
        parent = os.path.dirname(self._tree + b"/" + path)
        if os.path.realpath(parent) != parent:
            raise InvalidInputError(f"{shown(path)} lies behind a symbolic link")
        return self._tree + b"/" + path

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise OverQuotaError


def _write_file(record: Record, place: bytes, content: Iterable[bytes]) -> Entry:
    digest, size = hashlib.sha256(), 0
    descriptor = os.open(place, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        for chunk in content:
            digest.update(chunk)
            size += len(chunk)
            while chunk:
                chunk = chunk[os.write(descriptor, chunk) :]
        os.fchmod(
            descriptor, 0o755 if record.kind is RecordKind.PROGRAM else 0o644
        )  # the sandbox's user may not own it
        os.utime(descriptor, ns=(record.mtime_ns, record.mtime_ns))
    finally:
        os.close(descriptor)
    return Entry(record.kind, size, record.mtime_ns, digest.digest()[:DIGEST_BYTES])


def _write_blank(record: Record, place: bytes) -> Entry:
    """All after the notice is a hole, which takes no room."""
    with open(place, "xb") as file:
        file.write(BLANK_NOTICE)
        file.truncate(record.size)
    os.chmod(place, 0o644)
    os.utime(place, ns=(record.mtime_ns, record.mtime_ns))
    return blank_entry(record.size, record.mtime_ns)
