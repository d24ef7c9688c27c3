"""Those who queue for a connection are told that Postgres is away only if it is."""

import asyncio
import math

import pytest

from ctxbox.base.errors import UnavailableError
from ctxbox.scheduling.fair_share import FairShare, Lanes
from ctxbox.scheduling.requester import acting_for
from ctxbox.store import database as module
from ctxbox.store.database import open_database
from ctxbox.store.savings import SavingsEntry, SavingsStore
from ctxbox.store.tokens import Tokens

pytestmark = pytest.mark.anyio


@pytest.fixture
def share():
    return FairShare(2, per_user=1)


@pytest.fixture
async def database(database_url, share):
    async with open_database(database_url, Lanes(share, share)) as database:
        yield database


async def test_a_wait_behind_ones_own_queries_is_not_blamed_on_postgres(database, share, monkeypatch):
    await database.fetch(b"SELECT 1")
    monkeypatch.setattr(module, "_CONNECTION_WAIT_SECONDS", math.inf)  # so that answer counts as recent
    async with share.take(1):
        with acting_for(1), pytest.raises(UnavailableError, match="the server is busy"):
            await database.transact(lambda connection: connection.execute("SELECT 1"), limit_seconds=0.01)


async def test_a_statement_that_postgres_refuses_does_not_fail_those_behind_it(database):
    refused = database.fetch(b"DO $$ BEGIN RAISE program_limit_exceeded; END $$")
    first, second = await asyncio.gather(refused, database.fetch(b"SELECT 1 AS one"), return_exceptions=True)
    assert isinstance(first, UnavailableError) and second == [{"one": 1}]


async def test_everyones_records_are_written_though_the_user_who_asks_has_no_connection_to_spare(database, share):
    tokens = Tokens(database)
    identity = await tokens.identify(await tokens.create("me"))
    savings = SavingsStore(database)
    savings.add(SavingsEntry(identity.user_id, "shop", "ctx_read", 0, 1))
    async with share.take("hog"):
        with acting_for("hog"):
            await savings.flush()
    assert await database.fetch(b"SELECT source FROM savings") == [{"source": "ctx_read"}]
