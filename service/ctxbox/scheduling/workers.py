"""Runs blocking work away from the event loop, by fair turns."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

import anyio
import anyio.to_process

from ctxbox.base.background import uninterrupted
from ctxbox.base.errors import UnavailableError
from ctxbox.scheduling.fair_share import FairShare, Lanes
from ctxbox.scheduling.requester import current_requester

P = ParamSpec("P")
T = TypeVar("T")

_WORTH_A_PROCESS_BYTES = 64 * 1024
_NICENESS = 5


class FairThreads(ThreadPoolExecutor):
    """As a loop's default executor, it makes every `asyncio.to_thread` take a turn, for the requester that asked."""

    def __init__(self, share: Lanes) -> None:
        super().__init__(share.capacity, thread_name_prefix="worker")
        self._share = share

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        work = partial(fn, *args, **kwargs)
        return asyncio.run_coroutine_threadsafe(self._run_in_turn(work), asyncio.get_running_loop())

    async def _run_in_turn(self, work: Callable[[], T]) -> T:
        async with self._share.take():
            return await uninterrupted(asyncio.wrap_future(super().submit(work)))  # it keeps its turn until it ends


class TextWorkers:
    """Computes over text. A thread would hold the interpreter's lock against every other call, so a large text goes
    to a process of low priority. Such processes start on first need, and end with the server.
    """

    def __init__(self, share: FairShare | None = None) -> None:
        self._share = share or FairShare(1, per_user=1)

    async def compute(self, work: Callable[[], T], *, size_bytes: int) -> T:
        """`work` must be pure, and both it and its result must pickle: a `partial` of a module's function will do."""
        requester = current_requester()
        if size_bytes < _WORTH_A_PROCESS_BYTES or requester.is_urgent:
            return await asyncio.to_thread(work)
        async with self._share.take(requester.user):
            try:
                # The share is the limit. The library's own, one for each core, would be first come, first served.
                unlimited = anyio.CapacityLimiter(1)
                return await anyio.to_process.run_sync(_at_low_priority, work, cancellable=True, limiter=unlimited)
            except anyio.BrokenWorkerProcess as error:
                raise UnavailableError("a worker of the server ended, perhaps out of memory; try again") from error


def _at_low_priority(work: Callable[[], T]) -> T:
    if os.nice(0) < _NICENESS:
        os.nice(_NICENESS)
    return work()
