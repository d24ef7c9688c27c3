"""What `ctxbox mcp` and `ctxbox exec` call to keep a mirror current, and to get a workspace ready ahead."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator
from dataclasses import asdict
from typing import Any

from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route

from ctxbox.app.runs.workspaces import UnmetClaimError
from ctxbox.base.errors import InvalidInputError
from ctxbox.protocol.workspace import CLAIM_KEY
from ctxbox.server.bodies import read_body
from ctxbox.server.heartbeats import reply_with_heartbeats
from ctxbox.server.requests import caller_of, read_model, services_of
from ctxbox.workspace.mirror.folder import WrongBaseError
from ctxbox.workspace.mirror.staging import GoneError, OverQuotaError


class _Warm(BaseModel):
    claim: dict[str, Any]


async def _manifest(request: Request) -> Response:
    mirrors, user_id = services_of(request).mirrors, caller_of(request).identity.user_id
    if mirrors.version(user_id, request.path_params["id"]) == request.query_params.get("unless"):
        return Response(status_code=204)
    return StreamingResponse(mirrors.manifest(user_id, request.path_params["id"]), media_type="application/zstd")


async def _held_parts(request: Request) -> Response:
    parts = services_of(request).mirrors.parts(caller_of(request).identity.user_id)
    return PlainTextResponse(" ".join(parts.names()))


async def _add_part(request: Request) -> Response:
    with _explaining_refusals(request):
        await services_of(request).mirrors.add_part(caller_of(request).identity.user_id, request.stream())
    return JSONResponse({})


async def _update(request: Request) -> Response:
    """The body is the upload, or with `parts` the names of its parts. `beats` asks for heartbeats."""
    is_received = asyncio.Event()
    if "beats" not in request.query_params:
        return await _apply(request, is_received)
    return await reply_with_heartbeats(_apply(request, is_received), is_received, services_of(request).background)


async def _apply(request: Request, is_received: asyncio.Event) -> Response:
    async def noting_end(upload: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        async for chunk in upload:
            yield chunk
        is_received.set()

    mirrors, caller, query = services_of(request).mirrors, caller_of(request), request.query_params
    parts = mirrors.parts(caller.identity.user_id)
    with _explaining_refusals(request):
        names = (await read_body(request)).decode("latin-1").split() if "parts" in query else []
        if names:
            is_received.set()
        await mirrors.update(
            caller.identity.user_id,
            request.path_params["id"],
            parts.joined(names) if "parts" in query else noting_end(request.stream()),
            base=query.get("base", ""),
            version=query.get("version", ""),
            project=caller.project or "",
            twin_id=query.get("twin", ""),
            is_prewarm="prewarm" in query,
        )
    if names:
        parts.discard(names)
    return JSONResponse({"version": query["version"]})


@contextlib.contextmanager
def _explaining_refusals(request: Request) -> Iterator[None]:
    try:
        yield
    except WrongBaseError:
        raise HTTPException(409, "the mirror is not at the version that this upload starts from") from None
    except GoneError:
        raise HTTPException(410, "the server lacks a part or a file that this upload relies on") from None
    except ClientDisconnect:
        raise InvalidInputError("the upload was cut short") from None
    except OverQuotaError:
        quota_mib = services_of(request).settings.mirror_quota_mib
        raise InvalidInputError(
            f"your mirrors would take over {quota_mib:,} MiB (CTXBOX_MIRROR_QUOTA_MIB); "
            "include less, set `hide` or `history = false` in .ctxbox.toml, or run `ctxbox purge` in another project"
        ) from None


async def _warm(request: Request) -> Response:
    services = services_of(request)
    asked = await read_model(request, _Warm)
    caller = caller_of(request, {CLAIM_KEY: asked.claim})
    try:
        call = await services.workspaces.settle(caller, services.lookup.of_request(caller))
    except UnmetClaimError as error:
        return JSONResponse({"demand": asdict(error.demand)})
    services.warming.expect(caller, call.workspace)
    return JSONResponse({})


ROUTES = [
    Route("/v1/mirrors/parts", _held_parts),
    Route("/v1/mirrors/parts", _add_part, methods=["POST"]),
    Route("/v1/mirrors/{id}", _manifest),
    Route("/v1/mirrors/{id}", _update, methods=["POST"]),
    Route("/v1/warm", _warm, methods=["POST"]),
]
