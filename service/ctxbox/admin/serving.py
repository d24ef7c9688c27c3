"""Runs the server in this process."""

import asyncio
import contextlib
import ctypes
import logging
import signal
import socket
import sys
from collections.abc import Callable
from functools import partial

import uvicorn

from ctxbox.admin.bootstrap import prepare_database
from ctxbox.admin.listening import bind, http_config, running_app, serve_until_stopped
from ctxbox.config.cluster import load_cluster_settings
from ctxbox.config.server import Settings
from ctxbox.sandbox.docker.backend import open_docker
from ctxbox.server.logs import configure_logging
from ctxbox.server.services import open_services

_log = logging.getLogger(__name__)

_THREAD_SLICE_SECONDS = 0.0005  # how long a busy thread may hold up the event loop each time that it wakes
_M_MMAP_THRESHOLD = -3  # from malloc.h
_LARGE_BLOCK_BYTES = 2**20


def serve(settings: Settings) -> None:
    """Blocks until a signal ends it. Calls in progress get time to finish."""
    configure_logging(settings.log_level)
    sys.setswitchinterval(_THREAD_SLICE_SECONDS)
    _return_large_blocks()
    cluster = load_cluster_settings()
    host = "::" if cluster and ":" in cluster.pod_address else settings.host
    # First, so that a port in use is known before any building.
    with bind(host, settings.port, stall_seconds=settings.body_stall_seconds) as listener:
        database_url = prepare_database(settings, _log.info)
        if cluster:
            from ctxbox.admin.cluster_serving import serve_in_cluster  # its libraries are slow to load

            serving = serve_in_cluster(settings, cluster, database_url, listener)
        else:
            serving = _serve_alone(settings, database_url, listener)
        with asyncio.Runner(loop_factory=_loop_factory()) as runner:
            runner.run(serving)
    _log.info("stopped")


async def _serve_alone(settings: Settings, database_url: str, listener: socket.socket) -> None:
    async with (
        open_services(settings, database_url, partial(open_docker, settings)) as services,
        running_app(services) as app,
    ):
        # Uvicorn raises the signal again once it has stopped, which would skip our own clean-up.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: None)
        server = uvicorn.Server(http_config(app, shutdown_seconds=settings.shutdown_seconds))
        await serve_until_stopped(server, listener)


def _return_large_blocks() -> None:
    """Left alone, glibc raises this threshold to 32 MiB, and then keeps the memory of outputs that are long gone."""
    with contextlib.suppress(AttributeError, OSError, TypeError):  # another C library
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK_BYTES)


def _loop_factory() -> Callable[[], asyncio.AbstractEventLoop]:
    if sys.platform == "win32":
        return asyncio.new_event_loop
    import uvloop

    return uvloop.new_event_loop
