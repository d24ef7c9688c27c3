"""Shares the backend's ability to start sandboxes, which is the first thing that a busy machine runs out of."""

import asyncio
import math
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass

from ctxbox.scheduling.cpu_gauge import SAMPLE_SECONDS

_BACKLOG_STARTS = 4  # waiting or under way, for one user

_Turn = asyncio.Future[None]


@dataclass(eq=False)
class Prewarm:
    """Marks a start that no call has asked for yet."""

    rank: int = 0  # 0 for its user's likeliest
    is_promoted: bool = False


class StartQueue:
    """Gives turns to start a sandbox. Users with a backlog go last, but never wait beside an idle backend.

    A start takes CPU. So while a user with no backlog has one under way, all backlogs together hold a single slot. A
    flood is a backlog with more calls queued behind it. While others are at work, floods get a third of the slots, and
    only when the CPU is not busy.

    Once in each `patience_seconds` the oldest turn goes first, so that nobody starves.

    A prewarm starts only while the users with no backlog leave half of the slots free. It holds no slot itself, so no
    other start ever waits for it.
    """

    def __init__(
        self,
        *,
        slots: int,
        queued: Callable[[int], int] = lambda user: 0,
        is_busy: Callable[[], bool] = lambda: False,
        patience_seconds: float = 2,
    ) -> None:
        self._slots = slots
        self._queued = queued  # how many of a user's calls wait for a run slot
        self._is_busy = is_busy
        self._patience_seconds = patience_seconds
        self._others_work_until = -math.inf
        self._retry: asyncio.TimerHandle | None = None
        self._outstanding: Counter[int] = Counter()  # by user: turns that are waiting or under way
        self._waiting: dict[_Turn, int] = {}  # each turn's user, oldest first
        self._starting: dict[_Turn, int] = {}
        self._oldest_goes_at = -math.inf
        self._prewarms_waiting: dict[Prewarm, asyncio.Event] = {}  # oldest first
        self._prewarms_starting: set[Prewarm] = set()

    @asynccontextmanager
    async def turn(self, user: int) -> AsyncIterator[None]:
        turn = asyncio.get_running_loop().create_future()
        self._waiting[turn] = user
        self._outstanding[user] += 1
        try:
            self._grant()
            await asyncio.shield(turn)
            yield
        finally:
            self._waiting.pop(turn, None)
            self._starting.pop(turn, None)
            self._outstanding -= Counter([user])
            self._grant()

    @asynccontextmanager
    async def prewarm_turn(self, user: int, prewarm: Prewarm) -> AsyncIterator[None]:
        """Waits until there is room for a prewarm, or takes an ordinary turn if it is promoted before that."""
        try:
            if not prewarm.is_promoted:
                called = self._prewarms_waiting[prewarm] = asyncio.Event()
                self._grant()
                await called.wait()
            async with nullcontext() if prewarm in self._prewarms_starting else self.turn(user):
                yield
        finally:
            self._prewarms_waiting.pop(prewarm, None)
            self._prewarms_starting.discard(prewarm)
            self._grant()

    def promote(self, prewarm: Prewarm) -> None:
        """Makes a prewarm an ordinary start, because a call now waits for it."""
        prewarm.is_promoted = True
        if called := self._prewarms_waiting.pop(prewarm, None):
            called.set()

    def has_others_waiting(self, user: int) -> bool:
        return any(other != user for other in self._waiting.values())

    def _grant(self) -> None:
        while turn := self._next_turn():
            user = self._starting[turn] = self._waiting.pop(turn)
            if not self._queued(user) and not self._has_backlog(user):
                self._others_work_until = asyncio.get_running_loop().time() + self._patience_seconds
            turn.set_result(None)
        while self._prewarms_waiting and self._has_room_for_prewarm():
            prewarm = min(self._prewarms_waiting, key=lambda prewarm: prewarm.rank)
            self._prewarms_starting.add(prewarm)
            self._prewarms_waiting.pop(prewarm).set()

    def _next_turn(self) -> _Turn | None:
        if not self._waiting or len(self._starting) >= self._slots:
            return None
        now = asyncio.get_running_loop().time()
        if now >= self._oldest_goes_at:
            self._oldest_goes_at = now + self._patience_seconds
            return next(iter(self._waiting))
        turn = min(self._waiting, key=lambda turn: self._demand(self._waiting[turn]))
        if self._floods(self._waiting[turn]) and now < self._others_work_until and not self._has_room_for_flood():
            self._grant_again_soon()
            return None
        is_shared = 0 < self._light_starts() < len(self._starting)
        if is_shared and self._has_backlog(self._waiting[turn]):
            return None
        return turn

    def _grant_again_soon(self) -> None:
        if self._retry:
            self._retry.cancel()
        self._retry = asyncio.get_running_loop().call_later(SAMPLE_SECONDS, self._grant)

    def _has_room_for_flood(self) -> bool:
        flooding = sum(map(self._floods, self._starting.values()))
        return flooding < max(self._slots // 3, 1) and not self._is_busy()

    def _has_room_for_prewarm(self) -> bool:
        return self._light_starts() + len(self._prewarms_starting) < max(self._slots // 2, 1)

    def _light_starts(self) -> int:
        """Counts the starts under way whose users have no backlog."""
        return sum(not self._has_backlog(user) for user in self._starting.values())

    def _has_backlog(self, user: int) -> bool:
        return self._outstanding[user] >= _BACKLOG_STARTS

    def _floods(self, user: int) -> bool:
        return self._has_backlog(user) and self._queued(user) > 0

    def _demand(self, user: int) -> int:
        """Ranks how hard a user presses. The lowest goes first."""
        return self._has_backlog(user) + self._floods(user)
