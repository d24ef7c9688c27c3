"""What each call and hook saved or cost, for the statistics. It holds sizes, never text."""

import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from ctxbox.base.savings import Total
from ctxbox.store.database import Database
from ctxbox.store.queries import load_queries
from ctxbox.store.write_behind import WriteBehind

_SQL = load_queries("savings")


@dataclass(frozen=True)
class SavingsEntry:
    user_id: int
    project: str
    source: str  # a tool's name, or a few words for what a hook did
    baseline_bytes: int
    spent_bytes: int
    happened_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    id: uuid.UUID = field(default_factory=uuid.uuid4)


class SavingsStore(WriteBehind[SavingsEntry]):
    def __init__(self, database: Database) -> None:
        super().__init__(database, _SQL["record"])

    async def totals(self, user_id: int, project: str | None, period: timedelta) -> list[Total]:
        await self.flush()
        rows = await self._database.fetch(_SQL["totals"], {"user_id": user_id, "project": project, "period": period})
        return [Total(**row) for row in rows]

    async def prune(self, *, age: timedelta, count: int) -> None:
        await self._database.fetch(_SQL["prune"], {"age": age, "count": count})
