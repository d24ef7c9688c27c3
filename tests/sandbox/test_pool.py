"""What the pool keeps when room is short. Starts are only counted here; test_lifecycle.py makes real ones."""

import asyncio
from dataclasses import replace
from types import SimpleNamespace

import pytest

from ctxbox.config.server import Settings
from ctxbox.sandbox.pool import MAX_PREWARMS_PER_USER, Pool, PoolKey
from ctxbox.sandbox.preloading import libraries_of
from ctxbox.scheduling.start_queue import StartQueue

pytestmark = pytest.mark.anyio


class Ledger:
    def __init__(self, **settings):
        self.alive, self.preloaded = [], []
        self.queue = StartQueue(slots=3)
        self.pool = Pool(self, self.queue, Settings(**settings))

    async def start(self, blueprint):
        self.alive.append(blueprint)
        return SimpleNamespace(blueprint=blueprint, is_alive=True, preload=self.preloaded.append)

    def retire(self, container):
        self.alive.remove(container.blueprint)

    async def settled(self):
        for _ in range(100):
            await asyncio.sleep(0)
        return sorted(self.alive)


def key(language, user=1, workspace="/shop"):
    return PoolKey(user, language, workspace, None)


async def test_a_prewarm_takes_only_free_room_and_the_least_likely_gives_way_first():
    ledger = Ledger(pool_size=3)
    ledger.pool.refill(key("perl", user=2), "perl", 1)
    for rank, language in enumerate(("python", "shell", "ruby")):
        ledger.pool.prewarm(key(language), language, rank)
    assert await ledger.settled() == ["perl", "python", "shell"]
    ledger.pool.refill(key("go", user=3), "go", 1)
    assert await ledger.settled() == ["go", "perl", "python"]


async def test_a_prewarm_replaces_an_outdated_prewarm_but_no_other_spare():
    ledger = Ledger()
    ledger.pool.refill(key("shell"), "as last called", 1)
    for blueprint in ("as last called", "wrong", "right", "right"):
        ledger.pool.prewarm(key("shell"), blueprint, 0)
    assert await ledger.settled() == ["as last called", "right"]
    ledger.pool.drop_prewarms(1, "/shop")
    assert await ledger.settled() == ["as last called"]


async def test_a_spare_that_is_about_to_expire_is_not_counted_on(monkeypatch):
    ledger = Ledger(pool_idle_seconds=100)
    ledger.pool.refill(key("shell"), "shell", 1)
    loop = asyncio.get_running_loop()
    clock = loop.time
    for seconds, expected in ((70, 1), (90, 2)):
        with monkeypatch.context() as patch:
            patch.setattr(loop, "time", lambda seconds=seconds: clock() + seconds)
            ledger.pool.prewarm(key("shell"), "shell", 0)
        assert len(await ledger.settled()) == expected


async def test_one_users_prewarms_are_bounded_and_their_newest_workspace_is_served():
    ledger = Ledger()
    ledger.pool.prewarm(key("shell", user=2), "another user's", 9)
    for number in range(MAX_PREWARMS_PER_USER + 5):
        ledger.pool.prewarm(key("shell", workspace=f"/{number}"), f"/{number}", 0)
    alive = await ledger.settled()
    assert len(alive) == MAX_PREWARMS_PER_USER + 1
    assert {"another user's", f"/{number}"} <= set(alive)


async def test_a_prewarm_waits_for_an_idle_backend_unless_a_job_takes_it():
    ledger = Ledger()
    async with ledger.queue.turn(2):
        ledger.pool.prewarm(key("python"), "python", 0)
        ledger.pool.prewarm(key("shell"), "shell", 1)
        assert await ledger.settled() == []
        ledger.pool.take(key("shell"), "shell")
        assert await ledger.settled() == ["shell"]
    assert await ledger.settled() == ["python", "shell"]


async def test_libraries_are_imported_ahead_from_their_second_use_and_only_for_scripts_that_want_them():
    ledger = Ledger(pool_size=8)
    pandas = replace(key("python"), libraries=("pandas",))
    ledger.pool.refill(pandas, "python", 1)
    assert await ledger.settled() == ["python"] and ledger.preloaded == []
    assert ledger.pool.take(pandas, "python")

    ledger.pool.refill(pandas, "python", 2)
    await ledger.settled()
    assert ledger.pool.ready() == {"python": 2} and ledger.preloaded == [("pandas",)]  # a second would weigh too much
    assert ledger.pool.take(key("python"), "python") and not ledger.pool.take(key("python"), "python")
    assert ledger.pool.take(pandas, "python")


@pytest.mark.parametrize(
    ("script", "libraries"),
    [
        ("import json, pandas as pd\r\nfrom duckdb import sql", ("duckdb", "pandas")),
        ("import os; import numpy.linalg", ("numpy",)),
        ("print('import pandas')\nimport pandas_profile", ()),
    ],
)
def test_the_libraries_of_a_script(script, libraries):
    assert libraries_of("python", script.encode()) == libraries
    assert libraries_of("shell", script.encode()) == ()
