"""Containers started ahead of need. Each waits for one job of one user, language, workspace and network policy.

A spare replaces one that a job has used, or else is a prewarm. Prewarms take only the room that the others leave.
"""

import asyncio
from collections import Counter, OrderedDict
from dataclasses import dataclass, replace
from typing import Generic

from cachetools import LRUCache

from ctxbox.base.background import Background
from ctxbox.config.server import Settings
from ctxbox.sandbox import preloading
from ctxbox.sandbox.backend import Backend, Blueprint, MountFailedError
from ctxbox.sandbox.container import Container
from ctxbox.sandbox.runner import Job
from ctxbox.scheduling.start_queue import Prewarm, StartQueue

MAX_PREWARMS_PER_USER = 8
_REMEMBERED_PER_SPARE = 4
_FRESH_SHARE = 0.2  # with less of its idle time left, a spare may be gone before the call that a prompt leads to

Start = asyncio.Task[Container]


@dataclass(frozen=True)
class PoolKey:
    """The kind of job that a spare waits for."""

    user_id: int
    language: str
    workspace: str | None
    network: str | None
    libraries: tuple[str, ...] = ()  # imported while it waits

    @property
    def plain(self) -> "PoolKey":
        return replace(self, libraries=())

    @property
    def weight(self) -> int:
        """How much of the pool's size one spare takes."""
        return preloading.POOL_WEIGHT if self.libraries else 1


def pool_key_of(job: Job) -> PoolKey:
    workspace = job.workspace.name if job.workspace else None
    return PoolKey(job.user_id, job.language, workspace, job.network, preloading.libraries_of(job.language, job.script))


@dataclass(frozen=True, eq=False)
class _Spare(Generic[Blueprint]):
    key: PoolKey
    blueprint: Blueprint
    start: Start
    expiry: asyncio.TimerHandle
    prewarm: Prewarm | None


