"""What `ctxbox wrap` takes out of a session. It is kept for as long as that session lasts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from ctxbox.app.caller import Caller
from ctxbox.app.offload import Offload
from ctxbox.app.sessions.lookup import SessionLookup
from ctxbox.app.sessions.summaries import Summaries
from ctxbox.base.documents import Document, Owner
from ctxbox.base.text import clean
from ctxbox.folding.archive import Page
from ctxbox.store import folds
from ctxbox.store.database import Database
from ctxbox.store.recording import OpenSession, SessionKey, SessionWriter, write_sessions


@dataclass(frozen=True)
class NamedSession:
    """A session as its agent names it."""

    caller: Caller
    agent: str
    agent_session_id: str


class Folds:
    def __init__(self, database: Database, offload: Offload, lookup: SessionLookup, summaries: Summaries) -> None:
        self._database = database
        self._offload = offload
        self._lookup = lookup
        self._summaries = summaries

    async def store(self, named: NamedSession, pages: Sequence[Page]) -> list[str]:
        """A handle for each page."""
        session = await self._open(named)
        owner = Owner(named.caller.identity.user_id, session.project)
        outputs = [Document(f"folded {page.label}", clean(page.text), page.key) for page in pages]
        return [stored.handle for stored in await self._offload.store_all(owner, outputs, session_id=session.id)]

    async def snapshot(self, named: NamedSession) -> str:
        session = await self._open(named)
        return await self._summaries.snapshot(session.id, named.agent)

    async def holds(self, named: NamedSession, handle: str) -> bool:
        session = await self._open(named)
        return await folds.holds(self._database, session.id, clean(handle))

    async def add_sizes(self, named: NamedSession, sizes: Sequence[folds.ContextSize]) -> None:
        session = await self._open(named)
        await folds.add_sizes(self._database, session.id, sizes)

    async def _open(self, named: NamedSession) -> OpenSession:
        """Made if need be: the hooks' first events may still be on their way."""
        owner = await self._lookup.owner_of(named.caller)
        key = SessionKey(owner.project, named.agent, clean(named.agent_session_id))
        checkout = clean(named.caller.checkout or "")
        opened = []

        async def work(writer: SessionWriter) -> None:
            opened.append(await writer.open(key, checkout, datetime.now(UTC), recent=0))

        await write_sessions(self._database, owner.user_id, work)
        return opened[-1]
