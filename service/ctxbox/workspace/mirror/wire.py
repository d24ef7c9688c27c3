"""An upload: a zstd stream of records in order of path, each followed by its content, and then an end mark."""

import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import IO, NamedTuple

import zstandard

from ctxbox.base.errors import InvalidInputError

MAX_ENTRIES = 500_000
MAX_PATH_BYTES = 1024
MAX_NAME_BYTES = 255
MAX_DEPTH = 100
MAX_MTIME_NS = 2**62
MAX_BLANK_BYTES = 2**40
MAX_PLACEHOLDERS_PER_FOLDER = 2000
CHUNK_BYTES = 2**20
DIGEST_BYTES = 16
MAX_PART_BYTES = 8 * 2**20  # of a large upload, which travels in parts
MAX_PATCHED_BYTES = 32 * 2**20
TWIN_SOURCE = b"/"  # followed by a digest in hexadecimal, names a file of the other mirror that the upload names

_MAX_WINDOW_BYTES = 8 * 2**20
_HEADER = struct.Struct("<BHHQQ")
END = bytes(_HEADER.size)


class RecordKind(IntEnum):
    REMOVED = 1
    FOLDER = 2
    FILE = 3
    PROGRAM = 4
    LINK = 5  # its content is its target
    WITHHELD = 6  # git tracks it, but its content stays on the client
    BLANK = 7  # an ignored file's size and time, with no content
    TRAP = 8  # a name in an ignored folder
    PATCH = 9  # a file, as a zstd frame whose dictionary is what the path held before


FILES = (RecordKind.FILE, RecordKind.PROGRAM)


class Record(NamedTuple):
    """Replaces whatever is at `path`. A file is what `source` held before the upload, then `size` more bytes."""

    kind: RecordKind
    path: bytes
    size: int = 0
    mtime_ns: int = 0
    source: bytes = b""

    def encode(self) -> bytes:
        header = _HEADER.pack(self.kind, len(self.path), len(self.source), self.size, self.mtime_ns)
        return header + self.path + self.source


def check_path(path: bytes) -> None:
    names = path.split(b"/")
    if b"\0" in path or b"" in names or b"." in names or b".." in names:
        raise InvalidInputError(f"{shown(path)} is not a path inside the workspace")
    if not fits(path):
        raise InvalidInputError(
            f"cannot mirror {shown(path)}: the limits are {MAX_PATH_BYTES:,} bytes a path, {MAX_NAME_BYTES} bytes a "
            f"name and {MAX_DEPTH} levels; ignore it in .gitignore, or hide it in .ctxbox.toml"
        )


def fits(path: bytes) -> bool:
    names = path.split(b"/")
    return len(path) <= MAX_PATH_BYTES and len(names) <= MAX_DEPTH and max(map(len, names)) <= MAX_NAME_BYTES


def shown(path: bytes) -> str:
    return repr(path[:200].decode(errors="replace"))


class Reader:
    """Never holds more than a chunk. The caller takes each record's content before it asks for the next record."""

    def __init__(self, compressed: IO[bytes]) -> None:
        decompressor = zstandard.ZstdDecompressor(max_window_size=_MAX_WINDOW_BYTES)
        self._stream = decompressor.stream_reader(compressed, read_across_frames=True, closefd=False)

    def records(self) -> Iterator[Record]:
        previous = b""
        for _ in range(2 * MAX_ENTRIES + 1):  # enough to remove a full mirror and fill it again
            header = self._exactly(_HEADER.size)
            if header == END:
                if self._read(1):
                    raise InvalidInputError("the upload goes on after its end mark")
                return
            record = self._record(*_HEADER.unpack(header))
            if record.path <= previous:
                raise InvalidInputError(f"{shown(record.path)} is repeated or out of order in the upload")
            previous = record.path
            yield record
        raise InvalidInputError(f"the upload has over {2 * MAX_ENTRIES:,} records")

    def content(self, size: int) -> Iterator[bytes]:
        for start in range(0, size, CHUNK_BYTES):
            yield self._exactly(min(size - start, CHUNK_BYTES))

    def _record(self, kind: int, path_bytes: int, source_bytes: int, size: int, mtime_ns: int) -> Record:
        if not RecordKind.REMOVED <= kind <= max(RecordKind):
            raise InvalidInputError(f"the upload has a record of unknown kind {kind}")
        record = Record(RecordKind(kind), self._exactly(path_bytes), size, mtime_ns, self._exactly(source_bytes))
        check_path(record.path)
        if record.source:
            check_path(record.source.removeprefix(TWIN_SOURCE))
        if kind in FILES:
            is_sound = mtime_ns <= MAX_MTIME_NS
        elif kind == RecordKind.PATCH:
            is_sound = not record.source and mtime_ns <= MAX_MTIME_NS and size <= MAX_PATCHED_BYTES
        elif kind == RecordKind.BLANK:
            is_sound = not record.source and mtime_ns <= MAX_MTIME_NS and size <= MAX_BLANK_BYTES
        else:
            is_sound = not (record.source or mtime_ns) and (0 < size < 4096 if kind == RecordKind.LINK else size == 0)
        if not is_sound:
            raise InvalidInputError(f"the upload's record for {shown(record.path)} is malformed")
        return record

    def _exactly(self, size: int) -> bytes:
        content = self._read(size) if size else b""
        if len(content) < size:
            raise InvalidInputError("the upload was cut short")
        return content

    def _read(self, size: int) -> bytes:
        try:
            return self._stream.read(size)
        except zstandard.ZstdError as error:
            raise InvalidInputError(
                f"the upload is not a zstd stream with a window of at most 8 MiB: {error}"
            ) from None
