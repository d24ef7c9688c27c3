"""All users' mirrors: where each lies, who may change it now, how much they may take, and when they go."""

import asyncio
import contextlib
import fcntl
import os
import re
import tempfile
from collections import Counter
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator
from functools import partial
from typing import IO

from ctxbox.base.background import uninterrupted
from ctxbox.base.errors import BusyError, InvalidInputError, UnavailableError
from ctxbox.base.full_disk import naming_full_disk
from ctxbox.scheduling.fair_share import FairShare
from ctxbox.workspace.mirror.folder import Head, MirrorFolder, WrongBaseError
from ctxbox.workspace.mirror.parts import Parts
from ctxbox.workspace.mirror.staging import OverQuotaError
from ctxbox.workspace.mirror.wire import MAX_PART_BYTES

MAX_TRANSFERS_PER_USER = 8
_IN_USE_SECONDS = 900  # longer than any run
_POLL_SECONDS = 0.01
_SPOOL_BYTES = 2**20
_SMALL_UPLOAD_BYTES = 64 * 1024  # a few edits, which need not wait for others' first syncs
_ID = re.compile(r"[0-9a-f]{32}")


class Mirrors:
    """Replicas may share `folder`: a file lock for each user orders their changes."""

    def __init__(self, folder: str, *, quota_mib: int, idle_seconds: float, unpacking: FairShare) -> None:
        self._folder = folder
        self._idle_seconds = idle_seconds
        self._unpacking = unpacking
        self.quota_bytes = quota_mib * 2**20
        self._transfers: Counter[int] = Counter()
        os.makedirs(folder, mode=0o700, exist_ok=True)

    async def find(self, user_id: int, mirror_id: str, version: str) -> MirrorFolder | None:
        """The mirror, if its files are whole and at least as new as that version."""
        mirror = self._mirror(user_id, mirror_id)
        head = mirror.head()
        if head is None and mirror.exists():
            async with self._locked(user_id):  # it is changing, or was when a server died
                head = mirror.head()
        if head and mirror.needs_check(head):
            await self._alone(user_id, mirror.remove_if_damaged)
            head = mirror.head()
        if head is None or version not in head.versions:
            return None
        mirror.touch()
        return mirror

    async def update(
        self,
        user_id: int,
        mirror_id: str,
        upload: AsyncIterable[bytes],
        *,
        base: str,
        version: str,
        project: str,
        twin_id: str = "",
        is_prewarm: bool = False,
    ) -> None:
        """Raises `WrongBaseError` unless the mirror is at `base`, which is empty for a new one.

        An upload that no call has asked for yet takes neither another mirror's room nor another user's turn.
        """
        mirror = self._mirror(user_id, mirror_id)
        twin = self._mirror(user_id, twin_id) if twin_id else None
        _check_id(version)
        if base != (mirror.head() or Head()).versions[-1]:
            raise WrongBaseError

        def fit(cost_bytes: int) -> None:
            self._make_room(user_id, mirror, cost_bytes, may_drop=not is_prewarm)

        with self._transfer(user_id), self._spool() as spool:
            async for chunk in upload:
                if spool.tell() + len(chunk) > self.quota_bytes:
                    raise OverQuotaError
                spool.write(chunk)
            is_large = spool.tell() > _SMALL_UPLOAD_BYTES or twin is not None
            if is_prewarm and is_large and self._unpacking.held:
                raise BusyError("other mirrors are being synced, so this one is left for its first call")
            spool.seek(0)
            unpack = partial(
                mirror.update,
                spool,
                base=base,
                version=version,
                project=project,
                quota_bytes=self.quota_bytes,
                fit=fit,
                twin=twin,
            )
            async with self._unpacking.take(user_id) if is_large else contextlib.nullcontext():
                await self._alone(user_id, unpack)

    def parts(self, user_id: int) -> Parts:
        return Parts(f"{self._folder}/{user_id}/parts", self.quota_bytes)

    async def add_part(self, user_id: int, upload: AsyncIterable[bytes]) -> None:
        with self._transfer(user_id):
            content = bytearray()
            async for chunk in upload:
                content += chunk
                if len(content) > MAX_PART_BYTES:
                    raise InvalidInputError(f"a part of an upload has at most {MAX_PART_BYTES:,} bytes")
            await asyncio.to_thread(self.parts(user_id).add, bytes(content))

    def version(self, user_id: int, mirror_id: str) -> str:
        return (self._mirror(user_id, mirror_id).head() or Head()).versions[-1]

    async def manifest(self, user_id: int, mirror_id: str) -> AsyncIterator[bytes]:
        mirror = self._mirror(user_id, mirror_id)
        with self._transfer(user_id), self._spool() as spool:
            await self._alone(user_id, lambda: mirror.export(spool))
            spool.seek(0)
            while chunk := spool.read(_SPOOL_BYTES):
                yield chunk

    async def purge(self, user_id: int, project: str | None) -> int:
        """Those of one project, or all. One that has lost its head could be of any project, so it goes too."""
        await asyncio.to_thread(self.parts(user_id).clear)
        return await self._remove(
            user_id, lambda mirror: project is None or (head := mirror.head()) is None or head.project == project
        )

    async def remove_unused(self, user_id: int) -> None:
        """All of the user's but those that a script may be reading."""
        await asyncio.to_thread(self.parts(user_id).clear)
        await self._remove(user_id, lambda mirror: mirror.idle_seconds() > _IN_USE_SECONDS)

    def owners(self) -> set[int]:
        return {int(name) for name in os.listdir(self._folder) if name.isdecimal()}

    async def expire(self) -> None:
        for user_id in self.owners():
            await asyncio.to_thread(self.parts(user_id).prune)
            await self._remove(
                user_id, lambda mirror: mirror.head() is None or mirror.idle_seconds() > self._idle_seconds
            )

    async def _remove(self, user_id: int, is_doomed: Callable[[MirrorFolder], bool]) -> int:
        doomed: list[MirrorFolder] = []

        def remove() -> None:
            doomed.extend(filter(is_doomed, self._all(user_id)))
            for mirror in doomed:
                mirror.remove()

        await self._alone(user_id, remove)
        return len(doomed)

    def _make_room(self, user_id: int, growing: MirrorFolder, cost_bytes: int, *, may_drop: bool) -> None:
        """By dropping the user's other mirrors, longest idle first, but only if that is enough."""
        others = [mirror for mirror in self._all(user_id) if mirror.path != growing.path]
        costs = {mirror: (mirror.head() or Head()).cost_bytes for mirror in others}
        excess = cost_bytes + sum(costs.values()) - self.quota_bytes
        idle = [mirror for mirror in others if may_drop and mirror.idle_seconds() > _IN_USE_SECONDS]
        if excess > sum(costs[mirror] for mirror in idle):
            raise OverQuotaError
        for mirror in sorted(idle, key=MirrorFolder.idle_seconds, reverse=True):
            if excess > 0:
                mirror.remove()
                excess -= costs[mirror]

    def _mirror(self, user_id: int, mirror_id: str) -> MirrorFolder:
        _check_id(mirror_id)
        return MirrorFolder(f"{self._folder}/{user_id}/{mirror_id}")

    def _all(self, user_id: int) -> list[MirrorFolder]:
        names = os.listdir(f"{self._folder}/{user_id}")
        return [self._mirror(user_id, name) for name in names if _ID.fullmatch(name)]

    def _spool(self) -> IO[bytes]:
        return tempfile.SpooledTemporaryFile(_SPOOL_BYTES, dir=self._folder)

    @contextlib.contextmanager
    def _transfer(self, user_id: int) -> Iterator[None]:
        if self._transfers[user_id] >= MAX_TRANSFERS_PER_USER:
            raise BusyError(f"{MAX_TRANSFERS_PER_USER} of your mirrors are being synced already; try again")
        self._transfers[user_id] += 1
        try:
            yield
        except OSError as error:
            raise UnavailableError(f"the server cannot store the mirror: {error.strerror}") from error
        finally:
            self._transfers[user_id] -= 1

    async def _alone(self, user_id: int, work: Callable[[], None]) -> None:
        async with self._locked(user_id):
            await uninterrupted(asyncio.to_thread(work))  # it must not outlive the lock

    @contextlib.asynccontextmanager
    async def _locked(self, user_id: int) -> AsyncIterator[None]:
        with naming_full_disk():
            os.makedirs(f"{self._folder}/{user_id}", exist_ok=True)
            descriptor = os.open(f"{self._folder}/{user_id}/lock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            while not _try_lock(descriptor):  # noqa: ASYNC110 - the holder may be another process
                await asyncio.sleep(_POLL_SECONDS)
            yield
        finally:
            os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _check_id(text: str) -> None:
    if not _ID.fullmatch(text):
        raise InvalidInputError("a mirror's id and its versions are 32 lower-case hexadecimal digits")
