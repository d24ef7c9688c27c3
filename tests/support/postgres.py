"""A real Postgres, and an empty migrated database for each test."""

import os
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from ctxbox.admin.bootstrap import prepare_database
from ctxbox.admin.own_postgres import container_name
from ctxbox.config.server import Settings
from ctxbox.store.database import open_database
from ctxbox.store.schema import migrate


def sql(url, query, parameters=None):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(query, parameters)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def any_postgres():
    """The server that CTXBOX_TEST_DATABASE_URL names, or else a container for the time being."""
    if url := os.environ.get("CTXBOX_TEST_DATABASE_URL"):
        yield url
        return
    with tempfile.TemporaryDirectory() as folder:
        try:
            yield prepare_database(Settings(state_dir=folder, database_url=None), print)
        finally:
            remove_own_postgres(Path(folder))


def remove_own_postgres(state_dir):
    name = container_name(state_dir)
    subprocess.run(["docker", "rm", "--force", name], capture_output=True)
    subprocess.run(["docker", "volume", "rm", name], capture_output=True)


@contextmanager
def scratch_database(postgres_url, template="template0"):
    name = f"test_{uuid.uuid4().hex}"
    sql(postgres_url, f"CREATE DATABASE {name} TEMPLATE {template}")
    url = make_conninfo(postgres_url, dbname=name)
    try:
        if template != "template0":  # or its server would take other servers' containers for its own
            sql(url, "UPDATE deployment SET id = gen_random_uuid()")
        yield name, url
    finally:
        sql(postgres_url, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def postgres_url():
    with any_postgres() as url:
        yield url


@pytest.fixture(scope="session")
def template(postgres_url):
    with scratch_database(postgres_url) as (name, url):
        migrate(url)
        yield name


@pytest.fixture
def database_url(postgres_url, template):
    with scratch_database(postgres_url, template) as (_, url):
        yield url


@pytest.fixture
async def database(database_url):
    async with open_database(database_url) as database:
        yield database
