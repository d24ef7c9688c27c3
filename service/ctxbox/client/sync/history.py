"""Decides when a repository's history travels, and sends a large one in the background."""

import contextlib
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from ctxbox.base.errors import CtxboxError
from ctxbox.client.http.connection import Cancellation
from ctxbox.client.sync.parts import LARGE_FILE_BYTES, parts_of
from ctxbox.client.sync.selection import key_of
from ctxbox.client.sync.transfer import Transfer
from ctxbox.git.export import Export, Policy
from ctxbox.git.gaps import GitGap
from ctxbox.git.program import GitError
from ctxbox.git.repository import Repository
from ctxbox.workspace.mirror.wire import CHUNK_BYTES

LARGE_HISTORY_BYTES = 16 * 2**20  # a first call that does not run git does not wait for more


class History:
    """The repositories that one walk has met, and what it takes of each."""

    def __init__(self, cache_prefix: str, mirror_key: str, *, may_defer: bool) -> None:
        self._cache_prefix = cache_prefix
        self._mirror_key = mirror_key
        self._may_defer = may_defer
        self._complete: list[str] = []
        self.deferred: list[tuple[Repository, Policy]] = []
        self.gaps: list[GitGap] = []

    def export(self, repository: Repository, policy: Policy) -> tuple[str, bool]:
        """The folder to mirror as the repository's `.git`, and whether its objects are still to come."""
        if repository.borrows_objects():
            self.gaps.append(GitGap.BORROWED_OBJECTS)
            return self._without_objects(repository), False
        was_sent = os.path.exists(self._sent_marker(repository))
        if self._may_defer and not was_sent and _size_of(repository) > LARGE_HISTORY_BYTES:
            self.deferred.append((repository, policy))
            return self._without_objects(repository), True
        export = self._export(repository, "whole")
        for _ in range(2):  # a `git gc` can move an object while it is being read
            with contextlib.suppress(GitError):
                export.update(policy)
                if not was_sent:
                    self._complete.append(self._sent_marker(repository))
                return export.folder, False
        self.gaps.append(GitGap.UNREADABLE)
        return self._without_objects(repository), False

    def note_sent(self) -> None:
        """From now on, these histories are part of every sync."""
        for marker in self._complete:
            Path(marker).touch()

    def deferred_bytes(self) -> int:
        return sum(_size_of(repository) for repository, _ in self.deferred)

    def send_deferred(self, transfer: Transfer, cancellation: Cancellation) -> None:
        """Gives the server the parts that the next sync would, which then has little to send."""
        for repository, policy in self.deferred:
            export = self._export(repository, "whole")
            export.update(policy)
            large = [file for file in export.pack_files() if file.stat().st_size >= LARGE_FILE_BYTES]
            transfer.store(part for file in large for part in parts_of(_chunks(file)) if not cancellation.is_set)
            if not cancellation.is_set:
                Path(self._sent_marker(repository)).touch()

    def _without_objects(self, repository: Repository) -> str:
        export = self._export(repository, "bare")
        export.update_without_objects()
        return export.folder

    def _export(self, repository: Repository, kind: str) -> Export:
        name = key_of(self._mirror_key, repository.git, repository.common_place).hex()
        return Export(repository, self._cache(repository), f"{name}-{kind}")

    def _cache(self, repository: Repository) -> str:
        cache = f"{self._cache_prefix}.{key_of(os.path.realpath(repository.common)).hex()}.git"
        os.makedirs(cache, mode=0o700, exist_ok=True)
        return cache

    def _sent_marker(self, repository: Repository) -> str:
        return f"{self._cache(repository)}/sent"


class BackgroundTransfer:
    """Sends deferred history while calls go on. What goes wrong is left for the call that needs git to report."""

    def __init__(self) -> None:
        self._thread: threading.Thread | None = None
        self._cancellation = Cancellation()

    def start(self, history: History, transfer_for: Callable[[Cancellation], Transfer]) -> None:
        if self._thread and self._thread.is_alive():
            return
        cancellation = self._cancellation = Cancellation()

        def send() -> None:
            with contextlib.suppress(CtxboxError, GitError, OSError, sqlite3.Error):
                history.send_deferred(transfer_for(cancellation), cancellation)

        self._thread = threading.Thread(target=send, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """The parts that have arrived stay on the server."""
        self._cancellation.set()
        if self._thread:
            self._thread.join()


def _size_of(repository: Repository) -> int:
    """About how much its history takes, by its packs."""
    size = 0
    for pack in Path(repository.common, "objects/pack").glob("*.pack"):
        with contextlib.suppress(FileNotFoundError):
            size += pack.stat().st_size
    return size


def _chunks(file: Path) -> Iterator[bytes]:
    with file.open("rb") as content:
        while chunk := content.read(CHUNK_BYTES):
            yield chunk
