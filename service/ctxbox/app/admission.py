"""Each user's fair share of everything that a server can run out of.

Work takes its share first, and loads its data afterwards. Whoever takes several takes them in the order of the
attributes below, so that no two holders wait for each other.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from ctxbox.base.errors import BusyError
from ctxbox.config.server import Settings
from ctxbox.scheduling.cpu_gauge import CpuGauge
from ctxbox.scheduling.fair_share import FairShare, Lanes
from ctxbox.scheduling.start_queue import StartQueue

SMALL_BYTES = 64 * 1024  # a request or an output of this size needs no share of memory

_MIB = 2**20


class Admission:
    def __init__(self, settings: Settings) -> None:
        self._queued_per_user = settings.max_queued_per_user

        self.request_bytes = Lanes(FairShare(48 * _MIB, per_user=16 * _MIB), FairShare(16 * _MIB, per_user=4 * _MIB))
        self.indexing = FairShare(4, per_user=1)  # calls that read files to index them
        self.runs = FairShare(settings.max_runs, per_user=settings.max_runs_per_user)
        self.output_bytes = FairShare(48 * _MIB, per_user=16 * _MIB)
        # Sessions whose events are in memory, for a snapshot or a recap.
        self.loaded_sessions = Lanes(FairShare(4, per_user=1), FairShare(4, per_user=2))
        self.unpacking = FairShare(2, per_user=1)  # large uploads to mirrors
        self.processes = FairShare(2, per_user=1)  # they redact, digest and index large texts
        self.connections = Lanes(FairShare(11, per_user=3), FairShare(5, per_user=2))
        self.threads = Lanes(FairShare(8, per_user=2), FairShare(4, per_user=2))

    def container_starts(self, cpus: int) -> StartQueue:
        """The share of a backend with so many cores. More at once would add no speed, and would starve the server."""
        return StartQueue(slots=max(cpus, 2) + 1, queued=self.runs.queued_for, is_busy=CpuGauge().is_busy)

    @contextlib.asynccontextmanager
    async def run_slot(self, user_id: int, *, until: float) -> AsyncIterator[None]:
        """Raises `BusyError` if the user's queue is full, or no slot comes by that time on the event loop's clock."""
        if self.runs.must_wait(user_id) and self.runs.queued_for(user_id) >= self._queued_per_user:
            raise BusyError(f"you already have {self._queued_per_user} calls waiting (CTXBOX_MAX_QUEUED_PER_USER)")
        async with contextlib.AsyncExitStack() as slot:
            try:
                async with asyncio.timeout_at(until):
                    await slot.enter_async_context(self.runs.take(user_id))
            except TimeoutError:
                raise BusyError("no slot came free in time") from None
            yield

    def holding_output(self, user_id: int, size_bytes: int) -> contextlib.AbstractAsyncContextManager[None]:
        """Room to work on an output, which takes a few copies of it."""
        if size_bytes <= SMALL_BYTES:
            return contextlib.nullcontext()
        return self.output_bytes.take(user_id, size_bytes)
