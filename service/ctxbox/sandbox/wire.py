"""The bytes between the server and a sandbox's supervisor (images/supervisor/supervise.c). No I/O."""

import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import IntEnum

from ctxbox.sandbox.runner import Input, InputPath, Outcome

_HEADER = struct.Struct(">BI")
_MAX_FRAME_BYTES = 2**20
_INPUT_COPY = "/tmp/.ctxbox/input"


class FrameType(IntEnum):
    READY = ord("R")
    REFUSED = ord("N")
    ACCEPTED = ord("A")
    STDOUT = ord("O")
    STDERR = ord("E")
    PROXY = ord("P")
    REACHED = ord("W")
    SURVEYS = ord("H")
    ENDED = ord("X")


class GarbledError(Exception):
    """The stream is not the supervisor's."""


def _frame(kind: str, payload: bytes = b"") -> bytes:
    return _HEADER.pack(ord(kind), len(payload)) + payload


def input_header(size_bytes: int) -> bytes:
    """Announces the bytes of an `InputStream`, which follow it as they are."""
    name = b"input\0"
    return _HEADER.pack(ord("F"), len(name) + size_bytes) + name


def preload(libraries: Sequence[str]) -> bytes:
    return _frame("L", " ".join(libraries).encode())


def watch(entries: Iterable[bytes]) -> bytes:
    """Precedes an offer, and names what the supervisor is to report a reach for."""
    return _frame("F", b"\0".join([b"watch", *entries, b""]))


def offer(script: bytes, hidden: Sequence[str], input: Input | None, more: Mapping[str, bytes]) -> bytes:
    """The job's files, and a request to confirm them. Nothing runs yet."""
    files = {"script": script, "hidden": "\0".join(hidden).encode(), **more}
    if isinstance(input, InputPath):
        files["input.path" if input.load else "target.path"] = input.path.encode()
        if input.encoding:
            files["input.encoding"] = input.encoding.encode()
    elif input:
        files["input.path"] = _INPUT_COPY.encode()
    frames = [_frame("F", name.encode() + b"\0" + content) for name, content in files.items()]
    return b"".join([*frames, _frame("P")])


def go(seconds: int) -> bytes:
    return _frame("G", b"%d" % seconds)


def ending(payload: bytes) -> tuple[Outcome, int]:
    match payload.split():
        case [b"exit" | b"signal" as how, number, oom_kills] if number.isdigit() and len(number) <= 3:
            if oom_kills != b"0":
                return Outcome.OUT_OF_MEMORY, int(number)
            if how == b"signal":
                return Outcome.SIGNALLED, int(number)
            return Outcome.EXITED if int(number) else Outcome.SUCCEEDED, int(number)
    raise GarbledError


class Splitter:
    """Cuts a stream into frames, each with a header that holds its kind and its length."""

    def __init__(self, header: struct.Struct) -> None:
        self._header = header
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        self._buffer += data
        while len(self._buffer) >= self._header.size:
            kind, length = self._header.unpack_from(self._buffer)
            if length > _MAX_FRAME_BYTES:
                raise GarbledError
            end = self._header.size + length
            if len(self._buffer) < end:
                return
            payload = bytes(self._buffer[self._header.size : end])
            del self._buffer[:end]
            yield kind, payload


class Decoder:
    """The supervisor's frames, from a stream that may be cut anywhere."""

    def __init__(self) -> None:
        self._splitter = Splitter(_HEADER)

    def feed(self, data: bytes) -> Iterator[tuple[FrameType, bytes]]:
        for kind, payload in self._splitter.feed(data):
            try:
                known = FrameType(kind)
            except ValueError:
                raise GarbledError from None
            yield known, payload
