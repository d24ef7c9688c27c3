"""Users and their bearer tokens. A token is 256 random bits, so a plain SHA-256 of it is safe to store."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from ctxbox.base import text
from ctxbox.base.errors import InvalidInputError
from ctxbox.store.database import Database
from ctxbox.store.queries import load_queries

_SQL = load_queries("tokens")
_MAX_NAME_CHARACTERS = 64


@dataclass(frozen=True)
class Identity:
    user_id: int
    user: str
    token_id: str
    roots: Sequence[str]
    is_admin: bool
    is_metrics_only: bool = False


@dataclass(frozen=True)
class TokenRecord:
    id: str
    user: str
    roots: Sequence[str]
    is_admin: bool
    is_metrics_only: bool
    created_at: datetime
    expires_at: datetime | None
    status: str


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def create(
        self,
        user: str,
        *,
        roots: Sequence[str] = (),
        is_admin: bool = False,
        is_metrics_only: bool = False,
        lifetime: timedelta | None = None,
    ) -> str:
        if not 0 < len(user) <= _MAX_NAME_CHARACTERS or not user.isprintable() or user != user.strip():
            raise InvalidInputError(f"a user's name is 1 to {_MAX_NAME_CHARACTERS} printable characters, not {user!r}")
        token_id = secrets.token_hex(5)
        token = f"ctxbox_{token_id}_{secrets.token_hex(32)}"
        grant = {
            "user": user,
            "roots": list(roots),
            "is_admin": is_admin,
            "is_metrics_only": is_metrics_only,
            "lifetime": lifetime,
        }
        await self._database.fetch(_SQL["create"], {"id": token_id, "sha256": _digest(token), **grant})
        return token

    async def identify(self, token: str) -> Identity | None:
        rows = await self._database.fetch(_SQL["identify"], {"sha256": _digest(token)})
        return Identity(**rows[0]) if rows else None

    async def records(self) -> list[TokenRecord]:
        return [TokenRecord(**row) for row in await self._database.fetch(_SQL["list"])]

    async def ids_of(self, user_id: int) -> list[str]:
        return [row["id"] for row in await self._database.fetch(_SQL["ids_of"], {"user_id": user_id})]

    async def revoke(self, target: str) -> list[str]:
        rows = await self._database.fetch(_SQL["revoke"], {"target": text.clean(target), "sha256": _digest(target)})
        return [row["id"] for row in rows]

    async def prune(self, *, age: timedelta) -> None:
        for query in ("prune", "prune_users"):
            await self._database.fetch(_SQL[query], {"age": age})


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
