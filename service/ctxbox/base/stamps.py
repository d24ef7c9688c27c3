"""The text of rule files, and the stamps that tell whether a file has changed."""

import os
import time

from ctxbox.base.small_files import read_bytes

_SECOND_NS = 10**9
_TICK_NS = 50 * 10**6
UNSETTLED = 0


def read_text(path: str) -> str:
    return read_bytes(path).decode("utf-8-sig", "replace")


def stamp_of(status: os.stat_result) -> int:
    """Changes with any edit, even one that keeps the size and puts the old time back."""
    return hash((status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino, status.st_mode))


def settled_stamp(status: os.stat_result) -> int:
    """`UNSETTLED` for a change so recent that another could follow within the same tick of the filesystem's clock."""
    changed = status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns
    tick = 2 * _SECOND_NS + _TICK_NS if changed % 10**7 == 0 else _TICK_NS
    return stamp_of(status) if abs(time.time_ns() - changed) > tick else UNSETTLED
