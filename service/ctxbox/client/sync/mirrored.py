"""Runs one folder's syncs, one at a time, and lets a call stop waiting for a sync that then goes on."""

import math
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from dataclasses import replace

from ctxbox.base.errors import InvalidInputError
from ctxbox.client.http.connection import Server
from ctxbox.client.sync.includes import include_patterns, named_places
from ctxbox.client.sync.mirror import Mirror, Synced, SyncRequest
from ctxbox.client.sync.progress import StillSyncingError
from ctxbox.client.sync.spelt_files import small_enough, spelt_files
from ctxbox.client.sync.surroundings import Surroundings
from ctxbox.protocol.workspace import Demand

_NOTHING_SENT = "Nothing is sent yet: the files are being listed, or another agent here is syncing them"


class Mirrored:
    """Safe for threads. Calls that wait for a sync share the next one."""

    def __init__(self, server: Server, folder: str, terms: Demand, *, stays: bool) -> None:
        self._mirror = Mirror(server, folder, stays=stays)
        self._stays = stays
        self.terms = terms
        self._lock = threading.Lock()
        self._last: tuple[int, SyncRequest, Synced] | None = None
        self._progress = _NOTHING_SENT

    def request(self, around: Surroundings, include: Sequence[str], paths: Sequence[str]) -> SyncRequest:
        return SyncRequest(
            around=around,
            quota_bytes=self.terms.quota_bytes,
            secrets=self.terms.secrets,
            include=include_patterns(include, around.folder, around.top),
            paths=named_places(paths, around.folder, around.top),
        )

    def sync_for(self, script: str, request: SyncRequest, deadline: float) -> Synced:
        """Syncs, and then brings the ignored files that the script spells out, if there are any.

        Raises `StillSyncingError` at the deadline, which is on the monotonic clock.
        """
        synced = self._sync(request, deadline)
        around = request.around
        lacking = {path: size for path, size in spelt_files(script, around.folder).items() if synced.lacks(path)}
        places = named_places(small_enough(lacking), around.folder, around.top)
        if not places:
            return synced
        try:
            return self._sync(replace(request, paths=[*request.paths, *places], is_behind=False), deadline)
        except InvalidInputError:  # over the quota: the script is told what it lacks
            return self._sync(request, deadline)

    def _sync(self, request: SyncRequest, deadline: float) -> Synced:
        asked = time.monotonic_ns()
        if not self._lock.acquire(timeout=_seconds_until(deadline)):
            raise self._still_syncing()
        if self._last and not request.is_behind:
            started, served, synced = self._last
            if started > asked and served == request:
                self._lock.release()
                return synced
        outcome: Future[Synced] = Future()
        is_awaited = True

        def report(words: str) -> None:
            self._progress = words
            if is_awaited:
                request.report(words)

        arguments = (replace(request, report=report), outcome)
        if deadline == math.inf:
            self._sync_and_unlock(*arguments)
        else:
            threading.Thread(target=self._sync_and_unlock, args=arguments, daemon=True).start()
        if not wait([outcome], _seconds_until(deadline)).done:
            is_awaited = False
            raise self._still_syncing()
        return outcome.result()

    def _sync_and_unlock(self, request: SyncRequest, outcome: Future[Synced]) -> None:
        started = time.monotonic_ns()
        self._progress = _NOTHING_SENT
        try:
            synced = self._mirror.sync(request)
            self._last = (started, request, synced)
            outcome.set_result(synced)
        except Exception as error:
            outcome.set_exception(error)
        finally:
            self._lock.release()

    def _still_syncing(self) -> StillSyncingError:
        if self._stays:
            advice = "The sync goes on; call again, with a longer `timeout` to wait for it"
        else:
            advice = "Run it again with a longer --timeout, or none; the upload resumes where it stopped"
        return StillSyncingError(
            f"Nothing was run, because the workspace's sync outlasted the timeout. {self._progress}. {advice}."
        )


def _seconds_until(deadline: float) -> float:
    return min(max(deadline - time.monotonic(), 0), threading.TIMEOUT_MAX)
