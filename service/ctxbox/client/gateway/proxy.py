"""The gateway's HTTP: checks the caller, folds the body, and passes everything else on as it is."""

import asyncio
import contextlib
import ssl
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import httpx2
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from ctxbox.agents.wrapping import Route
from ctxbox.client.gateway.guards import Guard
from ctxbox.client.gateway.rewriting import Rewrite, Rewriter, carries_history
from ctxbox.client.gateway.tally import Tally
from ctxbox.client.gateway.threads import thread_of
from ctxbox.client.gateway.usage import UsageMeter, decompressor
from ctxbox.client.http.proxies import proxy_for

MAX_BODY_BYTES = 256 * 2**20

_CONNECT_SECONDS = 30  # after that, the agent's own timeouts rule
_PER_CONNECTION = frozenset(
    b"connection keep-alive proxy-connection proxy-authorization te trailer transfer-encoding upgrade expect".split()
)


@dataclass(frozen=True)
class Upstream:
    address: Callable[[Mapping[str, str]], str]  # given a request's headers
    tls: ssl.SSLContext


class Proxy:
    """An ASGI application. With no upstream, it answers a body with its folded form, for a plugin to send on."""

    def __init__(self, route: Route, guard: Guard, rewriter: Rewriter, tally: Tally, upstream: Upstream | None) -> None:
        self._route = route
        self._guard = guard
        self._rewriter = rewriter
        self._tally = tally
        self._upstream = upstream
        self._transports: dict[str, httpx2.AsyncHTTPTransport] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with contextlib.suppress(ClientDisconnect):
            response = await self._handle(Request(scope, receive), send)
            if response:
                await response(scope, receive, send)

    async def close(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()

    async def _handle(self, request: Request, send: Send) -> Response | None:
        """Our own answer, or None once the provider's has been passed on."""
        refusal = self._guard.refusal(request.scope["raw_path"], request.headers, request.scope["client"])
        if refusal:
            return _error(403, refusal)
        if request.headers.get("upgrade", "").lower() == "websocket":
            return _error(426, "WebSockets cannot be folded")  # at this status, Codex goes on over HTTP
        body = await _read_body(request)
        if body is None:
            return _error(413, f"the request is over the limit of {MAX_BODY_BYTES:,} bytes")
        rewrite = await asyncio.to_thread(self._rewrite, request, body)
        if self._upstream is None:
            self._tally.add(rewrite)
            return Response(rewrite.body) if rewrite and rewrite.body else Response(status_code=204)

        forwarding = asyncio.create_task(self._forward(self._upstream, request, body, rewrite, send))
        leaving = asyncio.ensure_future(request.receive())  # an agent that hangs up must stop the model too
        try:
            await asyncio.wait((forwarding, leaving), return_when=asyncio.FIRST_COMPLETED)
        finally:
            leaving.cancel()
            forwarding.cancel()
            await asyncio.wait([forwarding])
        return None if forwarding.cancelled() else forwarding.result()

    def _rewrite(self, request: Request, body: bytes) -> Rewrite | None:
        thread = thread_of(request.headers, self._route.thread_headers)
        path = request.scope["path"]
        if request.method != "POST" or thread is None or not carries_history(path):
            return None
        try:
            unpacker = decompressor(request.headers.get("content-encoding", ""))
            return self._rewriter.rewrite(path, thread, unpacker.decompress(body) if unpacker else body)
        except Exception as error:  # whatever goes wrong, the agent's work goes on
            self._rewriter.last_failure = f"a request was not understood ({type(error).__name__}), and passed whole"
            return None

    async def _forward(
        self, upstream: Upstream, request: Request, body: bytes, rewrite: Rewrite | None, send: Send
    ) -> Response | None:
        try:
            answer = await self._send(upstream, request, body, rewrite)
            if answer.status_code == 400 and rewrite and rewrite.untried_fold:
                await answer.aclose()
                thread = rewrite.thread
                self._rewriter.withdraw(thread, rewrite.untried_fold)
                rewrite = await asyncio.to_thread(self._rewrite, request, body)
                answer = await self._send(upstream, request, body, rewrite)
                if answer.status_code == 400:
                    self._rewriter.acquit(thread)
            if answer.is_success and rewrite and rewrite.untried_fold:
                self._rewriter.confirm(rewrite.untried_fold)
        except httpx2.TransportError as error:
            cause = error if isinstance(error, httpx2.ConnectError) else type(error).__name__  # others quote headers
            return _error(502, f"cannot reach the model's address ({cause})")

        headers = [(name, value) for name, value in answer.headers.raw if name.lower() not in _PER_CONNECTION]
        if rewrite and rewrite.body:
            added = self._route.folded_answer_headers.items()
            headers += [(name.encode(), value.encode()) for name, value in added if name not in answer.headers]
        meter = UsageMeter(answer.headers.get("content-encoding", ""))
        try:
            await send({"type": "http.response.start", "status": answer.status_code, "headers": headers})
            async for chunk in answer.aiter_raw():
                meter.feed(chunk)
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
        finally:
            if carries_history(request.scope["path"]):
                self._tally.add(rewrite, *meter.figures())
            await answer.aclose()
        await send({"type": "http.response.body"})
        return None

    async def _send(
        self, upstream: Upstream, request: Request, body: bytes, rewrite: Rewrite | None
    ) -> httpx2.Response:
        address = upstream.address(request.headers)
        target = request.scope["raw_path"].decode().removeprefix(self._guard.prefix)
        if request.scope["query_string"]:
            target += f"?{request.scope['query_string'].decode()}"
        dropped = _PER_CONNECTION | {b"host", b"content-length"}
        if rewrite and rewrite.body:
            body = rewrite.body
            dropped |= {b"content-encoding"}
        if address not in self._transports:
            self._transports[address] = httpx2.AsyncHTTPTransport(verify=upstream.tls, proxy=proxy_for(address))
        outgoing = httpx2.Request(
            request.method,
            address + target,
            headers=[(name, value) for name, value in request.headers.raw if name not in dropped],
            content=body,
            extensions={"timeout": httpx2.Timeout(None, connect=_CONNECT_SECONDS).as_dict()},
        )
        answer = await self._transports[address].handle_async_request(outgoing)
        answer.request = outgoing
        return answer


async def _read_body(request: Request) -> bytes | None:
    """None if it is over the limit."""
    chunks = []
    size_bytes = 0
    async for chunk in request.stream():
        chunks.append(chunk)
        size_bytes += len(chunk)
        if size_bytes > MAX_BODY_BYTES:
            return None
    return b"".join(chunks)


def _error(status: int, message: str) -> Response:
    """In a shape that the agent shows."""
    return JSONResponse({"type": "error", "error": {"type": "api_error", "message": f"ctxbox: {message}"}}, status)
