"""Builds the server's long-lived parts, and gives each use case the ones that it needs."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Any

from ctxbox.app.admission import Admission
from ctxbox.app.hooks.answers import Router
from ctxbox.app.hooks.events import Events
from ctxbox.app.offload import Offload
from ctxbox.app.runs.execute import Executor
from ctxbox.app.runs.local_runs import LocalRuns
from ctxbox.app.runs.warming import Warming
from ctxbox.app.runs.workspaces import Workspaces
from ctxbox.app.sessions.folds import Folds
from ctxbox.app.sessions.lookup import SessionLookup
from ctxbox.app.sessions.summaries import Summaries
from ctxbox.app.tokens import TokenOffice
from ctxbox.app.tools.batch import Batches
from ctxbox.app.tools.fetch import Fetching
from ctxbox.app.tools.index import Indexing
from ctxbox.app.tools.notes import Notes
from ctxbox.app.tools.read import Reading
from ctxbox.app.tools.scripts import Scripts
from ctxbox.app.tools.search import Searching
from ctxbox.app.tools.statistics import Statistics
from ctxbox.base.background import Background
from ctxbox.base.documents import Limits
from ctxbox.base.errors import UnavailableError
from ctxbox.config.server import Settings
from ctxbox.outputs.output_store import OutputStore
from ctxbox.sandbox.backend import Backend
from ctxbox.sandbox.pooled_runner import PooledRunner
from ctxbox.sandbox.runner import Runner
from ctxbox.scheduling.workers import FairThreads, TextWorkers
from ctxbox.server.telemetry import Telemetry
from ctxbox.store.database import Database, open_database
from ctxbox.store.executions import Execution, ExecutionLog, deployment_id
from ctxbox.store.savings import SavingsStore
from ctxbox.store.tokens import Tokens
from ctxbox.workspace.host_paths import HostPaths
from ctxbox.workspace.mirror.store import Mirrors

OpenBackend = Callable[[str], contextlib.AbstractAsyncContextManager[Backend[Any]]]  # takes the deployment's id

_BOOKKEEPING_SECONDS = 5


class Services:
    """Only routes and the table of tools see this. A use case never does."""

    def __init__(self, settings: Settings, admission: Admission, database: Database, runner: Runner) -> None:
        self.settings = settings
        self.admission = admission
        self.database = database
        self.runner = runner
        self.background = Background()  # a shutdown cancels this work
        self._bookkeeping = Background()  # and waits for this
        self.telemetry = Telemetry(admission.runs, runner.health)

        self.tokens = Tokens(database)
        self.executions = ExecutionLog(database)
        self.savings = SavingsStore(database)
        workers = TextWorkers(admission.processes)
        limits = Limits(
            quota_bytes=settings.max_outputs_mib_per_user * 2**20,
            retention_days=settings.output_retention_days,
        )
        self.output_store = OutputStore(database, limits, workers)
        self.mirrors = Mirrors(
            str(settings.state_dir.resolve() / "mirrors"),
            quota_mib=settings.mirror_quota_mib,
            idle_seconds=settings.mirror_idle_days * 86400,
            unpacking=admission.unpacking,
        )

        host_paths = HostPaths(settings.workspace_roots, settings.roots_mounted_at)
        self.workspaces = Workspaces(host_paths, self.mirrors, settings.secret_patterns)
        self.token_office = TokenOffice(self.tokens, host_paths)
        self.lookup = SessionLookup(database)
        self.summaries = Summaries(database, admission.loaded_sessions)
        self.offload = Offload(self.output_store, workers)
        self.warming = Warming(runner, self.executions, self.background, idle_seconds=settings.pool_idle_seconds)
        self.executor = Executor(runner, admission, settings, self._record, self.warming.note_job)
        self.statistics = Statistics(database, self.savings, self._bookkeeping)

        self.scripts = Scripts(self.executor, self.offload, self.output_store)
        self.batches = Batches(self.executor, self.offload, self.output_store)
        self.indexing = Indexing(self.executor, self.offload, self.output_store, admission.indexing)
        self.fetching = Fetching(self.executor, self.offload, self.output_store, admission, settings)
        self.searching = Searching(database, self.output_store, self.summaries)
        self.folds = Folds(database, self.output_store, self.offload, self.lookup)
        self.reading = Reading(self.output_store, self.folds)
        self.notes = Notes(database)
        self.local_runs = LocalRuns(self.offload, self.lookup, self.savings)
        router = Router(database, self.offload, self.savings, settings)
        keep_ended = settings.session_retention_days > 0
        self.events = Events(database, router, self.summaries, self.warming, keep_ended=keep_ended)

    async def flush(self) -> None:
        """Writes the records that were left for after the reply."""
        await self.executions.flush()
        await self.savings.flush()

    async def close(self) -> None:
        await self.background.finish()
        await self._bookkeeping.finish(seconds=_BOOKKEEPING_SECONDS)
        with contextlib.suppress(UnavailableError):
            await self.flush()

    def _record(self, user: str, execution: Execution) -> None:
        self.executions.add(execution)
        self._bookkeeping.after_reply(lambda: self.telemetry.executed(user, execution))


@contextlib.asynccontextmanager
async def open_services(settings: Settings, database_url: str, open_backend: OpenBackend) -> AsyncIterator[Services]:
    admission = Admission(settings)
    asyncio.get_running_loop().set_default_executor(FairThreads(admission.threads))
    async with (
        open_database(database_url, admission.connections) as database,
        open_backend(await deployment_id(database)) as backend,
    ):
        runner = PooledRunner(backend, admission.container_starts(backend.cpus), settings)
        services = Services(settings, admission, database, runner)
        async with contextlib.AsyncExitStack() as closing:
            closing.push_async_callback(runner.close)
            closing.push_async_callback(services.close)  # first: containers have a reaper, and records have none
            yield services
