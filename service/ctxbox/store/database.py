"""The connection pool, and the one boundary where Postgres faults are retried and translated."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import psycopg
from psycopg.rows import DictRow, dict_row
from psycopg_pool import AsyncConnectionPool, PoolTimeout
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt, stop_before_delay, wait_exponential

from ctxbox.base.errors import BusyError, UnavailableError
from ctxbox.scheduling.fair_share import FairShare, Lanes
from ctxbox.store.queries import load_queries

Connection = psycopg.AsyncConnection[DictRow]
Parameters = Mapping[str, Any]
T = TypeVar("T")

_log = logging.getLogger(__name__)

_SQL = load_queries("connections")
_UNSHARED_CONNECTIONS = 8
_RETRIES = 4
_RETRY_SECONDS = 3.0
_CONNECTION_WAIT_SECONDS = 3.0
_ANSWER_WAIT_SECONDS = 20.0
_FULL_DISK_SECONDS = 60  # so long after a write failed, the disk counts as full
_STATES_OF_ABSENCE = ("08", "57P")  # a lost connection, a shutdown; the rest are one statement's own trouble


class Database:
    """Work may be repeated after a lost connection, so every statement passed in must be safe to run twice."""

    def __init__(self, pool: AsyncConnectionPool[Connection], share: Lanes) -> None:
        self._pool = pool
        self._share = share
        self._last_answer = -math.inf
        self._disk_full_at = -math.inf
        self._failures = 0

    @property
    def has_full_disk(self) -> bool:
        """Whether a write has lately failed for lack of space. Postgres offers no way to ask beforehand."""
        return time.monotonic() - self._disk_full_at < _FULL_DISK_SECONDS

    async def fetch(self, query: bytes, parameters: Parameters | None = None) -> list[DictRow]:
        """Run one statement and return its rows, if it has any."""

        async def work(connection: Connection) -> list[DictRow]:
            cursor = await connection.execute(query, parameters)
            return await cursor.fetchall() if cursor.rownumber is not None else []

        return await self._retrying(work, _ANSWER_WAIT_SECONDS)

    async def transact(
        self, work: Callable[[Connection], Awaitable[T]], *, limit_seconds: float = _ANSWER_WAIT_SECONDS
    ) -> T:
        """Run `work` in one transaction."""

        async def in_transaction(connection: Connection) -> T:
            async with connection.transaction():
                await connection.execute(_SQL["limit_idleness"], {"seconds": limit_seconds})
                return await work(connection)

        return await self._retrying(in_transaction, limit_seconds)

    async def _retrying(self, work: Callable[[Connection], Awaitable[T]], limit_seconds: float) -> T:
        had_turn = False
        try:
            async with asyncio.timeout(limit_seconds), self._turn():
                had_turn = True
                # Setting the retries up costs a third of a quick query, so the first attempt goes without.
                try:
                    return await self._attempt(work)
                except PoolTimeout:
                    raise
                except psycopg.OperationalError:
                    retrying = AsyncRetrying(
                        retry=retry_if_exception_type(psycopg.OperationalError),
                        stop=stop_after_attempt(_RETRIES) | stop_before_delay(_RETRY_SECONDS),
                        wait=wait_exponential(multiplier=0.1, max=1),
                        reraise=True,
                    )
                    return await retrying(self._attempt, work)
        except (psycopg.OperationalError, TimeoutError) as error:
            if isinstance(error, TimeoutError) and not had_turn and self._has_answered_lately():
                raise UnavailableError("the server is busy with earlier queries; try again shortly") from error
            cause = str(error).partition("\n")[0] or f"no answer in {limit_seconds:g} s"
            raise UnavailableError(f"Postgres is unavailable ({cause}); try again shortly") from error

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        """The requester's turn for a connection. Once Postgres is found away, those who waited are told at once."""
        failures = self._failures
        async with self._share.take():
            if self._failures > failures:
                raise psycopg.OperationalError("no connection")
            try:
                yield
            except psycopg.OperationalError as error:
                if error.sqlstate is None or error.sqlstate.startswith(_STATES_OF_ABSENCE):
                    self._failures += 1
                raise

    def _has_answered_lately(self) -> bool:
        return time.monotonic() - self._last_answer <= _CONNECTION_WAIT_SECONDS / 2

    async def _attempt(self, work: Callable[[Connection], Awaitable[T]]) -> T:
        while True:
            try:
                async with self._pool.connection(_CONNECTION_WAIT_SECONDS) as connection:
                    result = await work(connection)
            except PoolTimeout:
                if not self._has_answered_lately():
                    raise  # otherwise Postgres is well, and this server is only busy
            except psycopg.errors.QueryCanceled as error:
                raise BusyError("the query took too long; narrow it, or try again later") from error
            except psycopg.errors.ReadOnlySqlTransaction as error:
                await self._pool.drain()  # after a failover, only a new connection reaches the new primary
                raise psycopg.OperationalError("it is read-only; CTXBOX_DATABASE_URL must name the primary") from error
            except psycopg.errors.DiskFull as error:
                self._disk_full_at = time.monotonic()
                _log.error("the database's disk is full")
                raise UnavailableError("the database's disk is full; its administrator must free space") from error
            except psycopg.OperationalError:
                await self._pool.check()  # a restart kills the idle connections too
                raise
            else:
                self._last_answer = time.monotonic()
                return result


@asynccontextmanager
async def open_database(url: str, share: Lanes | None = None) -> AsyncIterator[Database]:
    """A server gives the `share` of connections among its users. A command has only one user."""
    if share is None:
        alone = FairShare(_UNSHARED_CONNECTIONS, per_user=_UNSHARED_CONNECTIONS)
        share = Lanes(alone, alone)
    pool: AsyncConnectionPool[Connection] = AsyncConnectionPool(
        url,
        min_size=1,
        max_size=share.capacity,
        kwargs={"autocommit": True, "row_factory": dict_row, "connect_timeout": 5},
        configure=_configure,
        reconnect_timeout=2,  # longer, and the pool's growing back-off would outlast the outage
        open=False,
    )
    async with pool:
        yield Database(pool, share)


async def _configure(connection: Connection) -> None:
    """Leave no settings or prepared statements behind a pooler, which may give each transaction another session.

    A pooler gives itself away by announcing a process id of its own making.
    """
    cursor = await connection.execute("SELECT pg_backend_pid() AS pid")
    if await cursor.fetchone() == {"pid": connection.info.backend_pid}:
        await connection.execute(_SQL["watch_peer"])
    else:
        connection.prepare_threshold = None
