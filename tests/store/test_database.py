import pytest

from ctxbox.base.errors import UnavailableError
from tests.support.postgres import sql

pytestmark = pytest.mark.anyio


async def test_a_connection_that_a_failover_left_read_only_is_replaced(database, database_url):
    await database.fetch(b"SET default_transaction_read_only = on")
    await database.fetch(b"INSERT INTO users (name) VALUES ('ann')")
    assert sql(database_url, "SELECT name FROM users") == [("ann",)]


async def test_a_full_disk_is_named_and_remembered(database):
    assert not database.has_full_disk
    with pytest.raises(UnavailableError, match="disk is full"):
        await database.fetch(b"DO $$ BEGIN RAISE disk_full; END $$")
    assert database.has_full_disk
