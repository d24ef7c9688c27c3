"""Records that are written after the reply, in batches."""

import asyncio
import logging
from collections import deque
from typing import Generic, TypeVar

import psycopg

from ctxbox.scheduling.requester import acting_for
from ctxbox.store.database import Connection, Database

T = TypeVar("T")

_log = logging.getLogger(__name__)

_MAX_UNWRITTEN = 20_000  # while Postgres is away; beyond it the oldest are dropped


class WriteBehind(Generic[T]):
    """`insert` takes a record's fields by name, and must change nothing when it is repeated."""

    def __init__(self, database: Database, insert: bytes) -> None:
        self._database = database
        self._insert = insert
        self._unwritten: deque[T] = deque(maxlen=_MAX_UNWRITTEN)
        self._flushing = asyncio.Lock()

    def add(self, record: T) -> None:
        """Returns at once; `flush` writes it."""
        self._unwritten.append(record)

    async def flush(self) -> None:
        async with self._flushing:
            batch = list(self._unwritten)
            if not batch:
                return
            if not await self._write(batch):
                for record in batch:  # one that Postgres refuses must not keep the others out for ever
                    if not await self._write([record]):
                        _log.error("Postgres refused a record (%s), so it is dropped", type(record).__name__)
            written = set(map(id, batch))
            while self._unwritten and id(self._unwritten[0]) in written:
                self._unwritten.popleft()

    async def _write(self, records: list[T]) -> bool:
        """False if their content is refused."""

        async def write(connection: Connection) -> None:
            await connection.cursor().executemany(self._insert, map(vars, records))

        try:
            # They are everyone's records, so they must not queue behind the work of whoever asked for the flush.
            with acting_for("records"):
                await self._database.transact(write)
        except (psycopg.DataError, psycopg.IntegrityError, UnicodeError):
            return False
        return True
