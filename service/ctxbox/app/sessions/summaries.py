"""A session's snapshot and its recap. Each is made from all of its events, which wait for a share to be loaded."""

import asyncio

from ctxbox.agents.table import load_agent
from ctxbox.routing.replies import tightened
from ctxbox.scheduling.fair_share import Lanes
from ctxbox.sessions.compactor import compact
from ctxbox.sessions.recap import recap
from ctxbox.store import sessions
from ctxbox.store.database import Database
from ctxbox.store.routing import load_memory


class Summaries:
    def __init__(self, database: Database, share: Lanes) -> None:
        self._database = database
        self._share = share

    async def snapshot(self, session_id: int, agent: str) -> str:
        """The saved snapshot, rebuilt and saved first if it is missing or an event has arrived since."""
        snapshot = await sessions.fresh_snapshot(self._database, session_id)
        if snapshot is not None:
            return snapshot
        async with self._share.take():
            events, last_event_id = await sessions.load_history(self._database, session_id)
            if not (await load_memory(self._database, session_id)).full_prose:
                events = await asyncio.to_thread(tightened, events)
            snapshot = await asyncio.to_thread(compact, events, markup=load_agent(agent).markup)
            await sessions.save_snapshot(self._database, session_id, snapshot, last_event_id)
            return snapshot

    async def recap(self, session_id: int, *, speaker: str, limit_bytes: int) -> str:
        async with self._share.take():
            events, _ = await sessions.load_history(self._database, session_id)
            return await asyncio.to_thread(recap, events, speaker=speaker, limit_bytes=limit_bytes)
