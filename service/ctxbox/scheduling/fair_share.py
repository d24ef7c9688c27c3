"""Shares a fixed amount of something, such as slots or bytes, among users."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator, Hashable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass

from ctxbox.scheduling.requester import current_requester


@dataclass(frozen=True, eq=False)
class _Request:
    amount: int
    granted: asyncio.Future[None]


class FairShare:
    """What comes free goes to the waiting user who holds the least, so a flood delays another user by one turn.

    One user's requests are served in order. A request for more than `per_user` counts as that much, and so runs alone.
    """

    def __init__(self, capacity: int, *, per_user: int) -> None:
        self.capacity = capacity
        self.per_user = min(per_user, capacity)
        self._held: Counter[Hashable] = Counter()
        self._waiting: dict[Hashable, deque[_Request]] = {}  # the longest unserved user first

    @property
    def held(self) -> int:
        return self._held.total()

    @property
    def queued(self) -> int:
        return sum(map(len, self._waiting.values()))

    def queued_for(self, user: Hashable) -> int:
        return len(self._waiting.get(user, ()))

    def must_wait(self, user: Hashable, amount: int = 1) -> bool:
        if user in self._waiting or self._held[user] + amount > self.per_user:
            return True
        rival = self._next_user()
        if rival is not None and self._held[rival] <= self._held[user]:
            return True  # room is being gathered for a large request, which small ones would otherwise starve
        return self.held + amount > self.capacity

    @asynccontextmanager
    async def take(self, user: Hashable, amount: int = 1) -> AsyncIterator[None]:
        amount = min(amount, self.per_user)
        if self.must_wait(user, amount):
            await self._wait(user, amount)
        else:
            self._held[user] += amount
        try:
            yield
        finally:
            self._release(user, amount)

    async def _wait(self, user: Hashable, amount: int) -> None:
        request = _Request(amount, asyncio.get_running_loop().create_future())
        self._waiting.setdefault(user, deque()).append(request)
        try:
            await asyncio.shield(request.granted)
        except asyncio.CancelledError:
            if request.granted.done():
                self._release(user, amount)
            else:
                self._withdraw(user, request)
            raise

    def _withdraw(self, user: Hashable, request: _Request) -> None:
        self._waiting[user].remove(request)
        if not self._waiting[user]:
            del self._waiting[user]
        self._grant()

    def _release(self, user: Hashable, amount: int) -> None:
        self._held[user] -= amount
        if not self._held[user]:
            del self._held[user]
        if user in self._waiting:
            self._waiting[user] = self._waiting.pop(user)  # just served, so last among equals
        self._grant()

    def _grant(self) -> None:
        while (user := self._next_user()) is not None:
            if self.held + self._waiting[user][0].amount > self.capacity:
                return
            queue = self._waiting.pop(user)
            request = queue.popleft()
            if queue:
                self._waiting[user] = queue
            self._held[user] += request.amount
            request.granted.set_result(None)

    def _next_user(self) -> Hashable | None:
        within_limit = (
            user for user, queue in self._waiting.items() if self._held[user] + queue[0].amount <= self.per_user
        )
        return min(within_limit, key=self._held.__getitem__, default=None)


@dataclass(frozen=True)
class Lanes:
    """Two shares of one thing, so that urgent work never queues behind the rest, not even its own user's."""

    ordinary: FairShare
    urgent: FairShare

    @property
    def capacity(self) -> int:
        return self.ordinary.capacity + self.urgent.capacity

    def take(self, amount: int = 1) -> AbstractAsyncContextManager[None]:
        """Takes it for the current requester."""
        requester = current_requester()
        share = self.urgent if requester.is_urgent else self.ordinary
        return share.take(requester.user, amount)
