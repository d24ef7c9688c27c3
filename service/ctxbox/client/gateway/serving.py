"""Runs the gateway on a thread of its own, for as long as a command runs."""

import asyncio
import contextlib
import socket
import ssl
import threading
from collections.abc import Callable, Iterator

import uvicorn

from ctxbox.agents.wrapping import CannotWrapError, Route
from ctxbox.client.gateway.guards import LOOPBACK, Guard, can_check_callers
from ctxbox.client.gateway.proxy import Proxy, Upstream
from ctxbox.client.gateway.rewriting import Rewriter
from ctxbox.client.gateway.tally import Tally
from ctxbox.client.http import tls
from ctxbox.client.http.proxies import proxy_for

_KEEP_ALIVE_SECONDS = 3600  # the agent closes an idle connection first, so none closes under a request


@contextlib.contextmanager
def serve(route: Route, rewriter: Rewriter, tally: Tally) -> Iterator[str]:
    """Yields the gateway's address. Raises a `CtxboxError` if it could not serve this route safely."""
    if route.address_is_public and not can_check_callers():
        raise CannotWrapError("this system does not say whose a connection is, so other users could use the gateway")
    upstream = None
    if route.upstream:
        proxy_for(route.upstream({}))  # an unusable proxy must show now, and not at the first request
        upstream = Upstream(route.upstream, _tls_context(route.ca_file))
    with socket.create_server((LOOPBACK, 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # a stream's small events must not wait
        guard = Guard(listener.getsockname()[1], checks_caller=route.address_is_public)
        proxy = Proxy(route, guard, rewriter, tally, upstream)
        server = uvicorn.Server(_config(proxy))

        async def run() -> None:
            await server.serve([listener])
            await proxy.close()

        thread = threading.Thread(target=lambda: asyncio.run(run()), daemon=True)
        thread.start()
        try:
            yield guard.url
        finally:
            server.should_exit = True
            thread.join()


@contextlib.contextmanager
def repeating(work: Callable[[], None], every_seconds: float) -> Iterator[None]:
    """Does the work now and then, and once more at the end."""
    ended = threading.Event()

    def run() -> None:
        while not ended.wait(every_seconds):
            work()
        work()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _config(proxy: Proxy) -> uvicorn.Config:
    """It logs nothing: the terminal is the agent's, and a request holds credentials."""
    return uvicorn.Config(
        proxy,
        http="h11",
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="critical",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=1,
    )


def _tls_context(ca_file: str | None) -> ssl.SSLContext:
    context = tls.tls_context(None)
    if ca_file:
        try:
            context.load_verify_locations(cadata=tls.read_authorities(ca_file))
        except ssl.SSLError:
            raise CannotWrapError(f"{ca_file} holds no usable certificate") from None
    return context
