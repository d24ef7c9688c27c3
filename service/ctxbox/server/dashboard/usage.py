"""The pages of figures: a developer's savings and executions, and the team's."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator, BaseModel
from starlette.requests import Request
from starlette.responses import Response

from ctxbox.base.errors import DeniedError
from ctxbox.base.savings import GAIN_METHOD, METHOD
from ctxbox.server.dashboard.chart import lay_out
from ctxbox.server.dashboard.paging import Paging
from ctxbox.server.dashboard.rendering import page, render
from ctxbox.server.requests import caller_of, read_query, services_of
from ctxbox.server.routes.sessions import Name
from ctxbox.store import reports, sessions

_RECENT_ROWS = 6
_MAX_PROJECTS = 12


@dataclass(frozen=True)
class Period:
    name: str
    length: timedelta
    step: timedelta
    step_name: str
    time_pattern: str


PERIODS = {
    "1h": Period("hour", timedelta(hours=1), timedelta(minutes=2), "2 minutes", "%H:%M"),
    "24h": Period("24 hours", timedelta(days=1), timedelta(hours=1), "hour", "%a %H:%M"),
    "7d": Period("7 days", timedelta(days=7), timedelta(hours=6), "6 hours", "%a %H:%M"),
    "30d": Period("30 days", timedelta(days=30), timedelta(days=1), "day", "%b %d"),
    "90d": Period("90 days", timedelta(days=90), timedelta(days=1), "day", "%b %d"),
}


def _known_period(name: str) -> str:
    if name not in PERIODS:
        raise ValueError(f"choose one of {', '.join(PERIODS)}")
    return name


class _Scope(BaseModel):
    period: Annotated[str, AfterValidator(_known_period)] = "30d"
    project: Name | None = None


@page
async def overview(request: Request) -> Response:
    scope, services, user_id = read_query(request, _Scope), services_of(request), caller_of(request).identity.user_id
    database, period = services.database, PERIODS[scope.period]
    await services.executions.flush()
    totals = await services.savings.totals(user_id, scope.project, period.length)
    over_time = await reports.savings_over_time(
        database, user_id, scope.project, period=period.length, step=period.step
    )
    return render(
        request,
        "overview",
        periods=PERIODS,
        period=period,
        project=scope.project,
        projects=await reports.projects(database, user_id, period=period.length, limit=_MAX_PROJECTS),
        gain=await services.statistics.gain(user_id, scope.project, period.length),
        gain_method=GAIN_METHOD,
        totals=totals,
        chart=lay_out(over_time),
        method=METHOD,
        sessions=await sessions.list_sessions(database, user_id, project=scope.project, limit=_RECENT_ROWS),
        executions=await reports.executions(database, user_id, limit=_RECENT_ROWS),
    )


@page
async def executions(request: Request) -> Response:
    paging, services = read_query(request, Paging), services_of(request)
    await services.executions.flush()
    user_id = caller_of(request).identity.user_id
    found = await reports.executions(services.database, user_id, offset=paging.offset, limit=paging.limit)
    return render(request, "executions", page=paging.of(found))


@page
async def team(request: Request) -> Response:
    if not caller_of(request).identity.is_admin:
        raise DeniedError("this page needs a token made with `ctxbox token create USER --admin`")
    period, paging = PERIODS[read_query(request, _Scope).period], read_query(request, Paging)
    services = services_of(request)
    database = services.database
    await services.executions.flush()
    await services.savings.flush()
    over_time = await reports.savings_over_time(database, None, None, period=period.length, step=period.step)
    return render(
        request,
        "team",
        periods=PERIODS,
        period=period,
        net_bytes=sum(interval.net_bytes for interval in over_time),
        chart=lay_out(over_time),
        method=METHOD,
        page=paging.of(await reports.members(database, period=period.length, offset=paging.offset, limit=paging.limit)),
        runs=await reports.runs(database, period=period.length),
        pool=services.runner.health(),
        slots=services.admission.runs,
    )
