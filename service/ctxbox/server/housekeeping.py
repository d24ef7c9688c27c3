"""What the server does by the clock. Each task runs apart, so that one that fails holds up no other."""

from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial

from ctxbox.server.services import Services
from ctxbox.store import sessions, sign_ins

_FLUSH_SECONDS = 0.5
_RETENTION_SECONDS = 600


def start_housekeeping(services: Services) -> None:
    background = services.background
    background.spawn(services.output_store.keep_indexing())
    background.repeat(services.flush, every_seconds=_FLUSH_SECONDS)
    for step in _retention(services):
        background.repeat(step, every_seconds=_RETENTION_SECONDS)


def _retention(services: Services) -> list[Callable[[], Awaitable[object]]]:
    settings = services.settings
    age = timedelta(days=settings.execution_retention_days)
    count = settings.max_execution_records
    return [
        partial(services.executions.prune, age=age, count=count),
        partial(services.savings.prune, age=age, count=count),
        partial(services.tokens.prune, age=age),
        partial(sign_ins.prune, services.database),
        partial(
            sessions.enforce_retention,
            services.database,
            retention_days=settings.session_retention_days,
            abandoned_days=settings.abandoned_session_days,
            session_bytes=settings.max_session_mib * 2**20,
            user_bytes=settings.max_sessions_mib_per_user * 2**20,
        ),
        services.output_store.expire,
        services.mirrors.expire,
    ]