class Pool(Generic[Blueprint]):
    def __init__(self, backend: Backend[Blueprint], queue: StartQueue, settings: Settings) -> None:
        self._backend = backend
        self._queue = queue
        self._size = settings.pool_size
        self._depth = min(settings.pool_depth, settings.pool_size)
        self._idle_seconds = settings.pool_idle_seconds
        self._spares: OrderedDict[PoolKey, list[_Spare[Blueprint]]] = OrderedDict()  # least recently used first
        self._starts = Background(expected=(MountFailedError,))  # a user may delete what a spare was to mount
        self._queued: set[object] = set()  # starts that have asked nothing of the backend yet
        self._seen: LRUCache[PoolKey, bool] = LRUCache(_REMEMBERED_PER_SPARE * settings.pool_size + 1)
        self._closed = False

    def ready(self) -> Counter[str]:
        """How many spares could take a job now, by language."""
        return Counter(spare.key.language for spare in self._all() if spare.start.done() and not _is_lost(spare.start))

    def starting(self) -> int:
        return sum(not spare.start.done() for spare in self._all())

    def has_ready(self, key: PoolKey) -> bool:
        return any(spare.start.done() for spare in self._spares.get(key, ()))

    def take(self, key: PoolKey, blueprint: Blueprint) -> Start | None:
        """Gives the oldest spare that suits and is ready, or else the oldest that is still starting."""
        self._discard_stale(key, blueprint)
        if key not in self._spares:
            return self.take(key.plain, blueprint) if key.libraries else None
        spare = min(self._spares[key], key=lambda spare: not spare.start.done())
        if spare.prewarm:
            self._queue.promote(spare.prewarm)
        return self._pop(spare)

    def start(self, key: PoolKey, blueprint: Blueprint, prewarm: Prewarm | None = None) -> Start:
        start = self._starts.spawn(self._start_in_turn(key, blueprint, prewarm))
        self._queued.add(start)
        start.add_done_callback(self._queued.discard)
        return start

    def refill(self, key: PoolKey, blueprint: Blueprint, count: int) -> None:
        """Adds so many spares, within the limits. Libraries are imported ahead only from their second use on."""
        self._discard_stale(key, blueprint)
        is_known = self._has_come_before(key)
        if key.libraries:
            if key.plain not in self._spares:  # the job may have taken the last
                self.refill(key.plain, blueprint, 1)
            if not is_known or key.weight > self._size:
                return
        if self._closed or (not is_known and self._is_crowded(key.user_id)):
            return
        room = self._depth - len(self._spares.get(key, ()))
        for _ in range(min(count, room)):
            self._add(key, blueprint)
        self._trim(key.user_id)

    def prewarm(self, key: PoolKey, blueprint: Blueprint, rank: int) -> None:
        """Adds a spare if none would serve, and there is room. Only the user's own prewarms may have to go for it."""
        others = self._spares.get(key, [])
        if self._closed or any(self._would_serve(spare, blueprint) for spare in others):
            return
        for outdated in [spare for spare in others if spare.prewarm]:
            self._discard(outdated)
        own = self._prewarms_of(key.user_id)
        if len(own) >= MAX_PREWARMS_PER_USER:
            elsewhere = [spare for spare in own if spare.key.workspace != key.workspace]
            if not elsewhere:
                return
            self._discard(_least_likely(elsewhere))
        if self._weight() < self._size:
            self._add(key, blueprint, Prewarm(rank))

    def drop_prewarms(self, user_id: int, workspace: str | None) -> None:
        for spare in self._prewarms_of(user_id):
            if spare.key.workspace == workspace:
                self._discard(spare)

    def give_way(self, asker: int) -> bool:
        """For a machine that is full: hold a quarter fewer spares for a while. False if there were none."""
        for spare in self._all():
            if _is_lost(spare.start):
                self._discard(spare)
        held = self._weight()
        if not held:
            return False
        cut = self._size - held * 3 // 4
        self._size -= cut
        asyncio.get_running_loop().call_later(self._idle_seconds, self._regain, cut)
        self._trim(asker)
        return True

    def abandon(self, start: Start) -> None:
        """Remove the container as soon as it exists."""

        def retire(start: Start) -> None:
            if not start.cancelled() and not start.exception():
                self._backend.retire(start.result())

        start.add_done_callback(retire)
        if start in self._queued:
            start.cancel()

    async def close(self, seconds: float) -> None:
        self._closed = True
        for spare in self._all():
            self._discard(spare)
        await self._starts.finish(seconds=seconds)

    def _trim(self, asker: int) -> None:
        while self._weight() > self._size:
            self._discard(self._least_missed(asker))

    def _regain(self, room: int) -> None:
        self._size += room

    def _weight(self) -> int:
        return sum(key.weight * len(spares) for key, spares in self._spares.items())

    def _all(self) -> list[_Spare[Blueprint]]:
        return [spare for spares in self._spares.values() for spare in spares]

    def _prewarms_of(self, user_id: int) -> list[_Spare[Blueprint]]:
        return [spare for spare in self._all() if spare.prewarm and spare.key.user_id == user_id]

    def _would_serve(self, spare: _Spare[Blueprint], blueprint: Blueprint) -> bool:
        seconds_left = spare.expiry.when() - asyncio.get_running_loop().time()
        return not _is_stale(spare, blueprint) and seconds_left > self._idle_seconds * _FRESH_SHARE

    def _add(self, key: PoolKey, blueprint: Blueprint, prewarm: Prewarm | None = None) -> None:
        start = self.start(key, blueprint, prewarm)
        expiry = asyncio.get_running_loop().call_later(self._idle_seconds, self._expire, key, start)
        self._spares.setdefault(key, []).append(_Spare(key, blueprint, start, expiry, prewarm))
        self._spares.move_to_end(key)

    async def _start_in_turn(self, key: PoolKey, blueprint: Blueprint, prewarm: Prewarm | None) -> Container:
        async with self._queue.prewarm_turn(key.user_id, prewarm) if prewarm else self._queue.turn(key.user_id):
            self._queued.discard(asyncio.current_task())
            container = await self._backend.start(blueprint)
        if key.libraries:
            container.preload(key.libraries)
        return container

    def _has_come_before(self, key: PoolKey) -> bool:
        is_known = self._seen.pop(key, False)
        self._seen[key] = True
        return is_known

    def _is_crowded(self, asker: int) -> bool:
        """Then a spare for a language that may never be used again would cost someone else theirs, or their turn."""
        refills = sum(spare.key.weight for spare in self._all() if not spare.prewarm)
        return refills >= self._size or self._queue.has_others_waiting(asker)

    def _least_missed(self, asker: int) -> _Spare[Blueprint]:
        """A prewarm goes first. Then the heaviest key loses one; then the greediest user; then the least recent."""
        if prewarms := [spare for spare in self._all() if spare.prewarm]:
            return _least_likely(prewarms)
        held: Counter[int] = Counter()
        for key, spares in self._spares.items():
            held[key.user_id] += key.weight * len(spares)
        held[asker] -= 1  # the spare that was just added
        key = max(self._spares, key=lambda key: (key.weight * len(self._spares[key]), held[key.user_id]))
        return self._spares[key][0]

    def _discard_stale(self, key: PoolKey, blueprint: Blueprint) -> None:
        for spare in list(self._spares.get(key, ())):
            if _is_stale(spare, blueprint):
                self._discard(spare)

    def _expire(self, key: PoolKey, start: Start) -> None:
        self._discard(next(spare for spare in self._spares[key] if spare.start is start))

    def _discard(self, spare: _Spare[Blueprint]) -> None:
        self.abandon(self._pop(spare))

    def _pop(self, spare: _Spare[Blueprint]) -> Start:
        spare.expiry.cancel()
        self._spares[spare.key].remove(spare)
        if not self._spares[spare.key]:
            del self._spares[spare.key]
        return spare.start


def _least_likely(prewarms: list[_Spare[Blueprint]]) -> _Spare[Blueprint]:
    return max(prewarms, key=lambda spare: spare.prewarm.rank if spare.prewarm else 0)


def _is_stale(spare: _Spare[Blueprint], blueprint: Blueprint) -> bool:
    return spare.blueprint != blueprint or _is_lost(spare.start)


def _is_lost(start: Start) -> bool:
    return start.done() and bool(start.exception() or not start.result().is_alive)
