"""What `ctxbox mcp` and `ctxbox exec` call to keep a mirror current, and to get a workspace ready ahead."""

from dataclasses import asdict
from typing import Any

from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from ctxbox.app.runs.workspaces import UnmetClaimError
from ctxbox.base.errors import InvalidInputError
from ctxbox.protocol.workspace import CLAIM_KEY
from ctxbox.server.requests import caller_of, read_model, services_of
from ctxbox.workspace.mirror.folder import WrongBaseError
from ctxbox.workspace.mirror.staging import OverQuotaError


class _Warm(BaseModel):
    claim: dict[str, Any]


async def _manifest(request: Request) -> Response:
    mirrors, user_id = services_of(request).mirrors, caller_of(request).identity.user_id
    if mirrors.version(user_id, request.path_params["id"]) == request.query_params.get("unless"):
        return Response(status_code=204)
    return StreamingResponse(mirrors.manifest(user_id, request.path_params["id"]), media_type="application/zstd")


async def _update(request: Request) -> Response:
    services, caller, query = services_of(request), caller_of(request), request.query_params
    try:
        await services.mirrors.update(
            caller.identity.user_id,
            request.path_params["id"],
            request.stream(),
            base=query.get("base", ""),
            version=query.get("version", ""),
            project=caller.project or "",
            is_prewarm="guess" in query,
        )
    except WrongBaseError:
        raise HTTPException(409, "the mirror is not at the version that this upload starts from") from None
    except ClientDisconnect:
        raise InvalidInputError("the upload was cut short") from None
    except OverQuotaError:
        raise InvalidInputError(
            f"your mirrors would take over {services.settings.mirror_quota_mib:,} MiB (CTXBOX_MIRROR_QUOTA_MIB); "
            "include less, set `hide` or `history = false` in .ctxbox.toml, or run `ctxbox purge` in another project"
        ) from None
    return JSONResponse({"version": query["version"]})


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
    Route("/v1/mirrors/{id}", _manifest),
    Route("/v1/mirrors/{id}", _update, methods=["POST"]),
    Route("/v1/warm", _warm, methods=["POST"]),
]
