"""Writes to a user's sessions. Writers take turns, so that events' ids follow the order of their delivery."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from ctxbox.folding.gain.conversations import StepKind
from ctxbox.sessions.events import Category, Event
from ctxbox.store.database import Connection, Database
from ctxbox.store.gain import add_steps
from ctxbox.store.queries import load_queries

_QUERIES = load_queries("recording") | load_queries("forks")


@dataclass(frozen=True)
class SessionKey:
    project: str
    agent: str
    agent_session_id: str


@dataclass
class OpenSession:
    """One session's changes within a transaction."""

    id: int
    project: str
    branch: str
    checkout: str
    ended: bool
    recent: list[Event]
    compactions: int = 0
    added: list[tuple[datetime, Event]] = field(default_factory=list)
    steps: list[tuple[str, StepKind]] = field(default_factory=list)  # each with its subagent


class SessionWriter:
    def __init__(self, connection: Connection, user_id: int) -> None:
        self._connection = connection
        self._user_id = user_id

    async def claim(self, delivery_ids: Sequence[UUID]) -> set[UUID]:
        """Those that have not been delivered before."""
        return {row["id"] for row in await self._run("claim_receipts", ids=list(delivery_ids))}

    async def open(self, key: SessionKey, checkout: str, at: datetime, *, recent: int) -> OpenSession:
        """The session, made if need be, with so many of its last events."""
        (row,) = await self._run("open_session", **asdict(key), checkout=checkout, at=at)
        newest_first = await self._run("recent_events", id=row["id"], limit=recent)
        events = [Event(Category(it["category"]), it["text"], it["key"], it["state"]) for it in newest_first]
        return OpenSession(**row, recent=events[::-1])

    async def save(self, session: OpenSession) -> None:
        events = [event for _, event in session.added]
        await self._run(
            "save_session",
            **vars(session),
            times=[at for at, _ in session.added],
            categories=[event.category.value for event in events],
            texts=[event.text for event in events],
            keys=[event.key for event in events],
            states=[event.state for event in events],
        )
        if session.steps:
            await add_steps(self._connection, session.id, session.steps)

    async def inherit(self, fork: OpenSession, parent: SessionKey) -> None:
        """Give a fork a copy of its parent's events."""
        for row in await self._run("events_of_parent", **asdict(parent)):
            fork.added.append(
                (row["created_at"], Event(Category(row["category"]), row["text"], row["key"], row["state"]))
            )

    async def supersede(self, key: SessionKey) -> None:
        await self._run("supersede", **asdict(key))

    async def delete_ended(self, project: str) -> None:
        await self._run("delete_ended", project=project)

    async def link_call(self, session: OpenSession, call_id: str, checkout: str) -> None:
        await self._run("link_call", id=session.id, call_id=call_id, checkout=checkout)

    async def unlink_call(self, session: OpenSession, call_id: str) -> None:
        await self._run("unlink_call", id=session.id, call_id=call_id)

    async def add_note(self, session_id: int, event: Event, at: datetime) -> None:
        values = {"category": event.category.value, "text": event.text, "key": event.key, "state": event.state}
        await self._run("add_note", **values, id=session_id, at=at)

    async def _run(self, name: str, **parameters: Any) -> list[dict[str, Any]]:
        cursor = await self._connection.execute(_QUERIES[name], parameters | {"user_id": self._user_id})
        return await cursor.fetchall() if cursor.rownumber is not None else []


async def lock_user(connection: Connection, user_id: int) -> None:
    await connection.execute(_QUERIES["lock_user"], {"user_id": user_id})


async def write_sessions(database: Database, user_id: int, work: Callable[[SessionWriter], Awaitable[None]]) -> None:
    """Run `work` in one transaction. It may be repeated after a lost connection."""

    async def locked(connection: Connection) -> None:
        await lock_user(connection, user_id)
        await work(SessionWriter(connection, user_id))

    await database.transact(locked)


async def add_note(database: Database, user_id: int, session_id: int, event: Event) -> None:
    at = datetime.now(UTC)
    await write_sessions(database, user_id, lambda writer: writer.add_note(session_id, event, at))
