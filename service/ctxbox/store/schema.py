"""Brings a database up to the newest Alembic revision."""

import psycopg
import sqlalchemy
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, stop_after_delay, wait_fixed

from ctxbox.base.assets import MIGRATIONS
from ctxbox.base.errors import InvalidInputError, UnavailableError
from ctxbox.store.queries import load_queries

_SQL = load_queries("connections")
_IDLE_SECONDS = 60
_LOCK_KEY = 0x637478626F78  # "ctxbox"
_OLDEST_POSTGRES = 16  # the migrations set a column's STORAGE as they create it


def migrate(url: str, *, wait_seconds: float = 30, revision: str = "head") -> None:
    """Wait for Postgres, then upgrade in one transaction, under a lock so that replicas can start together."""
    with _connect(url, wait_seconds) as connection:
        _check_suitable(connection.info)
        role = connection.info.user
        try:
            _upgrade(connection, revision)
        except sqlalchemy.exc.DBAPIError as error:
            if advice := _advice(error.orig, role):
                raise InvalidInputError(advice) from error
            raise


def _check_suitable(server: psycopg.ConnectionInfo) -> None:
    version = server.server_version // 10_000
    if version < _OLDEST_POSTGRES:
        raise InvalidInputError(
            f"CTXBOX_DATABASE_URL names Postgres {version}, and ctxbox needs {_OLDEST_POSTGRES} or newer"
        )
    encoding = server.parameter_status("server_encoding")
    if encoding != "UTF8":
        raise InvalidInputError(
            f"the database's encoding is {encoding}, and ctxbox needs UTF8; "
            "make one with `CREATE DATABASE ctxbox ENCODING 'UTF8' TEMPLATE template0`"
        )


def _advice(error: BaseException | None, role: str) -> str | None:
    """Words the fix for a migration that failed because of how the database is set up."""
    cause = str(error).partition("\n")[0]
    match error:
        case psycopg.errors.InsufficientPrivilege() | psycopg.errors.InvalidSchemaName():
            grant = f'GRANT USAGE, CREATE ON SCHEMA public TO "{role}"'
            return f"Postgres says: {cause}. Make that role the database's owner, or run `{grant}`"
        case psycopg.errors.ReadOnlySqlTransaction():
            return "CTXBOX_DATABASE_URL names a read-only database, such as a standby; name the primary"
        case _:
            return None


def _upgrade(opened: psycopg.Connection, revision: str) -> None:
    engine = sqlalchemy.create_engine("postgresql+psycopg://", creator=lambda: opened, poolclass=sqlalchemy.NullPool)
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with engine.begin() as connection:
        connection.exec_driver_sql(_SQL["limit_idleness"].decode(), {"seconds": _IDLE_SECONDS})
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_LOCK_KEY})")
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, revision)
        except CommandError as error:
            raise InvalidInputError(f"the database was written by a newer ctxbox ({error}); upgrade") from error


def _connect(url: str, wait_seconds: float) -> psycopg.Connection:
    retrying = Retrying(
        retry=retry_if_exception_type(psycopg.OperationalError),
        stop=stop_after_delay(wait_seconds) | stop_after_attempt(600),
        wait=wait_fixed(0.2),
        reraise=True,
    )
    try:
        return retrying(psycopg.connect, url, connect_timeout=5, prepare_threshold=None)  # it may be a pooler
    except psycopg.ProgrammingError:  # its text quotes the URL, password and all
        raise InvalidInputError("CTXBOX_DATABASE_URL is not a postgresql://user:password@host/name URL") from None
    except psycopg.OperationalError as error:
        cause = str(error).partition("\n")[0]
        raise UnavailableError(f"cannot reach Postgres ({cause}); check CTXBOX_DATABASE_URL") from error
