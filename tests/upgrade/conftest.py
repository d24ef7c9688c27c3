"""Puts back what an earlier release stored, and starts today's server and client on it.

`stored/` has two files for each release, named by its commit. They were made by running that release's own server and
client once. The dump is what `scripts/backup` holds, as plain SQL. The JSON file has each file that the client wrote,
and what the release itself then reported of the events, runs and statistics. The tokens in it open only that dump.

The client names its files by hashes of the project's path and the server's address, so both are fixed.
"""

import fcntl
import gzip
import json
import shutil
import time
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.developer import Developer
from tests.support.postgres import scratch_database, sql
from tests.support.projects import commit_all, git, write
from tests.support.server import Server, User

STORED = Path(__file__).with_name("stored")
FOLDER = Path("/tmp/ctxbox-upgrade")
PORT = 18765

_TIME_COLUMNS = """
    SELECT table_name, column_name FROM information_schema.columns
    WHERE table_schema = 'public' AND data_type = 'timestamp with time zone'
"""


@pytest.fixture(scope="module", params=["c41d78d", "27e9e5d"])
def upgraded(request, postgres_url, tmp_path_factory):
    stored = SimpleNamespace(**json.loads((STORED / f"{request.param}.json").read_bytes()))
    age = timedelta(seconds=int(time.time()) - stored.time)
    with _fixed_folder(), scratch_database(postgres_url) as (_, url):
        _load_database(url, STORED / f"{request.param}.sql.gz", age)
        laptop = _load_laptop(stored, age)
        server = Server(url, tmp_path_factory.mktemp("server"), None, env={"CTXBOX_PORT": str(PORT)}, pool_size=0)
        server.url = f"http://127.0.0.1:{PORT}"
        with server:
            user = User(server.url, "maya", stored.token, laptop.client_home)
            yield SimpleNamespace(stored=stored, laptop=laptop, user=user)
        assert "Traceback" not in server.log.read_text()


@contextmanager
def _fixed_folder():
    """Empties the folder, and keeps other test runs away from it and from the port."""
    with FOLDER.with_suffix(".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(FOLDER, ignore_errors=True)
        try:
            yield
        finally:
            shutil.rmtree(FOLDER, ignore_errors=True)


def _load_database(url, dump, age):
    """Loads the dump as if it had been taken just now, so that nothing in it has expired."""
    sql(url, gzip.decompress(dump.read_bytes()))
    sql(url, "UPDATE deployment SET id = gen_random_uuid()")
    for table, column in sql(url, _TIME_COLUMNS):
        sql(url, f'UPDATE "{table}" SET "{column}" = "{column}" + %s', [age])


def _load_laptop(stored, age):
    laptop = Developer(FOLDER)
    commit_all(write(laptop.project, stored.project_before_init))
    git(laptop.project, "remote", "add", "origin", "https://git.example.com/shop.git")
    for name, text in stored.files.items():
        (FOLDER / name).parent.mkdir(parents=True, exist_ok=True)
        (FOLDER / name).write_bytes(text.encode())
    for event in laptop.spooled():
        _make_recent(event, int(age.total_seconds()))
    return laptop


def _make_recent(event, seconds):
    """Moves the two times of a spooled event, which would otherwise expire after a week."""
    envelope = json.loads(event.read_bytes())
    envelope["time"] += seconds
    stamp = int(event.name[:20]) + seconds * 10**9
    event.with_name(f"{stamp:020}{event.name[20:]}").write_text(json.dumps(envelope))
    event.unlink()
