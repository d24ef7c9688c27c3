"""Counts what ctxbox saved and what it cost, and answers `ctx_stats`."""

import json
from collections.abc import Mapping
from datetime import timedelta

from pydantic import BaseModel

from ctxbox.app.caller import Caller
from ctxbox.app.sessions.lookup import SessionLookup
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
    def __init__(self, savings: SavingsStore, lookup: SessionLookup, background: Background) -> None:
        self._savings = savings
        self._lookup = lookup
        self._background = background
        self._credited: dict[tuple[int, int], None] = {}  # sessions and their files' hashes, oldest first

    def count_call(self, caller: Caller, tool: str, arguments: Mapping[str, object], reply: Reply) -> None:
        """The model wrote the arguments and reads the reply, whether or not the call succeeded."""
        spent_bytes = size(arguments_text(arguments)) + size(reply.text)
        self.count(caller, tool, 0 if self._was_credited(caller, reply) else reply.baseline_bytes, spent_bytes)

    def count(self, caller: Caller, source: str, baseline_bytes: int, spent_bytes: int) -> None:
        """Returns at once, since finding the caller's project may take a query."""

        async def add() -> None:
            await reply_sent()
            owner = await self._lookup.owner_of(caller)
            self._savings.add(SavingsEntry(owner.user_id, owner.project, source, baseline_bytes, spent_bytes))

        self._background.spawn(add())

    async def describe(self, caller: Caller, _: StatsRequest) -> Reply:
        owner = await self._lookup.owner_of(caller)
        totals = await self._savings.totals(owner.user_id, owner.project, timedelta(days=DEFAULT_DAYS))
        return Reply(describe(totals, f"in this project in {DEFAULT_DAYS} days"))

    def _was_credited(self, caller: Caller, reply: Reply) -> bool:
        """Whether this session has had the credit for the reply's file. If not, it has now."""
        if not (reply.baseline_file and reply.baseline_bytes and caller.session_id):
            return False
        key = (caller.session_id, hash(reply.baseline_file))
        if key in self._credited:
            return True
        self._credited[key] = None
        if len(self._credited) > _REMEMBERED_FILES:
            del self._credited[next(iter(self._credited))]
        return False
