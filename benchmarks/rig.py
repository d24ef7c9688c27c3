"""A real server, database and project for the benchmarks that need them."""

import asyncio
import tempfile
import time
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import psutil

from tests.support.postgres import any_postgres, scratch_database
from tests.support.server import Server


@contextmanager
def running_server(**settings):
    """Projects go under `server.root`."""
    with tempfile.TemporaryDirectory() as folder, any_postgres() as postgres, scratch_database(postgres) as (_, url):
        root = Path(folder, "projects")
        root.mkdir()
        Path(folder).chmod(0o755)
        with Server(url, Path(folder, "server"), root, **settings) as server:
            yield server


async def settle(patience=3):
    """Waits until the pool has refilled and the machine is idle, but for no more than so many seconds."""
    await asyncio.sleep(0.15)  # the server may put off replacing a container for 0.1 s, and look idle meanwhile
    give_up = time.monotonic() + patience
    while await asyncio.to_thread(psutil.cpu_percent, 0.1) >= 15 and time.monotonic() < give_up:
        pass


async def seconds_of(action):
    started = time.perf_counter()
    await action()
    return time.perf_counter() - started


def print_table(header, rows):
    for row in chain((header, ["---"] * len(header)), rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print(flush=True)
