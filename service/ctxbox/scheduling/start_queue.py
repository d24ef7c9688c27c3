"""Shares the backend's ability to start sandboxes, which is the first thing that a busy machine runs out of."""

import asyncio
import math
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from enum import IntEnum

_BACKLOG_STARTS = 4  # outstanding for one user
_FLOOD_STARTS = 30  # begun without a break, or yet to come, for one user; more than the largest batch needs


class _Demand(IntEnum):
    """How hard a user presses. The lowest goes first."""

    LIGHT = 0
    BACKLOG = 1
    FLOOD = 2


@dataclass(eq=False)
class Prewarm:
    """Marks a start that no call has asked for yet."""

    rank: int = 0  # 0 for its user's likeliest
    is_promoted: bool = False


class StartQueue:
    """Gives turns to start a sandbox. Users with a backlog go last.

    Unlike a `FairShare`, it leaves slots idle on purpose, since a start takes the CPU that others' scripts need. While
    others are at work, a flood gets a third of the slots, or none if that is just one. Each `pause_seconds`, the
    oldest start is exempt from all this, so that nobody starves.

    A prewarm starts only while nothing else could and half of the slots would stay free. It holds no slot, so no other
    start ever waits for it.
    """

    def __init__(self, *, slots: int, queued: Callable[[int], int] = lambda _: 0, pause_seconds: float = 2) -> None:
        self._slots = slots
        self._queued = queued  # how many more calls a user has, waiting for a run slot
        self._pause_seconds = pause_seconds
        self._outstanding: Counter[int] = Counter()  # waiting or starting
        self._begun: Counter[int] = Counter()  # since the user last had nothing outstanding
        self._waiting: dict[asyncio.Future[None], int] = {}  # each turn's user, oldest first
        self._at_work_until: dict[int, float] = {}
        self._next_exemption = -math.inf
        self._timer: asyncio.TimerHandle | None = None
        self._prewarms_waiting: dict[Prewarm, asyncio.Event] = {}  # oldest first
        self._prewarms_starting: set[Prewarm] = set()

    @asynccontextmanager
    async def prewarm_turn(self, user: int, prewarm: Prewarm) -> AsyncIterator[None]:
        """A turn when the backend is idle, or an ordinary one if the prewarm is promoted before that."""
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
        prewarm.is_promoted = True
        if called := self._prewarms_waiting.pop(prewarm, None):
            called.set()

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
            self._outstanding -= Counter([user])
            if user not in self._outstanding:
                del self._begun[user]
            self._grant()

    def has_others_waiting(self, user: int) -> bool:
        return any(other != user for other in self._waiting.values())

    def _grant(self) -> None:
        now = asyncio.get_running_loop().time()
        while self._waiting and self._has_free_slot():
            turn = self._next_turn(now)
            if turn is None:
                self._grant_again_at(self._next_exemption)
                break
            user = self._waiting.pop(turn)
            self._at_work_until[user] = now + self._pause_seconds
            self._begun[user] += 1
            turn.set_result(None)
        while self._prewarms_waiting and self._is_idle():
            prewarm = min(self._prewarms_waiting, key=lambda prewarm: prewarm.rank)
            self._prewarms_starting.add(prewarm)
            self._prewarms_waiting.pop(prewarm).set()

    def _is_idle(self) -> bool:
        """Whatever still waits beside free slots is a flood that is being held back."""
        starting = self._outstanding.total() - len(self._waiting) + len(self._prewarms_starting)
        return starting < max(self._slots // 2, 1)

    def _has_free_slot(self) -> bool:
        starting = self._outstanding.total() - len(self._waiting)
        return starting < self._slots

    def _next_turn(self, now: float) -> asyncio.Future[None] | None:
        if now >= self._next_exemption:
            self._next_exemption = now + self._pause_seconds
            return next(iter(self._waiting))
        turn = min(self._waiting, key=lambda turn: self._demand(self._waiting[turn]))
        if self._floods(self._waiting[turn]) and self._floods_must_wait(now):
            return None
        return turn

    def _grant_again_at(self, when: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_at(when, self._grant)

    def _demand(self, user: int) -> _Demand:
        if self._outstanding[user] < _BACKLOG_STARTS:
            return _Demand.LIGHT
        if self._begun[user] + self._queued(user) < _FLOOD_STARTS:
            return _Demand.BACKLOG
        return _Demand.FLOOD

    def _floods(self, user: int) -> bool:
        return self._demand(user) is _Demand.FLOOD

    def _floods_must_wait(self, now: float) -> bool:
        at_work = (user for user, until in self._at_work_until.items() if until >= now)
        if all(map(self._floods, at_work)):
            return False
        outstanding = sum(count for user, count in self._outstanding.items() if self._floods(user))
        waiting = sum(map(self._floods, self._waiting.values()))
        share = self._slots // 3
        return share <= 1 or outstanding - waiting >= share
