"""What is kept of a folded session, beside its outputs."""

import json
from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any

from ctxbox.base.documents import Owner
from ctxbox.folding.archive import Entry, EntryKind
from ctxbox.folding.gain.conversations import Baseline, ContextSize
from ctxbox.folding.ledger import StoredFold
from ctxbox.store.database import Database
from ctxbox.store.queries import load_queries

_SQL = load_queries("folds")
_KEPT_SIZES = 5000
_CHAIN_BYTES = 16 * 2**20  # of records, which is about 40,000 calls. An older fold is read by its own handle


async def chain(database: Database, owner: Owner, handle: str) -> list[StoredFold]:
    """The fold with this handle and all before it, oldest first. Empty if there is no such fold."""
    rows = await database.fetch(_SQL["chain"], {**asdict(owner), "handle": handle, "limit_bytes": _CHAIN_BYTES})
    return [StoredFold(row["handle"], [_entry(saved) for saved in row["entries"]]) for row in rows]


async def add(
    database: Database,
    folds: Sequence[StoredFold],
    subagent: str,
    tokens_before: int,
    tokens_after: int,
    baseline: Baseline | None,
) -> None:
    """Record the last of these folds, whose text is stored already."""
    entries = [{name: value for name, value in vars(entry).items() if value} for entry in folds[-1].entries]
    parameters = {
        "handle": folds[-1].handle,
        "parent": folds[-2].handle if len(folds) > 1 else None,
        "subagent": subagent,
        "tokens_before": tokens_before,
        "tokens_after": tokens_after,
        "baseline": json.dumps(asdict(baseline)) if baseline else None,
        "entries": json.dumps(entries, ensure_ascii=False),
    }
    await database.fetch(_SQL["add"], parameters)


async def hold(database: Database, owner: Owner, session_id: int, handles: Sequence[str]) -> bool:
    """Keep these folds for as long as this session lasts. Returns whether the server has them all."""
    (row,) = await database.fetch(_SQL["hold"], {**asdict(owner), "session_id": session_id, "handles": list(handles)})
    return bool(row["count"] == len(handles))


async def add_sizes(database: Database, session_id: int, sizes: Sequence[ContextSize]) -> None:
    columns = {field.name: [getattr(size, field.name) for size in sizes] for field in fields(ContextSize)}
    await database.fetch(_SQL["add_sizes"], {"session_id": session_id, "kept": _KEPT_SIZES - len(sizes), **columns})


async def list_sizes(database: Database, session_id: int) -> list[ContextSize]:
    return [ContextSize(**row) for row in await database.fetch(_SQL["sizes"], {"session_id": session_id})]


def _entry(saved: dict[str, Any]) -> Entry:
    return Entry(EntryKind(saved.pop("kind")), **saved)
