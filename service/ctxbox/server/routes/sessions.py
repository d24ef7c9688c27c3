"""What `ctxbox sessions` and `ctxbox purge` call. Each sees only what is the caller's, or shared with them."""

from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator
from pydantic_core import to_jsonable_python
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ctxbox.app.sessions.management import erase, find_session, leave_share, share_session
from ctxbox.base.errors import NotFoundError
from ctxbox.base.text import clean
from ctxbox.server.requests import caller_of, read_model, read_query, services_of
from ctxbox.store import sessions
from ctxbox.store.history import readable_sessions

Name = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(clean)]

_PAGE_EVENTS = 500


class _Listing(BaseModel):
    project: Name | None = None
    limit: int = Field(50, ge=1, le=1000)


class _Selection(BaseModel):
    session: Name
    after: int = Field(0, ge=0, lt=2**63)


class _Share(BaseModel):
    session: Name
    user: Name | None = None
    revoke: bool = False


class _Purge(BaseModel):
    project: Name | None = None
    session: Name | None = None
    all: bool = False

    @model_validator(mode="after")
    def _names_one_scope(self) -> Self:
        if [bool(self.project), bool(self.session), self.all].count(True) != 1:
            raise ValueError("give exactly one of project, session and all")
        return self


async def _list(request: Request) -> Response:
    wanted = read_query(request, _Listing)
    database = services_of(request).database
    user_id = caller_of(request).identity.user_id
    own = await sessions.list_sessions(database, user_id, project=wanted.project, limit=wanted.limit)
    shared = await readable_sessions(database, user_id, project=None)
    return JSONResponse(to_jsonable_python({"sessions": own, "shared": shared[: wanted.limit]}))


async def _show(request: Request) -> Response:
    session = await _find(request, read_query(request, _Selection).session)
    snapshot = await services_of(request).summaries.snapshot(session.id, session.agent)
    return JSONResponse(to_jsonable_python({"session": session, "snapshot": snapshot}))


async def _events(request: Request) -> Response:
    wanted = read_query(request, _Selection)
    session = await _find(request, wanted.session)
    page = await sessions.list_events(services_of(request).database, session.id, after=wanted.after, limit=_PAGE_EVENTS)
    return JSONResponse(to_jsonable_python({"events": page}))


async def _share(request: Request) -> Response:
    wanted = await read_model(request, _Share)
    database = services_of(request).database
    identity = caller_of(request).identity
    if wanted.revoke and (session := await leave_share(database, identity, wanted.session, wanted.user)):
        return JSONResponse({"session": session, "reader": identity.user})
    if wanted.user is None:
        raise NotFoundError(f"no session {wanted.session!r} is shared with you; for one of your own, name its reader")
    session = await share_session(database, identity.user_id, wanted.session, wanted.user, revoke=wanted.revoke)
    return JSONResponse({"session": session, "reader": wanted.user})


async def _purge(request: Request) -> Response:
    scope = await read_model(request, _Purge)
    services = services_of(request)
    user_id = caller_of(request).identity.user_id
    counts = await erase(services.database, services.mirrors, user_id, project=scope.project, session=scope.session)
    return JSONResponse({"deleted": counts})


async def _find(request: Request, prefix: str) -> sessions.SessionSummary:
    return await find_session(services_of(request).database, caller_of(request).identity.user_id, prefix)


ROUTES = [
    Route("/v1/sessions", _list),
    Route("/v1/sessions/show", _show),
    Route("/v1/sessions/events", _events),
    Route("/v1/sessions/share", _share, methods=["POST"]),
    Route("/v1/purge", _purge, methods=["POST"]),
]
