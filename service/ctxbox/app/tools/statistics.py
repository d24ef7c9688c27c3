"""Counts what ctxbox saved and what it cost, and answers `ctx_stats`."""

import json
from collections.abc import Mapping
from datetime import timedelta

from cachetools import FIFOCache
from pydantic import BaseModel

from ctxbox.app.call import Call
from ctxbox.app.sessions.lookup import Attribution
from ctxbox.app.tools.reply import Reply
from ctxbox.base.background import Background, reply_sent
from ctxbox.base.savings import describe
from ctxbox.base.text import clean, size
from ctxbox.store.savings import SavingsEntry, SavingsStore

DEFAULT_DAYS = 30

_REMEMBERED_FILES = 10_000


class StatsRequest(BaseModel):
    pass


def arguments_text(arguments: Mapping[str, object]) -> str:
    """A call's arguments, as they stand in the model's context."""
    return clean(json.dumps(arguments, ensure_ascii=False, separators=(",", ":")))


class Statistics:
    def __init__(self, savings: SavingsStore, background: Background) -> None:
        self._savings = savings
        self._background = background
        self._credited: FIFOCache[tuple[int, int], None] = FIFOCache(_REMEMBERED_FILES)  # by session and path's hash

    def count_call(self, attribution: Attribution, tool: str, arguments: Mapping[str, object], reply: Reply) -> None:
        """Counts a call. The model wrote the arguments and reads the reply, whether or not the call succeeded."""
        spent_bytes = size(arguments_text(arguments)) + size(reply.text)
        self._background.spawn(self._add(attribution, tool, spent_bytes, reply))

    def count_overhead(self, attribution: Attribution, source: str, spent_bytes: int) -> None:
        self._background.spawn(self._add(attribution, source, spent_bytes))

    async def describe(self, call: Call, _: StatsRequest) -> Reply:
        owner = await call.owner()
        totals = await self._savings.totals(owner.user_id, owner.project, timedelta(days=DEFAULT_DAYS))
        return Reply(describe(totals, f"in this project in {DEFAULT_DAYS} days"))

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
