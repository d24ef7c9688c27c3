"""The parts of a large upload that have arrived, which are kept so that a transfer that is cut can go on."""

import asyncio
import contextlib
import hashlib
import os
import shutil
import time
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from ctxbox.workspace.mirror.manifest import BLOCK_BYTES
from ctxbox.workspace.mirror.staging import GoneError, OverQuotaError

_KEPT_SECONDS = 86400


class Parts:
    """One user's, each named by its SHA-256. Together they may take as much as that user's mirrors."""

    def __init__(self, folder: str, quota_bytes: int) -> None:
        self._folder = Path(folder)
        self._quota_bytes = quota_bytes

    def names(self) -> list[str]:
        return [part.name for part in self._folder.glob("*") if not part.suffix]

    def add(self, content: bytes) -> None:
        """The oldest parts make room. An upload that needed one of them is then sent whole."""
        if len(content) > self._quota_bytes:
            raise OverQuotaError
        self._folder.mkdir(parents=True, exist_ok=True)
        self.prune(room_bytes=len(content))
        draft = self._folder / f"{os.urandom(8).hex()}.draft"
        draft.write_bytes(content)
        draft.replace(self._folder / hashlib.sha256(content).hexdigest())

    async def joined(self, names: Sequence[str]) -> AsyncIterator[bytes]:
        """The upload that these parts make up."""
        if not set(names) <= set(self.names()):
            raise GoneError
        for name in names:
            try:
                content = await asyncio.to_thread((self._folder / name).read_bytes)
            except FileNotFoundError:
                raise GoneError from None
            if hashlib.sha256(content).hexdigest() != name:  # a power cut has damaged it
                self.discard([name])
                raise GoneError
            yield content

    def discard(self, names: Sequence[str]) -> None:
        for name in set(self.names()).intersection(names):
            (self._folder / name).unlink(missing_ok=True)

    def prune(self, room_bytes: int = 0) -> None:
        """Removes the parts that are old, or that leave less than that much of the quota."""
        statuses = {}
        for part in self._folder.glob("*"):
            with contextlib.suppress(FileNotFoundError):
                statuses[part] = part.stat()
        taken = room_bytes
        for part, status in sorted(statuses.items(), key=lambda pair: -pair[1].st_mtime):
            taken += status.st_size + BLOCK_BYTES
            if taken > self._quota_bytes or time.time() - status.st_mtime > _KEPT_SECONDS:
                part.unlink(missing_ok=True)

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
