"""Which sessions a user's agent may look back on, and the shares that add a teammate's."""

from dataclasses import asdict, dataclass
from datetime import datetime

from ctxbox.base.documents import Owner
from ctxbox.store.database import Database
from ctxbox.store.queries import load_queries

MAX_HISTORY_SESSIONS = 500

_QUERIES = load_queries("history")


@dataclass(frozen=True)
class ReadableSession:
    id: int
    owner_id: int
    agent_session_id: str
    agent: str
    project: str
    branch: str
    goal: str
    last_seen_at: datetime
    age_seconds: float
    shared_by: str | None  # None for the reader's own


@dataclass(frozen=True)
class SessionDocument:
    handle: str
    session_id: int
    holds_events: bool  # or else one of the session's outputs


async def readable_sessions(
    database: Database, user_id: int, *, project: str | None, superproject: str | None = None
) -> list[ReadableSession]:
    """The user's own in the projects that are given, and all that are shared with them."""
    parameters = {"user_id": user_id, "project": project, "superproject": superproject, "limit": MAX_HISTORY_SESSIONS}
    return [ReadableSession(**row) for row in await database.fetch(_QUERIES["readable"], parameters)]


async def not_searchable(database: Database, reader: Owner, session_ids: list[int]) -> list[int]:
    rows = await database.fetch(_QUERIES["not_searchable"], asdict(reader) | {"ids": session_ids})
    return [row["id"] for row in rows]


async def session_documents(database: Database, handles: list[str]) -> list[SessionDocument]:
    rows = await database.fetch(_QUERIES["session_documents"], {"handles": handles})
    return [SessionDocument(**row) for row in rows]


async def find_user(database: Database, name: str) -> int | None:
    rows = await database.fetch(_QUERIES["user_by_name"], {"name": name})
    return rows[0]["id"] if rows else None


async def share(database: Database, session_id: int, reader_id: int) -> None:
    await database.fetch(_QUERIES["share"], {"id": session_id, "reader_id": reader_id})


async def revoke(database: Database, user_id: int, agent_session_id: str, reader_id: int) -> bool:
    """Whether there was a share to end."""
    parameters = {"user_id": user_id, "agent_session_id": agent_session_id, "reader_id": reader_id}
    return bool(await database.fetch(_QUERIES["revoke"], parameters))
