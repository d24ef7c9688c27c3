"""What `ctxbox stats` calls."""

from datetime import timedelta

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ctxbox.app.tools.statistics import DEFAULT_DAYS
from ctxbox.server.requests import caller_of, read_query, services_of


class _Period(BaseModel):
    days: int = Field(DEFAULT_DAYS, ge=1, le=36500)


async def _stats(request: Request) -> Response:
    caller = caller_of(request)
    services = services_of(request)
    days = read_query(request, _Period).days
    scope = (caller.identity.user_id, caller.project, timedelta(days=days))
    gain = await services.statistics.gain(*scope)
    totals = await services.savings.totals(*scope)
    folding = {"net_tokens": gain.net_tokens, **vars(gain)}
    return JSONResponse({"days": days, "estimated_gain": folding, "totals": list(map(vars, totals))})


ROUTES = [Route("/v1/stats", _stats)]
