"""Ends a process in which a sync may still be running."""

import os
from typing import NoReturn


def exit_at_once(code: int) -> NoReturn:
    """Exits without Python's shutdown, which aborts if a daemon thread is inside the RE2 library. Nothing is flushed.

    A sync can be cut at any point: its state is one transaction, and the server keeps the parts that have arrived.
    """
    os._exit(code)
