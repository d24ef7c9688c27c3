"""What operators read: the audit log and the metrics."""

import uuid
from datetime import timedelta
from typing import Annotated

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import AfterValidator, BaseModel, Field
from pydantic_core import to_jsonable_python
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ctxbox.base.errors import DeniedError
from ctxbox.base.text import clean
from ctxbox.server.requests import caller_of, read_query, services_of


class _Audit(BaseModel):
    user: Annotated[str, AfterValidator(clean)] | None = None
    days: float = Field(36_500, gt=0, le=36_500)
    before: uuid.UUID | None = None  # the last id of the page before
    limit: int = Field(100, ge=1, le=1000)


async def _audit(request: Request) -> Response:
    require_admin(request)
    wanted = read_query(request, _Audit)
    page = await services_of(request).executions.audit(
        user=wanted.user, period=timedelta(days=wanted.days), before=wanted.before, limit=wanted.limit
    )
    return JSONResponse(to_jsonable_python({"executions": page}))


async def _metrics(request: Request) -> Response:
    identity = caller_of(request).identity
    if not (identity.is_metrics_only or identity.is_admin):
        raise DeniedError("this needs a token from `ctxbox token create prometheus --metrics`")
    return Response(generate_latest(services_of(request).telemetry.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def require_admin(request: Request) -> None:
    if not caller_of(request).identity.is_admin:
        raise DeniedError("this needs an administrator's token, from `ctxbox token create USER --admin`")


ROUTES = [Route("/v1/audit", _audit), Route("/metrics", _metrics)]
