"""Puts a server's services on a port."""

import asyncio
import contextlib
import gc
import logging
import socket
import sys
from collections.abc import AsyncIterator
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from ctxbox.base.errors import UnavailableError
from ctxbox.server.app import build_app
from ctxbox.server.cluster.forwarding import Forwarding
from ctxbox.server.housekeeping import start_housekeeping
from ctxbox.server.mcp_endpoint import McpEndpoint
from ctxbox.server.services import Services

_log = logging.getLogger(__name__)

_KEEP_ALIVE_SECONDS = 75
_UNWINDING_SECONDS = 5


def bind(host: str, port: int, *, stall_seconds: float = 0) -> socket.socket:
    """Opens a listening socket. Linux drops any of its connections whose client takes no bytes for `stall_seconds`."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    if sys.platform == "linux":
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(stall_seconds * 1000))
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        problem = f"cannot listen on {host}:{port}: {error.strerror}; set CTXBOX_PORT or --port"
        raise UnavailableError(problem) from error
    return listener


@contextlib.asynccontextmanager
async def running_app(services: Services, forwarding: Forwarding | None = None) -> AsyncIterator[ASGIApp]:
    start_housekeeping(services)
    mcp = McpEndpoint(services)
    app = build_app(services, mcp, forwarding)
    async with mcp.running():
        gc.freeze()  # full collections then skip the modules, and stop causing pauses
        _log.info("serving MCP at http://%s:%d/mcp", services.settings.host, services.settings.port)
        yield app


def http_config(app: ASGIApp, *, shutdown_seconds: int, **options: Any) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=shutdown_seconds,
        **options,
    )


async def serve_until_stopped(server: uvicorn.Server, listener: socket.socket) -> None:
    """Uvicorn cancels the requests that outlast its grace, but does not wait for them to clean up and be recorded."""
    await server.serve([listener])
    if cancelled := server.server_state.tasks:
        await asyncio.wait(cancelled, timeout=_UNWINDING_SECONDS)
