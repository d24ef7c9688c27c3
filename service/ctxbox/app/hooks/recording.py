"""Follows each session's life through what its hooks deliver, and records its events. A hook event counts once."""

import asyncio
import logging
from collections.abc import Sequence

from ctxbox.agents.dialect import SERVER_NAME
from ctxbox.agents.received import ReceivedEvent
from ctxbox.agents.table import DIALECTS
from ctxbox.folding.gain.conversations import StepKind
from ctxbox.scheduling.pacing import paced
from ctxbox.sessions import observations as seen
from ctxbox.sessions.events import Event
from ctxbox.sessions.extraction import RECENT_EVENTS, extract
from ctxbox.store.database import Database
from ctxbox.store.recording import OpenSession, SessionKey, SessionWriter, write_sessions

_log = logging.getLogger(__name__)

INLINE_BYTES = 2000  # below this, the hop to a thread costs more than the work
_MAX_CALL_ID_CHARACTERS = 200


async def record(database: Database, user_id: int, batch: Sequence[ReceivedEvent], *, keep_ended: bool) -> None:
    """Without `keep_ended`, a new session deletes the user's ended ones in its project."""

    async def work(writer: SessionWriter) -> None:
        new = await writer.claim([received.id for received in batch])
        recorder = _Recorder(writer, keep_ended)
        async for received in paced(batch):
            if received.id in new:
                new.remove(received.id)
                await recorder.add(received)
        await recorder.save()

    if batch:
        await write_sessions(database, user_id, work)


class _Recorder:
    def __init__(self, writer: SessionWriter, keep_ended: bool) -> None:
        self._writer = writer
        self._keep_ended = keep_ended
        self._open: dict[tuple[str, str], OpenSession] = {}

    async def add(self, received: ReceivedEvent) -> None:
        if received.parsed.parent:
            await self.save()  # the parent's last events may be in this batch
        session = await self._session(received)
        if received.parsed.parent:
            await self._writer.inherit(session, SessionKey(received.project, received.agent, received.parsed.parent))
        observations = [*received.parsed.narration, *received.parsed.observations]
        # A subagent may have a worktree of its own, and a visit to another project is no move.
        if not received.parsed.subagent and received.project == session.project:
            session.checkout = received.checkout.root
            if received.branch and received.branch != session.branch:
                session.branch = received.branch
                observations.append(seen.BranchSeen(received.branch))
        for observation in observations:
            await self._follow(session, received, observation)
            if received.size_bytes > INLINE_BYTES:
                events = await asyncio.to_thread(_extract, observation, session.recent)
            else:
                events = _extract(observation, session.recent)
            session.recent = [*session.recent, *events][-RECENT_EVENTS:]
            session.added += [(received.at, event) for event in events]

    async def save(self) -> None:
        for session in self._open.values():
            await self._writer.save(session)
        self._open.clear()

    async def _session(self, received: ReceivedEvent) -> OpenSession:
        key = SessionKey(received.project, received.agent, received.parsed.session)
        if seen.SessionStarted(seen.Start.NEW) in received.parsed.observations:
            await self.save()
            if received.parsed.reuses_id:
                await self._writer.supersede(key)
            if not self._keep_ended:
                await self._writer.delete_ended(received.project)
        name = (key.agent, key.agent_session_id)
        if name not in self._open:
            self._open[name] = await self._writer.open(key, received.checkout.root, received.at, recent=RECENT_EVENTS)
        return self._open[name]

    async def _follow(self, session: OpenSession, received: ReceivedEvent, observation: seen.Observation) -> None:
        """Keep up with the session's life, and with its calls to our own tools."""
        if DIALECTS[received.agent].has_mod and (kind := _step_kind(observation)):
            session.steps.append((received.parsed.subagent, kind))
        match observation:
            case seen.SessionStarted() | seen.Prompted():
                session.ended = False
                session.compactions += observation == seen.SessionStarted(seen.Start.COMPACTED)
            case seen.Compacting():
                session.compactions += DIALECTS[received.agent].restores_late
            case seen.SessionEnded():
                session.ended = True
            case seen.ToolRequested(seen.CallMcp(server)) if _is_ours(server, observation.call_id):
                checkout = received.checkout.root if received.project == session.project else session.checkout
                await self._writer.link_call(session, observation.call_id, checkout)
            case seen.ToolFinished(seen.CallMcp(server)) if _is_ours(server, observation.call_id):
                await self._writer.unlink_call(session, observation.call_id)


def _step_kind(observation: seen.Observation) -> StepKind | None:
    """How an observation counts in the estimate of a fold's gain."""
    match observation:
        case seen.ToolFinished():
            return StepKind.CALL
        case seen.Replied() | seen.SubagentFinished():
            return StepKind.REPLY
        case seen.SessionStarted(seen.Start.COMPACTED):
            return StepKind.COMPACTION
        case _:
            return None


def _is_ours(server: str, call_id: str) -> bool:
    return server == SERVER_NAME and 0 < len(call_id) <= _MAX_CALL_ID_CHARACTERS


def _extract(observation: seen.Observation, recent: Sequence[Event]) -> list[Event]:
    match observation:
        case seen.ToolFinished(seen.CallMcp(server, "ctx_note")) if server == SERVER_NAME:
            return []  # the note is an event already
    try:
        return extract(observation, recent)
    except Exception as error:
        # A failed batch is sent again, so a bug of ours would hold up every later event. The error could quote it.
        _log.error("extraction failed on %s: %s", type(observation).__name__, type(error).__name__)
        return []
