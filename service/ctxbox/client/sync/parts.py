"""Cuts an upload into compressed parts, at places that recur when the upload is made again."""

import zlib
from collections.abc import Iterable, Iterator

import zstandard

from ctxbox.workspace.mirror.wire import CHUNK_BYTES, MAX_PART_BYTES

LARGE_FILE_BYTES = CHUNK_BYTES  # the content of such a file has parts of its own, whatever stands around it
CUT = b""  # among the pieces of an upload, ends a part

_FULL_BYTES = MAX_PART_BYTES // 2
_ENOUGH_BYTES = _FULL_BYTES // 2


def parts_of(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Each part is a zstd frame. No piece may be longer than `CHUNK_BYTES`.

    A small piece ends a part by its own checksum, so that an edit to one file does not shift all later cuts.
    """
    compressor = zstandard.ZstdCompressor(level=3, write_checksum=True)
    pending = bytearray()
    for piece in pieces:
        pending += piece
        is_landmark = len(pending) >= _ENOUGH_BYTES and len(piece) < CHUNK_BYTES and zlib.crc32(piece) % 64 == 0
        if pending and (piece == CUT or is_landmark or len(pending) >= _FULL_BYTES):
            yield compressor.compress(pending)
            pending.clear()
    if pending:
        yield compressor.compress(pending)
