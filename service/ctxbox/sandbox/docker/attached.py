"""Reads a supervisor through Docker's attached stream, which has frames of its own. No I/O."""

import struct
from collections.abc import Iterator

from ctxbox.sandbox import wire

_HEADER = struct.Struct(">BxxxI")
_STDOUT = 1


class AttachedDecoder(wire.Decoder):
    """The supervisor's frames travel inside Docker's, and either may be cut anywhere."""

    def __init__(self) -> None:
        super().__init__()
        self._dockers = wire.Splitter(_HEADER)

    def feed(self, data: bytes) -> Iterator[tuple[wire.FrameType, bytes]]:
        for stream, chunk in self._dockers.feed(data):
            if stream == _STDOUT:
                yield from super().feed(chunk)
            else:  # the supervisor's or the runtime's own complaint
                yield wire.FrameType.STDERR, chunk
