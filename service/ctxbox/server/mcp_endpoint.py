"""`/mcp`, for both protocol generations and with no state between requests, so restarts and replicas go unnoticed."""

import asyncio
import contextlib
import uuid
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import quote

import pydantic_core
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types import CLIENT_CAPABILITIES_META_KEY, PROTOCOL_VERSION_META_KEY
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from ctxbox.config.server import MAX_REQUEST_BYTES
from ctxbox.server.bodies import read_body
from ctxbox.server.mcp_server import build_mcp_server
from ctxbox.server.services import Services

_CallKey = tuple[str, str | None, str]
_ENVELOPE = {PROTOCOL_VERSION_META_KEY: MODERN_PROTOCOL_VERSIONS[0], CLIENT_CAPABILITIES_META_KEY: {}}
_EMPTY_STREAM = {"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"text/event-stream")]}


class McpEndpoint:
    """A 2025 client's tool call is served as a 2026 one, whose reply it can read: the SDK's 2025 path builds a whole
    session for each stateless request, which takes longer than running the script.

    A 2026 client cancels a call by disconnecting, and the SDK sees to that. A 2025 client sends a notification in
    another request, which the stateless SDK cannot match to its call: this does, by turning it into a disconnect.
    """

    def __init__(self, services: Services) -> None:
        self._manager = StreamableHTTPSessionManager(
            build_mcp_server(services), stateless=True, max_request_body_size=MAX_REQUEST_BYTES
        )
        self._calls: dict[_CallKey, asyncio.Future[Message]] = {}

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._manager.run():
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        body, version = await read_body(request), request.headers.get("mcp-protocol-version")
        if version is not None and version not in HANDSHAKE_PROTOCOL_VERSIONS:
            return await self._manager.handle_request(scope, _replaying(body, receive), send)

        match message := _parse(body):
            case {"method": "initialize"}:
                send = _with_session_id(send)
            case {"method": "notifications/cancelled", "params": {"requestId": cancelled}}:
                if (call := self._calls.get(_key(request, cancelled))) and not call.done():
                    call.cancel()
            case {"method": "tools/call", "id": call_id, "params": {"name": str()}}:
                return await self._call(request, _key(request, call_id), _as_2026(scope, message), send)
        return await self._manager.handle_request(scope, _replaying(body, receive), send)

    async def _call(self, request: Request, key: _CallKey, body: bytes, send: Send) -> None:
        leaving = self._calls[key] = asyncio.ensure_future(request.receive())
        last: Message | None = None

        async def disconnect() -> Message:
            await asyncio.wait([leaving])
            return {"type": "http.disconnect"}

        async def unless_cancelled(message: Message) -> None:
            nonlocal last
            if not leaving.cancelled():
                last = message
                await send(message)

        try:
            await self._manager.handle_request(request.scope, _replaying(body, disconnect), unless_cancelled)
            # After a cancellation the client is still there, and expects a stream that ends properly.
            if last is None:
                await send(last := _EMPTY_STREAM)
            if last["type"] == "http.response.start" or last.get("more_body"):
                await send({"type": "http.response.body"})
        finally:
            leaving.cancel()
            if self._calls.get(key) is leaving:
                del self._calls[key]


def _parse(body: bytes) -> Any:
    with contextlib.suppress(ValueError):  # the SDK words the refusal
        return pydantic_core.from_json(body)


def _as_2026(scope: Scope, call: dict[str, Any]) -> bytes:
    """Sets the headers of that generation, and returns the body."""
    params, headers = call["params"], MutableHeaders(scope=scope)
    meta = params.get("_meta")
    params["_meta"] = (meta if isinstance(meta, dict) else {}) | _ENVELOPE
    headers["mcp-protocol-version"], headers["mcp-method"] = MODERN_PROTOCOL_VERSIONS[0], call["method"]
    headers["mcp-name"] = params["name"] = quote(params["name"][:80])
    return pydantic_core.to_json(call)


def _key(request: Request, call_id: object) -> _CallKey:
    return request.scope["identity"].token_id, request.headers.get("mcp-session-id"), str(call_id)


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _with_session_id(send: Send) -> Send:
    """The id grants nothing and is never stored. It only tells apart two clients that share a token and a call id."""

    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], (b"mcp-session-id", uuid.uuid4().hex.encode())]
        await send(message)

    return sending
