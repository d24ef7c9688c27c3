"""What `ctxbox run` calls."""

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ctxbox.base.text import clean
from ctxbox.protocol.digests import MAX_RUN_OUTPUT_BYTES
from ctxbox.server.bodies import read_body
from ctxbox.server.requests import caller_of, read_query, services_of

_MAX_BODY_BYTES = 4 * MAX_RUN_OUTPUT_BYTES  # a byte that is not UTF-8 arrives as three


class _Run(BaseModel):
    reader: str = ""  # an agent's name, "terminal", or empty for some other program
    session: str = ""  # the agent's id for its conversation, if it tells its commands
    failed: bool = False


async def _digest(request: Request) -> Response:
    """The body is the command on one line, and then its output."""
    run = read_query(request, _Run)
    body = await read_body(request, _MAX_BODY_BYTES)
    command, _, output = clean(body.decode(errors="replace")).partition("\n")
    local_runs = services_of(request).local_runs
    digest = await local_runs.digest(
        caller_of(request), command, output, reader=clean(run.reader), session=clean(run.session), failed=run.failed
    )
    return JSONResponse({"digest": digest})


ROUTES = [Route("/v1/digests", _digest, methods=["POST"])]
