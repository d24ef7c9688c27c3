"""Passes a request to the server on its user's home node, and the answer back as it comes."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing

import httpx2
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from ctxbox.app.membership import Membership
from ctxbox.base.errors import UnavailableError
from ctxbox.server.bodies import patiently
from ctxbox.server.dashboard.access import is_for_browsers
from ctxbox.server.replies import reply_to_error
from ctxbox.store.cluster import Peer

_CONNECT_SECONDS = 2
_RETRY_SECONDS = 0.25
_IDLE_SECONDS = 50  # under a server's keep-alive
_FORWARDED = "ctxbox.forwarded"
_OF_ONE_HOP = frozenset({b"connection", b"keep-alive", b"transfer-encoding", b"te", b"upgrade", b"expect", b"date"})
_LOST = "the node that served you was lost during this call, which may have run and was not repeated; call again"


class _NotSentError(Exception):
    """The peer got none of the request."""


def from_peers(app: ASGIApp) -> ASGIApp:
    """What a peer sends is served here, even if the user has moved since: no request goes round in a circle."""

    async def marking(scope: Scope, receive: Receive, send: Send) -> None:
        await app({**scope, _FORWARDED: True}, receive, send)

    return marking


class Forwarding:
    def __init__(self, membership: Membership, tls: ssl.SSLContext, *, stall_seconds: float) -> None:
        self._membership = membership
        self._stall_seconds = stall_seconds
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=64, keepalive_expiry=_IDLE_SECONDS)
        self._transport = httpx2.AsyncHTTPTransport(verify=tls, limits=limits)

    async def served_elsewhere(self, scope: Scope, receive: Receive, send: Send) -> bool:
        """For a request whose user is known. If false, nothing of it has been read, and it is this server's."""
        if _FORWARDED in scope or scope["path"] == "/metrics" or is_for_browsers(scope["path"]):
            return False
        request = Request(scope, patiently(receive, self._stall_seconds))
        try:
            return await self._forward(request, send)
        except (UnavailableError, HTTPException) as error:
            await (await reply_to_error(request, error))(scope, receive, send)
            return True

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def _forward(self, request: Request, send: Send) -> bool:
        """A peer that cannot be reached soon comes back or is found lost, and the request waits for either."""
        clock = asyncio.get_running_loop().time
        give_up_at = clock() + 2 * self._membership.lost_seconds
        while (peer := await self._membership.server_of(request.scope["identity"].user_id)) != self._membership.myself:
            try:
                await self._relay_until_lost(peer, _Exchange(request, send))
                return True
            except _NotSentError as error:
                if clock() > give_up_at:
                    raise UnavailableError(
                        f"nothing was done, since your server at {peer.address} cannot be reached from its peer "
                        f"({error}); the cluster's network must allow that"
                    ) from error
                await asyncio.sleep(_RETRY_SECONDS)
        return False

    async def _relay_until_lost(self, peer: Peer, exchange: "_Exchange") -> None:
        relay = asyncio.create_task(exchange.relay(self._transport, peer))
        leaving = asyncio.create_task(exchange.client_leaves())
        try:
            with self._membership.watching(peer) as lost:
                await asyncio.wait([relay, leaving, lost], return_when=asyncio.FIRST_COMPLETED)
            has_client_left = leaving.done()
        finally:
            relay.cancel()  # which closes the connection, and so cancels the call there
            leaving.cancel()
            await asyncio.wait([relay, leaving])
        error = None if relay.cancelled() else relay.exception()
        if error and not isinstance(error, httpx2.TransportError | ClientDisconnect):
            raise error
        if has_client_left or exchange.has_answered or isinstance(error, ClientDisconnect):
            return  # an answer that is not whole just breaks off
        if exchange.has_connected:
            raise UnavailableError(_LOST)
        raise _NotSentError(str(error or "") or "no answer")


class _Exchange:
    def __init__(self, request: Request, send: Send) -> None:
        self.has_connected = False
        self.has_answered = False
        self._request = request
        self._send = send
        self._body_read = asyncio.Event()

    async def relay(self, transport: httpx2.AsyncHTTPTransport, peer: Peer) -> None:
        scope = self._request.scope
        target = scope["raw_path"] + (b"?" + scope["query_string"] if scope["query_string"] else b"")
        outgoing = httpx2.Request(
            scope["method"],
            f"https://{peer.address}",
            headers=_end_to_end(scope["headers"]),
            content=self._body(),
            extensions={
                "target": target,
                "timeout": httpx2.Timeout(None, connect=_CONNECT_SECONDS).as_dict(),
                "trace": self._follow,
            },
        )
        if self._request.client:
            outgoing.headers["x-forwarded-for"] = self._request.client.host
        async with aclosing(await transport.handle_async_request(outgoing)) as response:
            self.has_answered = True
            headers = _end_to_end(response.headers.raw)
            await self._send({"type": "http.response.start", "status": response.status_code, "headers": headers})
            async for chunk in response.aiter_raw():
                await self._send({"type": "http.response.body", "body": chunk, "more_body": True})
        await self._send({"type": "http.response.body"})

    async def client_leaves(self) -> None:
        await self._body_read.wait()
        await self._request.receive()

    async def _body(self) -> AsyncIterator[bytes]:
        async for chunk in self._request.stream():
            yield chunk
        self._body_read.set()

    async def _follow(self, step: str, _: object) -> None:
        self.has_connected = self.has_connected or step.endswith("send_request_headers.started")


def _end_to_end(headers: Iterable[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    return [(name.lower(), value) for name, value in headers if name.lower() not in _OF_ONE_HOP]
