import uuid
from concurrent.futures import ThreadPoolExecutor
from subprocess import run
from sys import executable

import pytest
from psycopg.conninfo import make_conninfo

from ctxbox.base.documents import Limits, Owner
from ctxbox.base.errors import InvalidInputError
from ctxbox.outputs.output_store import OutputStore
from ctxbox.store.database import open_database
from ctxbox.store.schema import migrate
from tests.support.postgres import scratch_database, sql


def test_servers_that_start_together_migrate_once(postgres_url):
    with scratch_database(postgres_url) as (_, url), ThreadPoolExecutor() as threads:
        command = [executable, "-c", "import sys; from ctxbox.store.schema import migrate; migrate(sys.argv[1])", url]
        assert list(threads.map(lambda _: run(command).returncode, range(3))) == [0, 0, 0]
        assert sql(url, "SELECT count(*) FROM deployment") == [(1,)]


def test_a_database_from_a_newer_release_is_refused(database_url):
    sql(database_url, "UPDATE alembic_version SET version_num = 'future'")
    with pytest.raises(InvalidInputError, match="newer ctxbox"):
        migrate(database_url)


def test_a_malformed_url_is_named_without_its_password():
    with pytest.raises(InvalidInputError) as raised:
        migrate("mysql:/root:hunter2@db")
    assert "CTXBOX_DATABASE_URL" in str(raised.value) and "hunter2" not in str(raised.value)


def test_rows_from_the_first_revision_survive_every_upgrade(postgres_url):
    with scratch_database(postgres_url) as (_, url):
        migrate(url, revision="0001")
        sql(url, "INSERT INTO users (name) VALUES ('ann')")
        values = "gen_random_uuid(), 1, now(), 'exec', '/w', 'r', 'exited', 3, true, 1, 1, 1, 1"
        sql(url, f"INSERT INTO executions VALUES ({values})")
        before = sql(url, kept := "SELECT name, workspace, exit_code, d.id FROM users, executions, deployment d")
        migrate(url)
        assert sql(url, kept) == before != [] and sql(url, "SELECT count(*) FROM sessions") == [(0,)]


def test_a_postgres_that_is_too_old_is_named(database_url, monkeypatch):
    monkeypatch.setattr("ctxbox.store.schema._OLDEST_POSTGRES", 999)
    with pytest.raises(InvalidInputError, match=r"names Postgres \d\d, and ctxbox needs 999 or newer"):
        migrate(database_url)


@pytest.mark.anyio
async def test_text_that_was_indexed_with_older_terms_is_found_by_the_new_ones(postgres_url):
    with scratch_database(postgres_url) as (_, url):
        migrate(url, revision="0007")
        sql(url, "INSERT INTO users (name) VALUES ('ann')")
        columns = "handle, user_id, project, kind, source, passage_count, indexed_count, term_count"
        sql(url, f"INSERT INTO documents ({columns}) VALUES ('out_1', 1, 'p', 'document', 'notes', 1, 1, 1)")
        sql(url, "INSERT INTO passages VALUES (1, 0, 1, 1, NULL, NULL, '', 'Адрес Сервера')")
        sql(url, "INSERT INTO passage_terms VALUES (1, 0, 1, '{1}', 'a')")
        migrate(url)
        async with open_database(url) as database:
            (result,) = await OutputStore(database, Limits()).search(Owner(1, "p"), ["серверы"])
        assert [hit.source for hit in result.hits] == ["notes"]


def test_a_role_that_may_not_create_tables_is_told_what_to_grant(postgres_url):
    role = f"r{uuid.uuid4().hex}"
    sql(postgres_url, f"CREATE ROLE {role} LOGIN PASSWORD 'test'")
    with scratch_database(postgres_url) as (_, url):
        as_role = make_conninfo(url, user=role, password="test")
        with pytest.raises(InvalidInputError) as raised:
            migrate(as_role)
        sql(url, str(raised.value).split("`")[1])
        migrate(as_role)
        assert sql(as_role, "SELECT count(*) FROM deployment") == [(1,)]
    sql(postgres_url, f"DROP ROLE {role}")


def test_a_database_that_is_not_utf8_is_named(postgres_url):
    name = f"test_{uuid.uuid4().hex}"
    sql(postgres_url, f"CREATE DATABASE {name} ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0")
    with pytest.raises(InvalidInputError, match="encoding is SQL_ASCII, and ctxbox needs UTF8"):
        migrate(make_conninfo(postgres_url, dbname=name))
    sql(postgres_url, f"DROP DATABASE {name}")
