"""What `ctxbox-hook` calls."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ctxbox.protocol.version import OWN_VERSIONS
from ctxbox.server.bodies import read_body
from ctxbox.server.requests import caller_of, services_of

_MAX_BATCH_BYTES = 4 * 2**20


async def _hooks(request: Request) -> Response:
    body = await read_body(request, _MAX_BATCH_BYTES)
    wants_answer = "answer" in request.query_params
    services = services_of(request)
    caller = caller_of(request)
    received = await services.events.receive(caller, body, answer=wants_answer)
    answer = {"reply": received.reply, "skipped": received.skipped, **OWN_VERSIONS}
    answer["secret_patterns"] = services.settings.secret_patterns  # so that the hook withholds those files too
    if "tokens" in request.query_params:  # to tell whose a spool is, once its token has been replaced
        answer["tokens"] = await services.tokens.ids_of(caller.identity.user_id)
    return JSONResponse(answer)


ROUTES = [Route("/v1/hooks", _hooks, methods=["POST"])]
