"""Stored text: writing, reading and erasing."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import asdict, dataclass, fields
from typing import Any

from psycopg import AsyncCopy
from psycopg.rows import DictRow

from ctxbox.base.documents import DocumentKind, Evicted, Limits, Listing, Owner, Passage, SessionEvent, Stored
from ctxbox.base.errors import InvalidInputError, NotFoundError
from ctxbox.base.text import size
from ctxbox.scheduling.pacing import paced
from ctxbox.store.database import Connection, Database
from ctxbox.store.queries import load_queries

_SQL = load_queries("outputs")
_WRITE_SECONDS = 120
_RENEW_BATCH_DOCUMENTS = 2000
_ERASE_BATCH_BYTES = 32 * 2**20


@dataclass(frozen=True)
class Draft:
    stored: Stored
    passages: Callable[[], Iterable[Passage]]  # made on demand: a large text is not held twice, and a retry restarts
    fingerprint: str | None = None


@dataclass(frozen=True)
class Record:
    id: int
    project: str
    passage_count: int
    stored: Stored


def passage_from(row: DictRow) -> Passage:
    return Passage(row["text"], row["heading"], row["first_line"], row["first_column"])


async def rows_of(connection: Connection, query: bytes, parameters: dict[str, Any]) -> list[DictRow]:
    return await (await connection.execute(query, parameters)).fetchall()


class OutputTables:
    def __init__(self, database: Database, limits: Limits) -> None:
        self._database = database
        self._limits = asdict(limits)

    async def write(
        self, owner: Owner, kind: DocumentKind, drafts: Sequence[Draft], session_id: int | None
    ) -> list[Stored]:
        """Store the drafts together. A handle that exists stays as it is."""
        columns = {field.name: [getattr(draft.stored, field.name) for draft in drafts] for field in fields(Stored)}
        columns["fingerprint"] = [draft.fingerprint for draft in drafts]
        parameters = {**self._limits, **asdict(owner), **columns, "kind": kind.value, "session_id": session_id}

        async def work(connection: Connection) -> list[Stored]:
            if kind is DocumentKind.DOCUMENT:
                await connection.execute(_SQL["lock_labels"], parameters)
                await connection.execute(_SQL["drop_replaced"], parameters)
            rows = {row["handle"]: row for row in await rows_of(connection, _SQL["add_documents"], parameters)}
            if not rows:
                raise NotFoundError("the session has been deleted, so nothing can be stored for it")
            new = {rows[it.stored.handle]["id"]: it for it in drafts if rows[it.stored.handle]["is_new"]}
            if new and session_id is not None:
                await self._check_room_for_sessions(connection, parameters)
            if new:
                await _write_passages(connection, new)
            return [_stored(rows[draft.stored.handle]) for draft in drafts]

        if not drafts:
            return []
        return await self._database.transact(work, limit_seconds=_WRITE_SECONDS)

    async def fingerprints(self, owner: Owner) -> dict[str, str]:
        (row,) = await self._fetch("fingerprints", **asdict(owner))
        return dict(zip(row["fingerprints"].split(), row["handles"].split(), strict=True))

    async def renew(self, owner: Owner, handles: list[str], listing: str | None) -> list[Stored]:
        async def work(connection: Connection) -> list[DictRow]:
            await connection.execute(_SQL["lock_labels"], asdict(owner))
            return await rows_of(connection, _SQL["renew"], asdict(owner) | {"handles": batch, "listing": listing})

        renewed = []
        for start in range(0, len(handles), _RENEW_BATCH_DOCUMENTS):
            batch = handles[start : start + _RENEW_BATCH_DOCUMENTS]
            renewed += [_stored(row) async for row in paced(await self._database.transact(work))]
        return renewed

    async def replace_listing(self, owner: Owner, listing: Listing) -> int:
        parameters = asdict(owner) | vars(listing)

        async def work(connection: Connection) -> int:
            await connection.execute(_SQL["lock_labels"], parameters)
            await connection.execute(_SQL["mark_listed"], parameters)
            return (await connection.execute(_SQL["drop_unlisted"], parameters)).rowcount

        return await self._database.transact(work, limit_seconds=_WRITE_SECONDS)

    async def append_events(
        self, owner: Owner, session_id: int, handle: str, events: Sequence[tuple[SessionEvent, list[Passage]]]
    ) -> None:
        """`handle` is used only if this is the session's first batch."""

        async def work(connection: Connection) -> None:
            parameters = {**asdict(owner), "session_id": session_id, "handle": handle}
            (document,) = await rows_of(connection, _SQL["open_session"], parameters)
            parameters = {"id": document["id"], "event_ids": [event.id for event, _ in events]}
            seen = {row["event_id"] for row in await rows_of(connection, _SQL["known_events"], parameters)}
            async with _copy(connection) as copy:
                async for event, passages in paced(events):
                    if event.id in seen:
                        continue
                    seen.add(event.id)
                    for number, it in enumerate(passages, document["passage_count"]):
                        place = (document["id"], number, document["line_count"] + it.first_line, it.first_column)
                        await copy.write_row((*place, event.id, event.happened_at, event.heading, it.text))
                    document["passage_count"] += len(passages)
                    document["line_count"] += sum(it.text.count("\n") for it in passages)
                    document["size_bytes"] += sum(size(it.text) for it in passages)
            await connection.execute(_SQL["grow_session"], document)

        await self._database.transact(work, limit_seconds=_WRITE_SECONDS)

    async def last_event_id(self, owner: Owner, session_id: int) -> int:
        (row,) = await self._fetch("last_event_id", **asdict(owner), session_id=session_id)
        return int(row["event_id"])

    async def by_handle(self, owner: Owner, handle: str, session_id: int | None) -> Record | None:
        rows = await self._fetch("by_handle", **asdict(owner), handle=handle, session_id=session_id)
        return Record(rows[0]["id"], rows[0]["project"], rows[0]["passage_count"], _stored(rows[0])) if rows else None

    async def by_label(self, owner: Owner, source: str) -> Stored | None:
        rows = await self._fetch("by_label", **asdict(owner), source=source)
        return _stored(rows[0]) if rows else None

    async def locate(self, document_id: int, line: int, column: int) -> int:
        """The number of the passage that holds this place."""
        (row,) = await self._fetch("locate", id=document_id, line=line, column=column)
        return int(row["number"])

    async def passages(self, document_id: int, number: int, count: int) -> list[Passage]:
        return list(map(passage_from, await self._fetch("passages", id=document_id, number=number, count=count)))

    async def expire(self) -> None:
        await self._erase(await self._fetch("too_old"))
        for row in await self._fetch("users"):
            await self.enforce_quota(row["user_id"])

    async def enforce_quota(self, user_id: int) -> list[Evicted]:
        """Erase what the user has beyond the quota, and return it."""
        rows = await self._fetch("over_quota", user_id=user_id)
        evicted = [Evicted(row["project"], DocumentKind(row["kind"]), row["source"]) for row in rows]
        await self._erase(rows)
        return evicted

    async def _check_room_for_sessions(self, connection: Connection, parameters: dict[str, Any]) -> None:
        (held,) = await rows_of(connection, _SQL["held_for_sessions"], parameters)
        most_bytes = self._limits["quota_bytes"] // 2
        most_documents = self._limits["quota_documents"] // 2
        if held["size_bytes"] > most_bytes or held["documents"] > most_documents:
            raise InvalidInputError(
                f"your sessions' outputs would pass {most_bytes:,} bytes or {most_documents:,} in number, which is "
                "half your quota (CTXBOX_MAX_OUTPUTS_MIB_PER_USER); erase old sessions with `ctxbox purge`"
            )

    async def _erase(self, documents: list[DictRow]) -> None:
        """In several transactions, so that none is long."""
        while documents:
            ids = []
            batch_bytes = 0
            while documents and batch_bytes < _ERASE_BATCH_BYTES:
                document = documents.pop()
                ids.append(document["id"])
                batch_bytes += max(document["size_bytes"], 2**14)
            await self._fetch("erase", ids=ids)

    async def _fetch(self, name: str, **parameters: Any) -> list[DictRow]:
        return await self._database.fetch(_SQL[name], self._limits | parameters)


async def _write_passages(connection: Connection, drafts: Mapping[int, Draft]) -> None:
    """`drafts` are by their documents' ids."""
    counts = dict.fromkeys(drafts, 0)
    pieces = ((document_id, passage) for document_id, draft in drafts.items() for passage in draft.passages())
    async with _copy(connection) as copy:
        async for document_id, passage in paced(pieces):
            place = (document_id, counts[document_id], passage.first_line, passage.first_column)
            await copy.write_row((*place, None, None, passage.heading, passage.text))
            counts[document_id] += 1
    await connection.execute(_SQL["set_counts"], {"ids": list(counts), "counts": list(counts.values())})


def _copy(connection: Connection) -> AbstractAsyncContextManager[AsyncCopy]:
    return connection.cursor().copy(_SQL["copy_passages"])


def _stored(row: DictRow) -> Stored:
    return Stored(row["handle"], row["source"], row["size_bytes"], row["line_count"], row["age_seconds"])
