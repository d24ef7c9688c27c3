"""What must exist before the server, or an administrator's command, can start. Blocking."""

import contextlib
from collections.abc import Callable

from ctxbox.admin.own_postgres import ensure_postgres
from ctxbox.config.server import Settings
from ctxbox.sandbox.docker.builder import Builder
from ctxbox.sandbox.docker.engine import Engine
from ctxbox.store.schema import migrate


def prepare_database(settings: Settings, report: Callable[[str], None]) -> str:
    """The URL of a running database with the current schema."""
    url = settings.database_url
    if url is None:
        with contextlib.closing(Engine()) as engine:
            url = ensure_postgres(engine, Builder(engine, settings, report), settings.state_dir)
    migrate(url)
    return url
