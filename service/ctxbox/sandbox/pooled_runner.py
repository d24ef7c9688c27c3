"""Runs each job in a sandbox of its own, on any backend: a waiting one if there is one, and within the deadline."""

import asyncio
import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import Generic

from cachetools import LRUCache

from ctxbox.base.background import Background, reply_sent
from ctxbox.base.errors import CtxboxError, UnavailableError
from ctxbox.base.full_disk import naming_full_disk
from ctxbox.config.server import Settings
from ctxbox.sandbox.backend import Backend, Blueprint, FullError, MountFailedError, Setup
from ctxbox.sandbox.container import Container, LostError
from ctxbox.sandbox.pool import Pool, PoolKey, Start, pool_key_of
from ctxbox.sandbox.runner import Job, Outcome, PoolHealth, Result
from ctxbox.scheduling.start_queue import StartQueue
from ctxbox.workspace.ref import WorkspaceRef

_log = logging.getLogger(__name__)

_SPARE_ANSWER_SECONDS = 3
_BURST_SECONDS = 0.1
_COLD_START_SECONDS = 1
_CLEARING_SECONDS = 30  # a node goes on counting a removed sandbox until it has stopped
_SURVEYS_BYTES = 64 * 2**20
_MOUNT_ATTEMPTS = 10
_ENDED_BY_ITSELF = (Outcome.SUCCEEDED, Outcome.EXITED, Outcome.SIGNALLED, Outcome.OUT_OF_MEMORY)


class _Supply(Enum):
    """What the pool had for a job."""

    READY = auto()
    STARTING = auto()
    NONE = auto()


