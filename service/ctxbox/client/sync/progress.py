"""Tells the user how far an upload has come."""

import time
from collections.abc import Callable

from ctxbox.base.errors import BusyError

_REPORT_SECONDS = 1


class StillSyncingError(BusyError):
    """A call has stopped waiting for a sync, which has not failed."""


class Progress:
    """Speaks of a first sync at once, and of another only if it lasts."""

    def __init__(self, total_bytes: int, report: Callable[[str], None], *, is_first: bool) -> None:
        self._total_bytes = total_bytes
        self._report = report
        self._due = time.monotonic() + (0 if is_first else _REPORT_SECONDS)
        self._has_spoken = False

    def advance(self, done_bytes: int) -> None:
        if time.monotonic() >= self._due:
            self._say(min(done_bytes, self._total_bytes))

    def finish(self) -> None:
        if self._has_spoken:
            self._say(self._total_bytes)

    def _say(self, done_bytes: int) -> None:
        self._due = time.monotonic() + _REPORT_SECONDS
        self._has_spoken = True
        unit, name = (2**20, "MiB") if self._total_bytes >= 2**20 else (2**10, "KiB")
        self._report(f"Mirroring the workspace: {done_bytes / unit:,.1f} of {self._total_bytes / unit:,.1f} {name}")
