"""Issuing, listing and revoking tokens, for an administrator on the server or on a laptop."""

from datetime import timedelta
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_jsonable_python

from ctxbox.base.errors import InvalidInputError, NotFoundError
from ctxbox.store.tokens import Tokens
from ctxbox.workspace.host_paths import HostPaths


class Grant(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt `expires_days` must not give a token that lasts for ever

    user: str
    roots: list[str] = Field([], max_length=1000)
    admin: bool = False
    metrics: bool = False
    expires_days: float | None = Field(None, gt=0, le=36_500)


class TokenOffice:
    def __init__(self, tokens: Tokens, host_paths: HostPaths) -> None:
        self._tokens = tokens
        self._host_paths = host_paths

    async def issue(self, grant: Grant) -> str:
        if grant.metrics and (grant.admin or grant.roots):
            raise InvalidInputError("a token for metrics can do nothing else, so it takes neither --admin nor --root")
        for root in grant.roots:
            if not root.startswith("/") or "\0" in root:
                raise InvalidInputError(f"a root is an absolute path on the server's host, and {root!r} is not")
        roots = [self._host_paths.resolve(root) for root in grant.roots]
        lifetime = timedelta(days=grant.expires_days) if grant.expires_days else None
        return await self._tokens.create(
            grant.user, roots=roots, is_admin=grant.admin, is_metrics_only=grant.metrics, lifetime=lifetime
        )

    async def records(self) -> list[dict[str, Any]]:
        """As JSON, without their secrets."""
        return [to_jsonable_python(record) for record in await self._tokens.records()]

    async def revoke(self, target: str) -> list[str]:
        revoked = await self._tokens.revoke(target)
        if not revoked:
            raise NotFoundError("no token or user matches; see `ctxbox token list`")
        return revoked
