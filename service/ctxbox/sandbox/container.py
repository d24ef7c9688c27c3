"""The conversation with the supervisor of one started sandbox, which serves one job."""

import asyncio
import io
import math
from collections import deque
from collections.abc import Mapping, Sequence

from ctxbox.base.errors import UnavailableError
from ctxbox.sandbox import wire
from ctxbox.sandbox.runner import Input, InputStream, Outcome, Result
from ctxbox.sandbox.wire import FrameType
from ctxbox.workspace.mirror.placeholders import PlaceholderAccess, accesses_in

_READ_BYTES = 256 * 1024
_COMPLAINT_BYTES = 300
_MAX_SURVEYS_BYTES = 4 * 2**20
_DEADLINE_MARGIN_SECONDS = 2  # the server's clock ends a run; the supervisor's is for when it cannot
_OUTPUTS = (FrameType.STDOUT, FrameType.STDERR, FrameType.PROXY, FrameType.REACHED)


class LostError(UnavailableError):
    """The container ended, or stopped making sense, without reporting the script's end."""


class MountError(Exception):
    """The supervisor will not serve, since a mount is not the folder that was checked or cannot be read."""

    def __init__(self, *, is_unreadable: bool) -> None:
        self.is_unreadable = is_unreadable


class IsolationError(Exception):
    """A pod found that it is not isolated, and so will not serve (images/supervisor/enter.c)."""

    def __init__(self, problem: str, detail: str) -> None:
        self.problem = problem
        self.detail = detail


class Container:
    def __init__(
        self, name: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, decoder: wire.Decoder
    ) -> None:
        self.name = name
        self._reader = reader
        self._writer = writer
        self._decoder = decoder
        self._frames: deque[tuple[FrameType, bytes]] = deque()
        self._output = {kind: io.BytesIO() for kind in _OUTPUTS}  # `getvalue` makes no copy
        self._watched: Mapping[bytes, PlaceholderAccess] = {}
        self.surveys = b""  # what git has found out about hidden files in history; see scripts/guard_git.py
        self._surveys_so_far = b""

    @property
    def is_alive(self) -> bool:
        return not (self._reader.at_eof() or self._writer.is_closing())

    async def wait_until_ready(self) -> None:
        await self._expect(FrameType.READY)

    def preload(self, libraries: Sequence[str]) -> None:
        """Has the waiting interpreter import these libraries."""
        if self.is_alive:
            self._send(wire.preload(libraries))

    def watch(self, watched: Mapping[bytes, PlaceholderAccess]) -> None:
        """Before the offer: have the result say which of these the script reached for."""
        self._watched = watched
        if watched:
            self._send(wire.watch(watched))

    async def offer(
        self,
        script: bytes,
        hidden: Sequence[str],
        input: Input | None,
        files: Mapping[str, bytes],
        *,
        answer_seconds: float | None,
    ) -> None:
        """Deliver a job. Whatever goes wrong here, the script has not started."""
        if isinstance(input, InputStream):
            await self._send_input(input, answer_seconds)
        self._send(wire.offer(script, hidden, input, files))
        async with asyncio.timeout(answer_seconds):
            await self._expect(FrameType.ACCEPTED)

    async def run(self, *, deadline: float, max_output_bytes: int) -> Result:
        seconds_left = max(math.ceil(deadline - asyncio.get_running_loop().time()), 0)
        try:
            self._send(wire.go(seconds_left + _DEADLINE_MARGIN_SECONDS))
            async with asyncio.timeout_at(deadline):
                return await self._collect(max_output_bytes)
        except TimeoutError:
            return self._result(Outcome.TIMED_OUT)
        except (LostError, wire.GarbledError):
            detail = "the container was lost while the script ran, so it was not run again"
            return self._result(Outcome.FAULT, detail=detail)

    def close(self) -> None:
        self._writer.transport.abort()
        self._output.clear()

    async def _send_input(self, input: InputStream, answer_seconds: float | None) -> None:
        """A chunk at a time, so that the server never holds the whole."""
        self._send(wire.input_header(input.size_bytes))
        async for chunk in input.chunks():
            self._send(chunk)
            try:
                async with asyncio.timeout(answer_seconds):
                    await self._writer.drain()
            except ConnectionError as error:
                raise self._lost() from error

    async def _collect(self, room: int) -> Result:
        while True:
            kind, payload = await self._next()
            if kind is FrameType.ENDED:
                return self._result(*wire.ending(payload))
            if kind is FrameType.SURVEYS and len(self._surveys_so_far) <= _MAX_SURVEYS_BYTES:
                self._surveys_so_far += payload
                if not payload:
                    self.surveys, self._surveys_so_far = self._surveys_so_far, b""
                continue
            if kind not in self._output:
                raise wire.GarbledError
            self._output[kind].write(payload[:room])
            room -= len(payload)
            if room < 0:
                return self._result(Outcome.OUTPUT_CAP)

    def _result(self, outcome: Outcome, number: int | None = None, detail: str = "") -> Result:
        stdout, stderr, notes, report = (self._output.pop(kind).getvalue() for kind in _OUTPUTS)
        accesses = accesses_in(report, self._watched)
        return Result(outcome, stdout, stderr, number, detail, proxy_notes=notes, accesses=accesses)

    async def _expect(self, wanted: FrameType) -> None:
        while True:
            kind, payload = await self._next()
            if kind is wanted:
                return
            if kind is FrameType.REFUSED:
                raise _refusal(payload)
            if kind not in self._output:
                raise self._lost()
            if self._output[kind].tell() < _READ_BYTES:
                self._output[kind].write(payload)

    def _lost(self) -> LostError:
        complaint = self._output[FrameType.STDERR].getvalue()[-_COMPLAINT_BYTES:].decode(errors="replace").strip()
        return LostError(f"the container ended before the script started{': ' if complaint else ''}{complaint}")

    def _send(self, data: bytes) -> None:
        if not self.is_alive:
            raise self._lost()
        self._writer.write(data)

    async def _next(self) -> tuple[FrameType, bytes]:
        while not self._frames:
            try:
                data = await self._reader.read(_READ_BYTES)
                self._frames.extend(self._decoder.feed(data))
            except (OSError, wire.GarbledError) as error:
                raise self._lost() from error
            if not data:
                raise self._lost()
        return self._frames.popleft()


def _refusal(payload: bytes) -> Exception:
    problem, _, detail = payload.decode(errors="replace").partition(" ")
    if problem in ("different", "unreadable"):
        return MountError(is_unreadable=problem == "unreadable")
    return IsolationError(problem, detail)
