"""Counts what ctxbox saved and what it cost, and answers `ctx_stats`."""

import asyncio
import json
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from cachetools import FIFOCache
from pydantic import BaseModel

from ctxbox.app.call import Call
from ctxbox.app.sessions.lookup import Attribution
from ctxbox.app.tools.reply import Reply
from ctxbox.base.background import Background, reply_sent
from ctxbox.base.savings import Gain, describe
from ctxbox.base.text import clean, size
from ctxbox.folding.formats import READ_TOOL, SEARCH_TOOL
from ctxbox.folding.gain.conversations import session_gain
from ctxbox.outputs.handles import is_handle
from ctxbox.store import gain as gains
from ctxbox.store.database import Database
from ctxbox.store.folds import list_sizes
from ctxbox.store.savings import SavingsEntry, SavingsStore

DEFAULT_DAYS = 30

_REMEMBERED_FILES = 10_000


class StatsRequest(BaseModel):
    pass


def arguments_text(arguments: Mapping[str, object]) -> str:
    """A call's arguments, as they stand in the model's context."""
    return clean(json.dumps(arguments, ensure_ascii=False, separators=(",", ":")))


def _handle_read_back(tool: str, arguments: Mapping[str, object]) -> str | None:
    """For a call that may look at folded work: the handle that it names, which is empty for the whole session."""
    named = {READ_TOOL: arguments.get("handle"), SEARCH_TOOL: arguments.get("source")}.get(tool)
    if tool == SEARCH_TOOL and named == "session":
        return ""
    handle = str(named).partition("#")[0].strip()
    return handle if is_handle(handle) else None


class Statistics:
    def __init__(self, database: Database, savings: SavingsStore, background: Background) -> None:
        self._database = database
        self._savings = savings
        self._background = background
        self._credited: FIFOCache[tuple[int, int], None] = FIFOCache(_REMEMBERED_FILES)  # by session and path's hash

    def count_call(self, attribution: Attribution, tool: str, arguments: Mapping[str, object], reply: Reply) -> None:
        """Counts a call. The model wrote the arguments and reads the reply, whether or not the call succeeded."""
        spent_bytes = size(arguments_text(arguments)) + size(reply.text)
        self._background.spawn(self._add(attribution, tool, spent_bytes, reply))
        if (handle := _handle_read_back(tool, arguments)) is not None:
            self._background.spawn(self._add_read_back(attribution, handle, spent_bytes))

    def count_overhead(self, attribution: Attribution, source: str, spent_bytes: int) -> None:
        self._background.spawn(self._add(attribution, source, spent_bytes))

    async def describe(self, call: Call, _: StatsRequest) -> Reply:
        owner = await call.owner()
        period = timedelta(days=DEFAULT_DAYS)
        gain = await self.gain(owner.user_id, owner.project, period)
        totals = await self._savings.totals(owner.user_id, owner.project, period)
        return Reply(describe(gain, totals, f"in this project in {DEFAULT_DAYS} days"))

    async def gain(self, user_id: int, project: str | None, period: timedelta) -> Gain:
        """What folding has gained this user, in one project or in all."""
        since = datetime.now(UTC) - period
        total = Gain()
        for session_id, agent in (await gains.folded_sessions(self._database, user_id, project, since)).items():
            sizes = await list_sizes(self._database, session_id)
            folds = await gains.list_mod_folds(self._database, session_id)
            steps = await gains.list_steps(self._database, session_id)
            total += await asyncio.to_thread(session_gain, agent, sizes, folds, steps, since)
        return total

    async def _add_read_back(self, attribution: Attribution, handle: str, size_bytes: int) -> None:
        await reply_sent()
        if session := await attribution.session():
            await gains.add_read_back(self._database, session.id, handle, size_bytes)

    async def _add(self, attribution: Attribution, source: str, spent_bytes: int, reply: Reply | None = None) -> None:
        """Waits for the reply to be sent, since finding the session or the project may take a query."""
        await reply_sent()
        baseline_bytes = 0
        if reply and not await self._was_credited(attribution, reply):
            baseline_bytes = reply.baseline_bytes
        owner = await attribution.owner()
        self._savings.add(SavingsEntry(owner.user_id, owner.project, source, baseline_bytes, spent_bytes))

    async def _was_credited(self, attribution: Attribution, reply: Reply) -> bool:
        """Whether this session has had the credit for the reply's file. If not, it has now."""
        if not (reply.baseline_file and reply.baseline_bytes):
            return False
        session = await attribution.session()
        if session is None:
            return False
        key = (session.id, hash(reply.baseline_file))
        if key in self._credited:
            return True
        self._credited[key] = None
        return False
