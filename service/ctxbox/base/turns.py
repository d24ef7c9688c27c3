"""Lets this machine's processes take turns at a SQLite database, without waiting for one that is suspended."""

import contextlib
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from ctxbox.base.errors import UnavailableError

_POLL_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 1800
_COMMIT_WAIT_MS = 60_000  # for readers


class HolderSuspendedError(UnavailableError):
    """The turn will not come until someone resumes the process that has it, as after Ctrl-Z."""


@contextlib.contextmanager
def turn_at(path: str, *, is_durable: bool = True) -> Iterator[sqlite3.Connection]:
    """Opens the database in a transaction that keeps other writers out. It is committed only if the block ends well.

    Unless it `is_durable`, the commit does not wait for the disk.
    """
    sign = Path(f"{path}.{os.getpid()}-{threading.get_ident()}.turn")
    sign.touch()
    try:
        with contextlib.closing(sqlite3.connect(path, _POLL_SECONDS, isolation_level=None)) as database:
            _begin(database, Path(path), is_durable)
            yield database
            database.execute("COMMIT")
    finally:
        sign.unlink(missing_ok=True)


def _begin(database: sqlite3.Connection, path: Path, is_durable: bool) -> None:
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    while True:
        try:
            if not is_durable:
                database.execute("PRAGMA synchronous = OFF")
            database.execute("BEGIN IMMEDIATE")
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        if pid := _suspended_user(path):
            raise HolderSuspendedError(f"process {pid} was suspended in mid-sync; resume it or end it")
    database.execute(f"PRAGMA busy_timeout = {_COMMIT_WAIT_MS}")


def _suspended_user(path: Path) -> int | None:
    """The id of a suspended process that has a turn at the database, or has asked for one."""
    import psutil

    for sign in path.parent.glob(f"{path.name}.*.turn"):
        pid = int(sign.stem.rpartition(".")[2].partition("-")[0])
        try:
            if psutil.Process(pid).status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP):
                return pid
        except psutil.Error:  # it was killed
            sign.unlink(missing_ok=True)
    return None
