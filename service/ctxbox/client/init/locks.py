"""Takes the lock under which an agent rewrites one of its own files, so that neither's change undoes the other's."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ctxbox.base.errors import InvalidInputError

_STALE_SECONDS = 10  # a holder renews its lock more often, so an older one is from a process that died
_WAIT_SECONDS = 15
_POLL_SECONDS = 0.05


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """The lock is a folder beside the file, as Claude Code makes it."""
    lock = path.with_name(f"{path.name}.lock")
    deadline = time.monotonic() + _WAIT_SECONDS
    while not _take(lock):
        if time.monotonic() > deadline:
            raise InvalidInputError(f"another program keeps {path} locked; close it, and run this again")
        time.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        with suppress(OSError):
            lock.rmdir()


def _take(lock: Path) -> bool:
    try:
        lock.mkdir()
    except FileExistsError:
        with suppress(OSError):
            if time.time() - lock.stat().st_mtime > _STALE_SECONDS:
                lock.rmdir()
        return False
    except OSError:
        pass  # the folder is missing or cannot be written, so nothing rewrites the file
    return True
