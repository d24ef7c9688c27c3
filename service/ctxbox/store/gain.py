"""What the estimate of folding's gain is made from."""

from datetime import datetime

from ctxbox.folding.gain.conversations import Baseline, ModFold, Step, StepKind
from ctxbox.store.database import Connection, Database
from ctxbox.store.queries import load_queries

_SQL = load_queries("gain")
_READ_STEPS = 20_000


async def add_steps(connection: Connection, session_id: int, steps: list[tuple[str, StepKind]]) -> None:
    """Each step comes with its subagent. Nothing is kept unless a mod has folded the session."""
    columns = {"subagents": [subagent for subagent, _ in steps], "kinds": [kind.value for _, kind in steps]}
    await connection.execute(_SQL["add_steps"], {"id": session_id, **columns})


async def add_read_back(database: Database, session_id: int, handle: str, size_bytes: int) -> None:
    """For a read of this handle, or with none for a search. Nothing is kept unless it concerns a fold."""
    parameters = {"session_id": session_id, "handle": handle, "kind": StepKind.READ_BACK.value}
    await database.fetch(_SQL["add_read_back"], parameters | {"size_bytes": size_bytes})


async def folded_sessions(database: Database, user_id: int, project: str | None, since: datetime) -> dict[int, str]:
    """The agent of each, by its id."""
    rows = await database.fetch(_SQL["folded_sessions"], {"user_id": user_id, "project": project, "since": since})
    return {row["id"]: row["agent"] for row in rows}


async def list_mod_folds(database: Database, session_id: int) -> list[ModFold]:
    rows = await database.fetch(_SQL["mod_folds"], {"session_id": session_id})
    return [ModFold(baseline=Baseline(**row.pop("baseline")), **row) for row in rows]


async def list_steps(database: Database, session_id: int) -> list[Step]:
    """The newest, oldest first."""
    rows = await database.fetch(_SQL["steps"], {"session_id": session_id, "limit": _READ_STEPS})
    return [Step(kind=StepKind(row.pop("kind")), **row) for row in reversed(rows)]
