"""What the dashboard reads. Every answer has a bounded size, and those about the team hold no stored text."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from ctxbox.base.savings import Total
from ctxbox.store.database import Database
from ctxbox.store.executions import Execution
from ctxbox.store.queries import load_queries
from ctxbox.store.sessions import StoredEvent

_SQL = load_queries("reports")


@dataclass(frozen=True)
class Interval:
    start: datetime
    net_bytes: int


@dataclass(frozen=True)
class Member(Total):
    """`source` is the user's name."""

    executions: int
    sessions: int


@dataclass(frozen=True)
class Runs:
    count: int
    warm: int
    busy: int
    faults: int
    median_ms: float | None
    p95_ms: float | None


@dataclass(frozen=True)
class Excerpt(StoredEvent):
    is_cut: bool


async def savings_over_time(
    database: Database, user_id: int | None, project: str | None, *, period: timedelta, step: timedelta
) -> list[Interval]:
    """With no user, the whole team's."""
    parameters = {"user_id": user_id, "project": project, "period": period, "step": step}
    return [Interval(**row) for row in await database.fetch(_SQL["savings_over_time"], parameters)]


async def projects(database: Database, user_id: int, *, period: timedelta, limit: int) -> list[str]:
    rows = await database.fetch(_SQL["projects"], {"user_id": user_id, "period": period, "limit": limit})
    return [row["project"] for row in rows]


async def executions(database: Database, user_id: int, *, offset: int = 0, limit: int) -> list[Execution]:
    rows = await database.fetch(_SQL["executions"], {"user_id": user_id, "offset": offset, "limit": limit})
    return [Execution(**row) for row in rows]


async def timeline(
    database: Database, session_id: int, *, category: str | None, edge: int, forwards: bool, limit: int, characters: int
) -> list[Excerpt]:
    """The events next to the id `edge` on one side, nearest first."""
    parameters = {"id": session_id, "category": category, "edge": edge, "limit": limit, "characters": characters}
    return [Excerpt(**row) for row in await database.fetch(_SQL["later" if forwards else "earlier"], parameters)]


async def categories(database: Database, session_id: int) -> dict[str, int]:
    return {row["category"]: row["count"] for row in await database.fetch(_SQL["categories"], {"id": session_id})}


async def members(database: Database, *, period: timedelta, offset: int, limit: int) -> list[Member]:
    rows = await database.fetch(_SQL["members"], {"period": period, "offset": offset, "limit": limit})
    return [Member(**row) for row in rows]


async def runs(database: Database, *, period: timedelta) -> Runs:
    (row,) = await database.fetch(_SQL["runs"], {"period": period})
    return Runs(**row)
