"""`ctx_search`."""

from collections.abc import Iterator
from time import monotonic
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from ctxbox.app.call import Call
from ctxbox.app.sessions.history import History
from ctxbox.app.sessions.summaries import Summaries
from ctxbox.app.tools.reply import Reply
from ctxbox.base.documents import Owner, SessionEvent
from ctxbox.base.errors import NotFoundError
from ctxbox.base.text import RESULT_LIMIT_BYTES, clean, shorten, size
from ctxbox.outputs.handles import is_handle
from ctxbox.outputs.output_store import MAX_QUERIES, OutputStore
from ctxbox.outputs.rendering import render
from ctxbox.redaction import REDACTION_NOTE
from ctxbox.sessions.events import Category, Event
from ctxbox.sessions.search_entries import SESSION_HITS, search_entry
from ctxbox.store.database import Database
from ctxbox.store.history import ReadableSession, not_searchable, readable_sessions, session_documents
from ctxbox.store.sessions import StoredEvent, list_events

_SESSION = "session"
_HISTORY = "history"
_EVENTS_PER_PAGE = 500
_CATCH_UP_SECONDS = 10
_NO_SESSION = (
    "Nothing ties this call to exactly one session, so none can be searched. That takes ctxbox's hooks: "
    "the user can run `ctxbox init`."
)

Queries = Annotated[
    list[str],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    Field(max_length=MAX_QUERIES),
]


class SearchRequest(BaseModel):
    queries: Queries = []
    source: str | None = Field(None, description='Label, handle, "session", "history" or session id')
    limit: int = Field(3, description="Hits per query")

    @property
    def has_queries(self) -> bool:
        return any(query.strip() for query in self.queries)

    @property
    def session_limit(self) -> int:
        """A session's hits are short, so by default there are more of them."""
        return self.limit if "limit" in self.model_fields_set else SESSION_HITS


class Searching:
    def __init__(self, database: Database, output_store: OutputStore, summaries: Summaries) -> None:
        self._database = database
        self._output_store = output_store
        self._summaries = summaries

    async def search(self, call: Call, wanted: SearchRequest) -> Reply:
        owner = await call.owner()
        source = clean(wanted.source or "")
        if source == _SESSION:
            session_id = await call.session_id()
            if session_id is None:
                return Reply(_NO_SESSION, is_error=True)
            if not wanted.has_queries:
                return Reply(await self._recap(session_id))
        elif source and not is_handle(source):
            return await self._look_back(owner, call, wanted, source)
        return await self._search_current(owner, call, wanted)

    async def _look_back(self, owner: Owner, call: Call, wanted: SearchRequest, source: str) -> Reply:
        """For a source that is the history or a session in it, and otherwise part of a label."""
        sessions = await readable_sessions(
            self._database, owner.user_id, project=owner.project, superproject=call.attribution.superproject
        )
        history = History(sessions, await call.session_id())
        if source == _HISTORY:
            if wanted.has_queries:
                return await self._search_history(owner, call, wanted, history, history.earlier)
            return Reply(history.listing())
        if named := history.find(source):
            if wanted.has_queries:
                return await self._search_history(owner, call, wanted, history, [named])
            return Reply(await self._recap(named.id, history.heading(named), named.shared_by))
        if wanted.has_queries:
            return await self._search_current(owner, call, wanted)
        raise NotFoundError(
            f'there is no session {shorten(source, 100)!r} to recap; the source "history" lists them. '
            "To search a label, give queries"
        )

    async def _search_current(self, owner: Owner, call: Call, wanted: SearchRequest) -> Reply:
        session_id = await call.session_id()
        if session_id is not None:
            await self._catch_up(owner, session_id)
        handles = [wanted.source] if wanted.source and is_handle(wanted.source) else None
        if handles:  # `ctxbox run` may have stored it in another project
            record = await self._output_store.open(owner, handles[0], session_id=session_id)
            owner = Owner(owner.user_id, record.project)
        results = await self._output_store.search(
            owner,
            wanted.queries,
            source=None if handles else wanted.source,
            limit=wanted.session_limit if wanted.source == _SESSION else wanted.limit,
            handles=handles,
            session_id=session_id,
        )
        has_missed = not all(result.hits for result in results)
        if handles and has_missed and await self._is_redacted(owner, handles[0], session_id):
            heading = f"[{REDACTION_NOTE}]\n"
            return Reply(heading + render(results, RESULT_LIMIT_BYTES - size(heading)))
        return Reply(render(results))

    async def _is_redacted(self, owner: Owner, handle: str, session_id: int | None) -> bool:
        try:
            return await self._output_store.is_redacted(owner, handle, session_id=session_id)
        except NotFoundError:
            return False

    async def _search_history(
        self, owner: Owner, call: Call, wanted: SearchRequest, history: History, sessions: list[ReadableSession]
    ) -> Reply:
        """Labels that contain the source are searched too, since a document may well be called "history"."""
        session_ids = [session.id for session in sessions]
        waiting = await not_searchable(self._database, owner, session_ids)
        deadline = monotonic() + _CATCH_UP_SECONDS
        while waiting and monotonic() < deadline:
            await self._catch_up(owner, waiting.pop(0))
        results = await self._output_store.search(
            owner,
            wanted.queries,
            source=wanted.source,
            limit=wanted.session_limit,
            session_id=await call.session_id(),
            history=session_ids,
        )
        handles = [hit.handle for result in results for hit in result.hits]
        documents = await session_documents(self._database, handles)
        results, warning = history.attribute(results, [each for each in documents if each.session_id in session_ids])
        unsearched = f"{len(waiting)} older sessions are not searched yet; ask again." if waiting else ""
        notes = [warning, unsearched, history.note]
        heading = "".join(f"[{note}]\n" for note in notes if note)
        return Reply(heading + render(results, RESULT_LIMIT_BYTES - size(heading)))

    async def _recap(self, session_id: int, heading: str = "", speaker: str | None = None) -> str:
        room = RESULT_LIMIT_BYTES - size(heading)
        text = await self._summaries.recap(session_id, speaker=speaker or "user", limit_bytes=room)
        return heading + (text or "Nothing is recorded yet.")

    async def _catch_up(self, owner: Owner, session_id: int) -> None:
        """Events are indexed only when someone searches, since most sessions never do."""
        after = await self._output_store.last_event_id(owner, session_id)
        while page := await list_events(self._database, session_id, after=after, limit=_EVENTS_PER_PAGE):
            await self._output_store.add_events(owner, session_id, list(_searchable(page)))
            after = page[-1].id


def _searchable(events: list[StoredEvent]) -> Iterator[SessionEvent]:
    for stored in events:
        entry = search_entry(Event(Category(stored.category), stored.text, stored.key, stored.state))
        if entry:
            yield SessionEvent(stored.id, *entry, stored.created_at)
