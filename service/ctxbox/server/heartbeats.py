"""Keeps a connection from going silent during slow work, so that a client can tell that work from a lost route."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable

from starlette.exceptions import HTTPException
from starlette.responses import Response, StreamingResponse

from ctxbox.base.background import Background
from ctxbox.base.errors import CtxboxError
from ctxbox.server.replies import describe_error, error_reply

_BEAT_SECONDS = 5


async def reply_with_heartbeats(
    work: Awaitable[Response], is_received: asyncio.Event, background: Background
) -> Response:
    """The work's own reply, if it comes soon. Otherwise 202, with blank lines and then the real status as JSON.

    The heartbeats start only once all of the request is received. The work goes on if the client leaves.
    """
    task = background.spawn(_or_refusal(work))
    while not task.done():
        await asyncio.wait([task], timeout=_BEAT_SECONDS)
        if is_received.is_set() and not task.done():
            return StreamingResponse(_beats(task), 202, {"X-Accel-Buffering": "no"}, "application/json")
    return task.result()


async def _or_refusal(work: Awaitable[Response]) -> Response:
    try:
        return await work
    except (CtxboxError, HTTPException) as error:
        return error_reply(*describe_error(error))


async def _beats(task: asyncio.Task[Response]) -> AsyncIterator[str]:
    while not task.done():
        yield "\n"
        await asyncio.wait([task], timeout=_BEAT_SECONDS)
    reply = task.result()
    yield json.dumps(json.loads(bytes(reply.body)) | {"status": reply.status_code})
