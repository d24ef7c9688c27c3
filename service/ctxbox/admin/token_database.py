"""Tokens straight in the database, as on the server itself. Blocking."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from ctxbox.admin.bootstrap import prepare_database
from ctxbox.admin.own_postgres import has_own_postgres
from ctxbox.app.tokens import Grant, TokenOffice
from ctxbox.app.validation import validating
from ctxbox.client.progress import say
from ctxbox.config.server import load_settings
from ctxbox.store.database import open_database
from ctxbox.store.tokens import Tokens
from ctxbox.workspace.host_paths import HostPaths

T = TypeVar("T")


class TokenDatabase:
    def __init__(self) -> None:
        self._settings = load_settings()

    @property
    def name(self) -> str:
        if self._settings.database_url:
            return "this server, through the database in CTXBOX_DATABASE_URL"
        return f"this machine's own `ctxbox serve`, whose state is in {self._settings.state_dir}"

    def issued(self, token: str) -> bool:
        """Whether the token came from here, even if it has since ended. It never makes a database."""
        if not has_own_postgres(self._settings.state_dir):
            return False
        return any(token.startswith(f"ctxbox_{record['id']}_") for record in self.records())

    def create(self, roots: list[str], **terms: Any) -> str:
        with validating():
            grant = Grant(roots=list(map(os.path.abspath, roots)), **terms)
        return self._run(lambda office: office.issue(grant))

    def records(self) -> list[dict[str, Any]]:
        return self._run(TokenOffice.records)

    def revoke(self, target: str) -> list[str]:
        return self._run(lambda office: office.revoke(target))

    def _run(self, action: Callable[[TokenOffice], Awaitable[T]]) -> T:
        host_paths = HostPaths(self._settings.workspace_roots, self._settings.roots_mounted_at)

        async def run(url: str) -> T:
            async with open_database(url) as database:
                return await action(TokenOffice(Tokens(database), host_paths))

        return asyncio.run(run(prepare_database(self._settings, say)))
