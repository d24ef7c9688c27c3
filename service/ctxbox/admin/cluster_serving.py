"""Runs a server as one of a cluster: it also listens to its peers, and leaves without failing a call."""

import asyncio
import contextlib
import signal
from collections.abc import Iterator
from functools import partial
from socket import socket

import uvicorn
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ctxbox.admin.listening import bind, http_config, running_app, serve_until_stopped
from ctxbox.app.membership import Membership
from ctxbox.config.cluster import PEER_PORT, ClusterSettings
from ctxbox.config.server import MAX_TIMEOUT_MS, Settings
from ctxbox.sandbox.kubernetes.api import Api
from ctxbox.sandbox.kubernetes.backend import KubernetesBackend, opened
from ctxbox.server.cluster import peer_tls
from ctxbox.server.cluster.forwarding import Forwarding, from_peers
from ctxbox.server.services import open_services
from ctxbox.store.cluster import ClusterStore, Peer

_DRAIN_SECONDS = MAX_TIMEOUT_MS // 1000 + 30  # the chart's grace period is longer


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


async def serve_in_cluster(settings: Settings, cluster: ClusterSettings, database_url: str, listener: socket) -> None:
    tls = peer_tls.as_client(cluster.peer_secret)
    async with contextlib.AsyncExitStack() as stack:
        api = await stack.enter_async_context(contextlib.aclosing(Api()))
        backend = KubernetesBackend(api, settings, cluster)
        services = await stack.enter_async_context(open_services(settings, database_url, lambda _: opened(backend)))
        membership = Membership(
            ClusterStore(services.database),
            _myself(cluster),
            services.mirrors,
            withdraw=api.mark_unready,
            is_fit=lambda: backend.is_fit and not backend.is_cordoned,
        )
        forwarding = Forwarding(membership, tls, stall_seconds=settings.body_stall_seconds)
        stack.push_async_callback(forwarding.aclose)
        app = await stack.enter_async_context(running_app(services, forwarding))
        with bind(cluster.pod_address, PEER_PORT, stall_seconds=settings.body_stall_seconds) as peer_listener:
            await _listen(app, membership, cluster, (listener, peer_listener))


def _myself(cluster: ClusterSettings) -> Peer:
    host = f"[{cluster.pod_address}]" if ":" in cluster.pod_address else cluster.pod_address
    return Peer(cluster.pod, cluster.node, f"{host}:{PEER_PORT}")


async def _listen(
    app: ASGIApp, membership: Membership, cluster: ClusterSettings, listeners: tuple[socket, socket]
) -> None:
    """The listeners are the users', then the peers'. Until a signal, and the end of the calls then in progress."""
    ending = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, ending.set)
    configure = partial(http_config, shutdown_seconds=_DRAIN_SECONDS)
    for_users = _Server(configure(_closing_once_leaving(app, membership)))
    for_peers = _Server(configure(from_peers(app), forwarded_allow_ips="*", **peer_tls.as_server(cluster.peer_secret)))
    try:
        async with asyncio.TaskGroup() as tasks:
            for server, listener in zip((for_users, for_peers), listeners, strict=True):
                listener.listen()
                tasks.create_task(serve_until_stopped(server, listener))
            await membership.join()
            await ending.wait()
            await membership.begin_leaving()
            await asyncio.sleep(cluster.notice_seconds)
            for_users.should_exit = for_peers.should_exit = True
    finally:
        await membership.leave()


def _closing_once_leaving(app: ASGIApp, membership: Membership) -> ASGIApp:
    """So that no busy client is about to reuse a connection just as the server closes it."""

    async def closing(scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if membership.is_leaving and message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (b"connection", b"close")]
            await send(message)

        await app(scope, receive, sending)

    return closing
