"""Counts and logs each request and execution, once its reply is on its way. No metric names a user or a path."""

import logging
import time
from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, Info, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ctxbox import __version__
from ctxbox.base.background import replying
from ctxbox.sandbox.runner import Outcome, PoolHealth
from ctxbox.scheduling.fair_share import FairShare
from ctxbox.store.executions import Execution

_log = logging.getLogger(__name__)

_BUCKET_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120, 600)


class Telemetry:
    def __init__(self, runs: FairShare, health: Callable[[], PoolHealth]) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(_PoolCollector(runs, health))
        Info("ctxbox", "This server", registry=registry).info({"version": __version__})
        self._requests = Counter("ctxbox_requests", "HTTP requests", ["route", "status"], registry=registry)
        self._request_seconds = Histogram(
            "ctxbox_request_seconds", "Time to answer", ["route"], registry=registry, buckets=_BUCKET_SECONDS
        )
        self._executions = Counter("ctxbox_executions", "Runs", ["tool", "language", "outcome"], registry=registry)
        self._execution_seconds = Histogram(
            "ctxbox_execution_seconds", "Time to queue and run", ["start"], registry=registry, buckets=_BUCKET_SECONDS
        )

    def executed(self, user: str, run: Execution) -> None:
        if run.outcome == Outcome.UNFINISHED:
            return
        self._executions.labels(run.tool, run.language, run.outcome).inc()
        self._execution_seconds.labels("warm" if run.warm else "cold").observe(run.duration_ms / 1000)
        fields = {"id": run.id, "user": user, "tool": run.tool, "language": run.language, "outcome": run.outcome}
        _log.info("execution", extra={"fields": fields | {"ms": round(run.duration_ms, 1)}})

    def watching(self, app: ASGIApp) -> ASGIApp:
        async def watched(scope: Scope, receive: Receive, send: Send) -> None:
            started = time.perf_counter()
            status = 499  # the client left before any answer

            async def sending(message: Message) -> None:
                nonlocal status
                status = message.get("status", status)
                await send(message)

            try:
                with replying():
                    await app(scope, receive, sending)
            finally:
                self._answered(scope, status, time.perf_counter() - started)

        return watched

    def _answered(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's pattern, never the path that was asked for, in which a client can put anything.
        route = scope["route"].path if "route" in scope else scope.get("instead_of_route", "none")
        self._requests.labels(route, status).inc()
        self._request_seconds.labels(route).observe(seconds)
        level = logging.ERROR if status >= 500 else logging.INFO if status >= 400 else logging.DEBUG
        if _log.isEnabledFor(level):
            identity, client = scope.get("identity"), scope.get("client")
            who = {"user": identity and identity.user, "client": client and client[0]}
            fields = {"route": route, "status": status, **who, "ms": round(seconds * 1000, 1)}
            _log.log(level, "request", extra={"fields": fields})


class _PoolCollector(Collector):
    def __init__(self, runs: FairShare, health: Callable[[], PoolHealth]) -> None:
        self._runs = runs
        self._health = health

    def collect(self) -> Iterator[GaugeMetricFamily]:
        health = self._health()
        yield GaugeMetricFamily("ctxbox_runs_active", "Runs in progress", self._runs.held)
        yield GaugeMetricFamily("ctxbox_runs_limit", "CTXBOX_MAX_RUNS", self._runs.capacity)
        yield GaugeMetricFamily("ctxbox_runs_queued", "Calls waiting for a slot", self._runs.queued)
        yield GaugeMetricFamily("ctxbox_pool_starting", "Containers being started ahead", health.spares_starting)
        yield GaugeMetricFamily("ctxbox_pool_limit", "CTXBOX_POOL_SIZE", health.spare_limit)
        ready = GaugeMetricFamily("ctxbox_pool_ready", "Containers waiting for a call", labels=["language"])
        for language, count in health.spares_ready.items():
            ready.add_metric([language], count)
        yield ready
