import pytest

from ctxbox.base.documents import Limits, Owner
from ctxbox.outputs.output_store import OutputStore
from tests.support.postgres import sql


def _new_owner(database_url, name):
    ((user_id,),) = sql(database_url, "INSERT INTO users (name) VALUES (%s) RETURNING id", [name])
    return Owner(user_id, "/srv/项目 one")


@pytest.fixture
def owner(database_url):
    """With sessions 1 and 2."""
    owner = _new_owner(database_url, "owner")
    columns = "user_id, project, agent, agent_session_id, checkout, started_at"
    rows = "SELECT %s, %s, 'codex', n, '/srv', now() FROM generate_series(1, 2) n"
    sql(database_url, f"INSERT INTO sessions ({columns}) {rows}", [owner.user_id, owner.project])
    return owner


@pytest.fixture
def stranger(database_url):
    return _new_owner(database_url, "stranger")


@pytest.fixture
def output_store(database):
    return OutputStore(database, Limits(index_wait_seconds=60))