class PooledRunner(Generic[Blueprint]):
    def __init__(self, backend: Backend[Blueprint], starts: StartQueue, settings: Settings) -> None:
        self._backend = backend
        self._spare_limit = settings.pool_size
        self._pool = Pool(backend, starts, settings)
        self._background = Background()
        self._gave_way_at = -math.inf
        # So that git in a host folder reads its history once, and not in every sandbox. By user and workspace.
        self._surveys: LRUCache[tuple[int, str], bytes] = LRUCache(_SURVEYS_BYTES, getsizeof=len)

    async def run(self, job: Job) -> Result:
        """A path can vanish between the workspace's check and its mount. Nothing has run by then."""
        for _ in range(_MOUNT_ATTEMPTS):
            try:
                return await self._set_up_and_run(job)
            except MountFailedError as error:
                detail = str(error)
        _log.warning("%s", detail)
        return Result(Outcome.FAULT, detail=detail)

    async def warm(self, user_id: int, workspace: WorkspaceRef | None, languages: Sequence[str]) -> None:
        has_failed = False
        for rank, language in enumerate(languages):
            job = Job(
                user_id=user_id,
                language=language,
                script=b"",
                workspace=workspace,
                start_by=math.inf,
                deadline=math.inf,
                max_output_bytes=0,
                is_prewarm=True,
            )
            try:
                with naming_full_disk():
                    setup = await self._backend.set_up(job)
            except CtxboxError:
                if has_failed:  # then the cause is the workspace, and not a language that the backend lacks
                    raise
                has_failed = True
            else:
                self._pool.prewarm(pool_key_of(job), setup.blueprint, rank)

    def drop_prewarms(self, user_id: int, workspace: str | None) -> None:
        self._pool.drop_prewarms(user_id, workspace)

    async def ready(self) -> Mapping[str, bool]:
        try:
            await self._backend.ping()
        except UnavailableError:
            return {self._backend.name: False}
        return {self._backend.name: True}

    def health(self) -> PoolHealth:
        return PoolHealth(
            spares_ready=self._pool.ready(),
            spares_starting=self._pool.starting(),
            spare_limit=self._spare_limit,
        )

    async def close(self, *, seconds: float = 10) -> None:
        await self._background.finish()
        await self._pool.close(seconds)
        await self._backend.close(seconds)

    async def _set_up_and_run(self, job: Job) -> Result:
        try:
            async with asyncio.timeout_at(job.start_by):
                with naming_full_disk():
                    setup = await self._backend.set_up(job)
        except UnavailableError as error:
            return Result(Outcome.FAULT, detail=str(error))
        except TimeoutError:
            return Result(Outcome.BUSY, detail="the workspace was still being checked, or the network proxy starting")
        result = await self._run(job, setup)
        result = replace(result, visibility=setup.visibility)
        return replace(result, notice=setup.notice, warning=setup.warning, input_bytes=setup.input_bytes)

    async def _run(self, job: Job, setup: Setup[Blueprint]) -> Result:
        key = pool_key_of(job)
        place = (job.user_id, job.workspace.name if job.workspace else "")
        if surveys := self._surveys.get(place):
            setup = replace(setup, files={**setup.files, "git-surveys": surveys})
        is_hurried = job.start_by - asyncio.get_running_loop().time() < _COLD_START_SECONDS
        try:
            async with asyncio.timeout_at(job.start_by):
                container, supply = await self._find_container(key, job.script, setup)
        except MountFailedError:
            raise
        except UnavailableError as error:
            return Result(Outcome.FAULT, detail=str(error))
        except TimeoutError:
            if is_hurried:  # or the same call would fail again and again
                self._pool.refill(key, setup.blueprint, 1)
            if is_hurried or self._backend.is_responsive:
                return Result(Outcome.BUSY, detail="no container was ready in time")
            detail = f"{self._backend.name.capitalize()} gave no container in time; the script did not start"
            return Result(Outcome.FAULT, detail=detail)

        has_ended = False
        deadline = min(job.deadline, asyncio.get_running_loop().time() + job.longest_seconds)
        try:
            result = await container.run(deadline=deadline, max_output_bytes=job.max_output_bytes)
            has_ended = result.outcome in _ENDED_BY_ITSELF
            if container.surveys:
                self._surveys[place] = container.surveys
            return replace(result, warm=supply is _Supply.READY)
        finally:
            if not has_ended:
                self._backend.retire(container)
            # One for one, so paced calls hold a single spare. Calls that outrun their spares get another.
            count = 2 if supply is _Supply.STARTING else 1
            self._background.spawn(self._replace(container if has_ended else None, key, setup.blueprint, count))

    async def _replace(self, ended: Container | None, key: PoolKey, blueprint: Blueprint, count: int) -> None:
        """Removing and starting containers would compete for the CPU with the reply, and with the rest of a burst."""
        try:
            await (asyncio.sleep(_BURST_SECONDS) if self._pool.has_ready(key) else reply_sent())
        finally:
            if ended:
                self._backend.retire(ended, has_ended=True)
        self._pool.refill(key, blueprint, count)

    async def _find_container(self, key: PoolKey, script: bytes, setup: Setup[Blueprint]) -> tuple[Container, _Supply]:
        """A container that has accepted the job."""
        spare = self._pool.take(key, setup.blueprint)
        if spare:
            supply = _Supply.READY if spare.done() else _Supply.STARTING
            try:
                return await self._offer(spare, script, setup, _SPARE_ANSWER_SECONDS), supply
            except (LostError, FullError, TimeoutError):
                pass  # it died while it waited, or never started
        while True:
            fresh = self._pool.start(key, setup.blueprint)
            try:
                return await self._offer(fresh, script, setup, None), _Supply.NONE
            except FullError:
                now = asyncio.get_running_loop().time()
                if self._pool.give_way(key.user_id):
                    self._gave_way_at = now
                elif now > self._gave_way_at + _CLEARING_SECONDS:
                    raise

    async def _offer(
        self, start: Start, script: bytes, setup: Setup[Blueprint], answer_seconds: float | None
    ) -> Container:
        try:
            container = start.result() if start.done() else await asyncio.shield(start)
            container.watch(setup.watched)
            await container.offer(
                script, setup.visibility.hidden, setup.input, setup.files, answer_seconds=answer_seconds
            )
        except BaseException:
            self._pool.abandon(start)
            raise
        return container
