"""Records what hooks deliver, and works out the answer that an agent is waiting for."""

import asyncio
import json
import logging
from contextlib import suppress
from dataclasses import dataclass, replace

from ctxbox.agents.contract import Answer, CallOrigin
from ctxbox.agents.received import ReceivedEvent, read_envelope
from ctxbox.agents.table import load_agent
from ctxbox.app.caller import Caller
from ctxbox.app.hooks.answers import Router
from ctxbox.app.hooks.recording import INLINE_BYTES, record
from ctxbox.app.runs.warming import Warming
from ctxbox.app.sessions.summaries import Summaries
from ctxbox.base.errors import InvalidInputError
from ctxbox.protocol.hooks import EVENT_KEY, PROBE_KEY
from ctxbox.sessions import observations as seen
from ctxbox.store.database import Database
from ctxbox.store.sessions import list_sessions, sessions_of_call

MAX_BATCH_EVENTS = 1000

_RESTORING_STARTS = (seen.SessionStarted(seen.Start.COMPACTED), seen.SessionStarted(seen.Start.RESUMED))
_NO_RECORD = (
    "ctxbox has no record of this conversation so far: it expired, was erased, or began without ctxbox. "
    "Handles from before now may not open, and a snapshot will hold only what follows."
)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Receipt:
    reply: str  # for the agent's hook to print as it is
    skipped: tuple[str, ...]  # why each unreadable envelope was dropped


class Events:
    def __init__(
        self, database: Database, router: Router, summaries: Summaries, warming: Warming, *, keep_ended: bool
    ) -> None:
        self._database = database
        self._router = router
        self._summaries = summaries
        self._warming = warming
        self._keep_ended = keep_ended

    async def receive(self, caller: Caller, body: bytes, *, answer: bool) -> Receipt:
        """Record a batch, an envelope to a line. With `answer`, reply to the last, even if it was recorded before."""
        lines = [line for line in body.split(b"\n") if line.strip()]
        if len(lines) > MAX_BATCH_EVENTS:
            raise InvalidInputError(f"a batch holds at most {MAX_BATCH_EVENTS} events; send several")
        results = _read_all(lines) if len(body) <= INLINE_BYTES else await asyncio.to_thread(_read_all, lines)
        events = [result for result in results if isinstance(result, ReceivedEvent)]
        user_id = caller.identity.user_id
        await record(self._database, user_id, events, keep_ended=self._keep_ended)
        await self._router.remember(user_id, events)

        reply = ""
        if answer and results:
            last = results[-1]
            if isinstance(last, ReceivedEvent):
                reply = load_agent(last.agent).reply(last.fields, await self._answer(user_id, last))
            else:
                reply = _probe(lines[-1])
                if reply:
                    results.pop()
        skipped = tuple(result for result in results if isinstance(result, str))
        if skipped:
            _log.warning("%d of %s's events were rejected: %s", len(skipped), caller.identity.user, skipped[0])
        self._warming.follow(caller, events)
        return Receipt(reply, skipped)

    async def _answer(self, user_id: int, event: ReceivedEvent) -> Answer:
        """A new kind of answer is a case here, a field of `Answer`, and a line in each agent's `reply`."""
        answer = Answer()
        origin = CallOrigin(session=event.parsed.session)
        observations = event.parsed.observations
        for session in await sessions_of_call(self._database, user_id, event.agent, origin):
            answer = await self._router.route(user_id, session, event)
            if seen.Compacting() in observations:
                await self._summaries.snapshot(session.id, event.agent)
            elif event.wants_snapshot or any(start in observations for start in _RESTORING_STARTS):
                snapshot = await self._summaries.snapshot(session.id, event.agent)
                self._router.count(user_id, session, "snapshots", snapshot)
                context = "\n".join(filter(None, (snapshot, answer.context)))
                answer = replace(answer, context=context, restores=bool(snapshot))
            if seen.SessionStarted(seen.Start.RESUMED) in observations and await self._has_no_prompt(
                user_id, session.id
            ):
                answer = replace(answer, context=f"{answer.context}\n{_NO_RECORD}".lstrip())
        return answer

    async def _has_no_prompt(self, user_id: int, session_id: int) -> bool:
        found = await list_sessions(self._database, user_id, session_id=session_id, limit=1)
        return not any(session.goal for session in found)


def _probe(line: bytes) -> str:
    """A probe names no session, so nothing of it is recorded."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        if isinstance(secret := json.loads(line)[EVENT_KEY][PROBE_KEY], str) and secret.isalnum():
            return secret[:64]
    return ""


def _read_all(lines: list[bytes]) -> list[ReceivedEvent | str]:
    return [_read(line) for line in lines]


def _read(line: bytes) -> ReceivedEvent | str:
    try:
        return read_envelope(line)
    except InvalidInputError as error:
        return str(error)
    except Exception as error:
        # A failed batch is sent again, so a bug of ours would hold up every later event. The error could quote it.
        _log.error("an adapter failed on an event: %s", type(error).__name__)
        return "the event could not be read"
