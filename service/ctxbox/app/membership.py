"""One server's part in a cluster: it says that it is there, notices who is not, and keeps its users' mirrors."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from ctxbox.base.background import Background
from ctxbox.base.errors import UnavailableError
from ctxbox.scheduling.requester import acting_for
from ctxbox.store.cluster import ClusterStore, Peer
from ctxbox.workspace.mirror.store import Mirrors

_log = logging.getLogger(__name__)

LOST_SECONDS = 8  # of silence
_BEATS_BEFORE_LOST = 8
_TIDY_SECONDS = 60
_MOVABLE_AFTER = timedelta(hours=8)  # without a run; a move costs the user an upload


class Membership:
    """`withdraw` takes a lost server's pod out of the cluster's traffic. One that is not fit is nobody's home."""

    def __init__(
        self,
        store: ClusterStore,
        myself: Peer,
        mirrors: Mirrors,
        *,
        withdraw: Callable[[str], Coroutine[None, None, None]],
        is_fit: Callable[[], bool],
        lost_seconds: float = LOST_SECONDS,
    ) -> None:
        self.myself = myself
        self.is_leaving = False
        self.lost_seconds = lost_seconds
        self._store = store
        self._mirrors = mirrors
        self._withdraw = withdraw
        self._is_fit = is_fit
        self._background = Background()
        self._watched: dict[asyncio.Future[None], Peer] = {}
        self._last_beat = -math.inf
        self._steady_since = math.inf

    async def join(self) -> None:
        await self._beat()
        self._background.repeat(self._beat, every_seconds=self.lost_seconds / _BEATS_BEFORE_LOST, at_once=False)
        self._background.repeat(self.tidy, every_seconds=_TIDY_SECONDS, at_once=False)

    async def begin_leaving(self) -> None:
        """Take no more users' requests, but stay alive for those in progress."""
        self.is_leaving = True
        with suppress(UnavailableError):
            await self._beat()

    async def leave(self) -> None:
        await self._background.finish()
        with suppress(UnavailableError):
            await self._store.leave(self.myself)

    async def server_of(self, user_id: int) -> Peer:
        return await self._store.server_of(user_id) or self.myself

    @contextmanager
    def watching(self, peer: Peer) -> Iterator[asyncio.Future[None]]:
        """A future that is done once the peer is lost. A lost node is silent, and a connection to it stays open."""
        lost = asyncio.get_running_loop().create_future()
        self._watched[lost] = peer
        try:
            yield lost
        finally:
            del self._watched[lost]

    async def tidy(self) -> None:
        """Drop the mirrors of those who moved away, where their purge would not reach, and even the nodes out."""
        owners = self._mirrors.owners()  # first, since a user has a home before they have a mirror
        for user_id in owners - await self._store.residents(self.myself.node):
            await self._mirrors.remove_unused(user_id)
        if self._takes_users():
            await self._store.attract(self.myself.node, idle=_MOVABLE_AFTER)

    def _takes_users(self) -> bool:
        return self._is_fit() and not self.is_leaving

    async def _beat(self) -> None:
        with acting_for("the cluster", is_urgent=True):
            await self._store.beat(self.myself, takes_users=self._takes_users())
            if self._has_been_steady():
                for pod in await self._store.drop_silent(self.myself, timedelta(seconds=self.lost_seconds)):
                    _log.warning("server %s has been silent for %g s, and is taken as lost", pod, self.lost_seconds)
                    self._background.spawn(self._withdraw(pod))
            await self._report_losses()

    def _has_been_steady(self) -> bool:
        """After Postgres has been away everyone looks silent, so a server judges only if it has been heard itself."""
        now = time.monotonic()
        if now - self._last_beat > self.lost_seconds / 2:
            self._steady_since = now
        self._last_beat = now
        return now - self._steady_since >= self.lost_seconds

    async def _report_losses(self) -> None:
        watched = dict(self._watched)  # a peer that is added meanwhile may be newer than the list
        if not watched:
            return
        present = await self._store.servers()
        for lost, peer in watched.items():
            if peer not in present and not lost.done():
                lost.set_result(None)
