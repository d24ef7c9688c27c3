"""A server that vanishes without closing its connections does not keep the others waiting."""

import asyncio

import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from ctxbox.base.errors import UnavailableError
from ctxbox.store.database import open_database
from ctxbox.store.recording import lock_user
from tests.support.relay import Relay

pytestmark = pytest.mark.anyio


async def test_a_lock_is_freed_though_its_holder_falls_silent(database, database_url):
    postgres = conninfo_to_dict(database_url)
    has_lock = asyncio.Event()

    async def hold(connection):
        await lock_user(connection, 1)
        has_lock.set()
        await asyncio.Event().wait()

    with Relay((postgres["host"], int(postgres["port"]))) as relay:
        async with open_database(make_conninfo(database_url, host="127.0.0.1", port=relay.address[1])) as lost:
            await lost.fetch(b"SELECT 1")
            holding = asyncio.create_task(lost.transact(hold, limit_seconds=8))
            await asyncio.wait_for(has_lock.wait(), 10)
            with relay.cut(silently=True):
                await database.transact(lambda connection: lock_user(connection, 1))
            with pytest.raises(UnavailableError):
                await holding


async def test_a_transactions_limit_does_not_outlast_it(database):
    await database.transact(lambda connection: connection.execute("SELECT 1"), limit_seconds=7)
    answers = [await database.fetch(b"SHOW idle_in_transaction_session_timeout") for _ in range(4)]
    assert answers == [[{"idle_in_transaction_session_timeout": "0"}]] * 4
