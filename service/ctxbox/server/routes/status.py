"""Whether the server is up, and who it takes the caller to be."""

import asyncio

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ctxbox.base.errors import CtxboxError
from ctxbox.base.full_disk import can_write_in
from ctxbox.protocol.version import OWN_VERSIONS
from ctxbox.server.requests import caller_of, services_of
from ctxbox.store.database import Database
from ctxbox.store.executions import deployment_id

_READY_SECONDS = 3


async def _alive(request: Request) -> Response:
    return JSONResponse({"status": "ok"})


async def _ready(request: Request) -> Response:
    services = services_of(request)
    if request.query_params.get("only") == "postgres":  # hooks, handles and search need nothing else
        up = {"postgres": await _postgres_answers(services.database)}
    else:
        has_postgres, backend = await asyncio.gather(_postgres_answers(services.database), services.runner.ready())
        up = {"postgres": has_postgres, **backend}
        up["state_disk"] = await asyncio.to_thread(can_write_in, services.settings.state_dir)
        up["database_disk"] = not services.database.has_full_disk
    return JSONResponse(up, 200 if all(up.values()) else 503)


async def _postgres_answers(database: Database) -> bool:
    try:
        await asyncio.wait_for(deployment_id(database), _READY_SECONDS)
    except (CtxboxError, TimeoutError):
        return False
    return True


async def _whoami(request: Request) -> Response:
    identity = caller_of(request).identity
    limits = services_of(request).settings.model_dump(include={"memory_mib", "cpus", "max_processes", "scratch_mib"})
    secret_patterns = services_of(request).settings.secret_patterns
    user = {"user": identity.user, "roots": identity.roots, "admin": identity.is_admin}
    return JSONResponse(user | OWN_VERSIONS | {"limits": limits, "secret_patterns": secret_patterns})


ROUTES = [Route("/healthz", _alive), Route("/readyz", _ready), Route("/v1/whoami", _whoami)]
