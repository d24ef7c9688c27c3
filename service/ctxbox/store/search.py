"""The search index: adding to it, and asking it for candidates."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any

from psycopg.rows import DictRow

from ctxbox.base.documents import Candidate, IndexEntry, Limits, Owner, Passage, Scope
from ctxbox.scheduling.pacing import paced
from ctxbox.store.database import Connection, Database
from ctxbox.store.outputs import passage_from, rows_of
from ctxbox.store.queries import load_queries

_PARTS = load_queries("search")
_SQL = {name: re.sub(rb"\{(\w+)\}", lambda part: _PARTS[part[1].decode()], query) for name, query in _PARTS.items()}
_SHORTLIST_PASSAGES = 200
SCAN_BYTES = 128 * 2**20


@dataclass(frozen=True)
class Corpus:
    """The first three describe the whole project; the rest describe what lies within a search's scope."""

    passages: int
    indexed: int
    terms: int
    visible: int
    backlog: int
    visible_bytes: int

    @property
    def is_beyond_a_scan(self) -> bool:
        return self.visible_bytes > SCAN_BYTES


class SearchStore:
    def __init__(self, database: Database, limits: Limits) -> None:
        self._database = database
        self._retention_days = limits.retention_days

    async def owners_with_backlog(self) -> list[Owner]:
        return [Owner(**row) for row in await self._database.fetch(_SQL["owners_with_backlog"])]

    async def unindexed(self, owner: Owner, count: int) -> list[tuple[int, int, Passage]]:
        """Document id, number and passage; each document's are consecutive."""
        rows = await self._ask("unindexed", {**asdict(owner), "count": count})
        return [(row["document_id"], row["number"], passage_from(row)) for row in rows]

    async def add(self, entries: Sequence[IndexEntry]) -> None:
        """Entries are dropped if their document has gone, or if another server indexed them first."""
        runs = [list(run) for _, run in groupby(entries, key=lambda entry: entry.document_id)]
        claims = {
            "ids": [run[0].document_id for run in runs],
            "starts": [run[0].number for run in runs],
            "counts": [len(run) for run in runs],
            "terms": [sum(entry.length for entry in run) for run in runs],
        }

        async def work(connection: Connection) -> None:
            claimed = {row["id"] for row in await rows_of(connection, _SQL["claim"], claims)}
            async with connection.cursor().copy(_SQL["copy_terms"]) as copy:
                async for it in paced(entry for entry in entries if entry.document_id in claimed):
                    await copy.write_row((it.document_id, it.number, it.length, _array(it.keys), it.counts))
            await connection.execute(_SQL["merge_pending_keys"])

        await self._database.transact(work)

    async def corpus(self, scope: Scope) -> Corpus:
        (row,) = await self._ask("corpus", self._scope(scope))
        return Corpus(**row)

    async def frequencies(self, keys: Sequence[int]) -> list[int]:
        (row,) = await self._ask("frequencies", {"keys": _array(keys)})
        return list(row["counts"])

    async def rank(
        self,
        scope: Scope,
        weights: Mapping[int, float],
        nominators: int,
        *,
        average_length: float,
        k1_and_b: tuple[float, float],
        count: int,
    ) -> list[Candidate]:
        """The best passages by BM25 among those that hold any of the first `nominators` keys; 0 means all."""
        query = {"keys": _array(list(weights)), "weights": list(weights.values()), "nominators": nominators}
        tuning = {"average": float(average_length), "k1": k1_and_b[0], "b": k1_and_b[1]}
        sizes = {"shortlist": _SHORTLIST_PASSAGES, "count": count}
        return list(map(_candidate, await self._ask("rank", self._scope(scope) | query | tuning | sizes)))

    async def scan(
        self, scope: Scope, fragments: Sequence[str], count: int, *, unindexed_only: bool
    ) -> list[Candidate]:
        """The passages that contain the rarest of these lower-case strings, found by reading the newest text."""
        query = {"fragments": list(set(fragments)), "unindexed_only": unindexed_only}
        sizes = {"scan_bytes": SCAN_BYTES, "count": count}
        return list(map(_candidate, await self._ask("scan", self._scope(scope) | query | sizes)))

    def _scope(self, scope: Scope) -> dict[str, Any]:
        narrowing = {"session_id": scope.session_id, "source": scope.source, "handles": scope.handles}
        return {**asdict(scope.owner), **narrowing, "history": scope.history, "retention_days": self._retention_days}

    async def _ask(self, name: str, parameters: dict[str, Any]) -> list[DictRow]:
        async def work(connection: Connection) -> list[DictRow]:
            await connection.execute(_SQL["prefer_indexes"])
            return await rows_of(connection, _SQL[name], parameters)

        return await self._database.transact(work)


def _array(keys: Sequence[int]) -> str:
    """Several times quicker than the driver's own adapter, which matters at a hundred keys a passage."""
    return "{" + ",".join(map(str, keys)) + "}"


def _candidate(row: DictRow) -> Candidate:
    return Candidate(row["handle"], row["source"], row["age_seconds"], passage_from(row), is_event=row["is_event"])
