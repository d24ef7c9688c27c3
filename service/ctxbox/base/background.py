"""Work that goes on after the call that started it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, TypeVar

from ctxbox.base.errors import CtxboxError

T = TypeVar("T")

_log = logging.getLogger(__name__)

_LONGEST_WAIT_FOR_REPLY_SECONDS = 0.02  # a batch, or a long output, replies much later than its first run ends
_READING_SECONDS = 0.01  # a client on this machine needs the CPU for a moment more, to read the reply
_reply: ContextVar[asyncio.Event | None] = ContextVar("reply", default=None)


@contextmanager
def replying() -> Iterator[None]:
    """Encloses the answering of one request."""
    sent = asyncio.Event()
    earlier = _reply.set(sent)
    try:
        yield
    finally:
        _reply.reset(earlier)
        asyncio.get_running_loop().call_later(_READING_SECONDS, sent.set)


async def reply_sent() -> None:
    """Wait until the current request has been answered, if there is one and that is soon."""
    sent = _reply.get()
    if sent:
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_WAIT_FOR_REPLY_SECONDS):
                await sent.wait()


async def uninterrupted(work: Awaitable[T]) -> T:
    """For a thread's work, which cannot be cancelled: a caller that is cancelled waits for it to end."""
    running = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(running)
    finally:
        await asyncio.wait([running])


class Background:
    """Holds its tasks until they end, and logs how they failed, unless in a way that is `expected`."""

    def __init__(self, *, expected: tuple[type[Exception], ...] = ()) -> None:
        self._expected = expected
        self._tasks: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    def repeat(self, work: Callable[[], Awaitable[object]], *, every_seconds: float, at_once: bool = True) -> None:
        """Do the work again and again, whether or not it fails."""

        async def forever() -> None:
            await asyncio.sleep(0 if at_once else every_seconds)
            while True:
                try:
                    await work()
                except Exception as error:
                    _report(error)
                await asyncio.sleep(every_seconds)

        self.spawn(forever())

    def after_reply(self, work: Callable[[], object]) -> None:
        """Put off what would only delay the current request's reply."""

        async def later() -> None:
            await reply_sent()
            work()

        self.spawn(later())

    async def finish(self, *, seconds: float = 0) -> None:
        """Wait that long for the tasks, and for any that are added meanwhile. Then cancel the rest."""
        await asyncio.sleep(0)  # lets callbacks that are already due add theirs
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self._tasks:
                    await asyncio.wait(self._tasks)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) and not isinstance(error, self._expected):
            _report(error)


def _report(error: BaseException) -> None:
    if isinstance(error, CtxboxError):
        _log.warning("%s", error)
    else:
        _log.error("background work failed", exc_info=error)
