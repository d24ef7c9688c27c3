"""The pages of sessions. They hold stored text, so each shows only the viewer's own, to administrators too.

Of a session that is shared with the viewer, the list shows the first prompt.
"""

from typing import Annotated

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from ctxbox.base.errors import NotFoundError
from ctxbox.base.text import size
from ctxbox.server.dashboard.context_chart import lay_out_context
from ctxbox.server.dashboard.paging import Paging
from ctxbox.server.dashboard.rendering import HEADERS, page, render
from ctxbox.server.requests import caller_of, read_query, services_of
from ctxbox.sessions.compactor import SNAPSHOT_LIMIT_BYTES
from ctxbox.sessions.events import Category
from ctxbox.store import reports, sessions
from ctxbox.store.folds import list_sizes
from ctxbox.store.history import readable_sessions

PAGE_EVENTS = 100

_EXCERPT_CHARACTERS = 600
_MAX_ID = 2**63 - 1

_Id = Annotated[int, Field(ge=0, le=_MAX_ID)]


class _Place(BaseModel):
    """Pages start from an event, not from a count, so that they stay put while the session grows."""

    before: _Id = _MAX_ID
    after: _Id | None = None
    category: Category | None = None


@page
async def listing(request: Request) -> Response:
    paging, user_id = read_query(request, Paging), caller_of(request).identity.user_id
    database = services_of(request).database
    found = await sessions.list_sessions(database, user_id, offset=paging.offset, limit=paging.limit)
    shared = await readable_sessions(database, user_id, project=None) if paging.page == 1 else []
    return render(request, "sessions", page=paging.of(found), shared=shared)


@page
async def timeline(request: Request) -> Response:
    place, session, database = read_query(request, _Place), await _own_session(request), services_of(request).database

    async def beside(edge: int, *, forwards: bool, limit: int) -> list[reports.Excerpt]:
        category, characters = place.category, _EXCERPT_CHARACTERS
        return await reports.timeline(
            database, session.id, category=category, edge=edge, forwards=forwards, limit=limit, characters=characters
        )

    if place.after is None:
        events = await beside(place.before, forwards=False, limit=PAGE_EVENTS)
    else:
        events = (await beside(place.after, forwards=True, limit=PAGE_EVENTS))[::-1]
    snapshot = await services_of(request).summaries.snapshot(session.id, session.agent)
    return render(
        request,
        "session",
        session=session,
        events=events,
        has_newer=bool(events and await beside(events[0].id, forwards=True, limit=1)),
        has_older=bool(events and await beside(events[-1].id, forwards=False, limit=1)),
        category=place.category,
        categories=await reports.categories(database, session.id),
        context=lay_out_context(await list_sizes(database, session.id)),
        snapshot=snapshot,
        snapshot_bytes=size(snapshot),
        snapshot_limit=SNAPSHOT_LIMIT_BYTES,
    )


@page
async def snapshot_text(request: Request) -> Response:
    session = await _own_session(request)
    snapshot = await services_of(request).summaries.snapshot(session.id, session.agent)
    return PlainTextResponse(snapshot, headers=HEADERS)


@page
async def event_text(request: Request) -> Response:
    session, wanted = await _own_session(request), _id_in_path(request, "event")
    found = await sessions.list_events(services_of(request).database, session.id, after=wanted - 1, limit=1)
    if not found or found[0].id != wanted:
        raise NotFoundError("this session has no such event; a session at its size limit loses some")
    return PlainTextResponse(found[0].text, headers=HEADERS)


async def _own_session(request: Request) -> sessions.SessionSummary:
    user_id, wanted = caller_of(request).identity.user_id, _id_in_path(request, "session")
    found = await sessions.list_sessions(services_of(request).database, user_id, session_id=wanted, limit=1)
    if not found:
        raise NotFoundError("you have no such session; it may have expired or been purged")
    return found[0]


def _id_in_path(request: Request, name: str) -> int:
    """Zero, which is nobody's id, if it cannot be one."""
    digits: str = request.path_params[name]
    return int(digits) if digits.isascii() and digits.isdigit() and len(digits) < len(str(_MAX_ID)) else 0
