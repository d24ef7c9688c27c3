"""A real server, database and project for the benchmarks that need them."""

import tempfile
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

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


def print_table(header, rows):
    for row in chain((header, ["---"] * len(header)), rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print(flush=True)
