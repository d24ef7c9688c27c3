"""Bounds what a request's body can cost: it takes its share of memory before it is read, and may not stall."""

import asyncio
from contextlib import AsyncExitStack
from functools import partial

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ctxbox.app.admission import SMALL_BYTES
from ctxbox.base.errors import BusyError
from ctxbox.config.server import MAX_REQUEST_BYTES
from ctxbox.scheduling.fair_share import Lanes

_SLOWEST_BYTES_PER_SECOND = 8 * 1024
_ADMISSION_SECONDS = 120


class _Patience:
    def __init__(self, receive: Receive, stall_seconds: float) -> None:
        self._receive = receive
        self._stall_seconds = stall_seconds
        self._patience_seconds = stall_seconds  # waiting spends it, and each byte earns a little back
        self._has_ended = False

    async def receive(self) -> Message:
        if self._has_ended:  # all that can still come is the disconnect
            return await self._receive()
        clock = asyncio.get_running_loop().time
        asked = clock()
        try:
            async with asyncio.timeout(self._patience_seconds):
                message = await self._receive()
        except TimeoutError:
            problem = f"the request's body stalled for {self._stall_seconds:g} s (CTXBOX_BODY_STALL_SECONDS)"
            raise HTTPException(408, problem, {"Connection": "close"}) from None
        earned = len(message.get("body", b"")) / _SLOWEST_BYTES_PER_SECOND
        self._patience_seconds = min(self._patience_seconds - (clock() - asked) + earned, self._stall_seconds)
        self._has_ended = not message.get("more_body")
        return message


def patiently(receive: Receive, stall_seconds: float) -> Receive:
    """Raises `HTTPException` if the body stalls."""
    return _Patience(receive, stall_seconds).receive


def bounding_bodies(app: ASGIApp, memory: Lanes, stall_seconds: float) -> ASGIApp:
    async def bounding(scope: Scope, receive: Receive, send: Send) -> None:
        async with AsyncExitStack() as held:
            scope["reserve_memory"] = partial(_reserve, memory, held)
            await app(scope, patiently(receive, stall_seconds), send)

    return bounding


async def _reserve(memory: Lanes, held: AsyncExitStack, size_bytes: int) -> None:
    """Hold that much of the user's share until the request has been answered."""
    try:
        async with asyncio.timeout(_ADMISSION_SECONDS):
            await held.enter_async_context(memory.take(size_bytes))
    except TimeoutError:
        raise BusyError("too many large requests are in progress; try again") from None


async def read_body(request: Request, limit_bytes: int = MAX_REQUEST_BYTES) -> bytes:
    declared_bytes = int(request.headers.get("content-length", limit_bytes))
    chunks = []
    size_bytes = 0
    try:
        async for chunk in request.stream():
            if size_bytes + len(chunk) > limit_bytes:
                raise HTTPException(413, f"the request is over the limit of {limit_bytes:,} bytes")
            if size_bytes <= SMALL_BYTES < size_bytes + len(chunk):
                await request.scope["reserve_memory"](min(declared_bytes, limit_bytes))
            chunks.append(chunk)
            size_bytes += len(chunk)
    except ClientDisconnect:
        raise HTTPException(400, "the request was cut short") from None
    return b"".join(chunks)
