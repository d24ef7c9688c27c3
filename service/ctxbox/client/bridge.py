"""Carries MCP between an agent's stdio and the server's HTTP, message for message, in either protocol generation."""

import contextlib
import json
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import IO
from urllib.parse import quote

import httpx2

from ctxbox.base.errors import BusyError, CtxboxError, DeniedError, UnavailableError, VersionError
from ctxbox.client import handshake
from ctxbox.client.http.connection import Cancellation, Server, require_login, workspace_headers
from ctxbox.client.sync.ahead import warming_on_prompts
from ctxbox.client.sync.calls import Message, demand_in, send_with_workspace, uses_workspace
from ctxbox.client.sync.progress import StillSyncingError
from ctxbox.client.sync.workspaces import Workspaces
from ctxbox.config.opting_out import opt_out_file, refuse_if_opted_out
from ctxbox.git.project import is_project
from ctxbox.protocol.workspace import Demand

_MAX_PARALLEL_REQUESTS = 128
_SILENCE_SECONDS = 90  # the server pings every 15 s on a long call
_HANDSHAKE_SECONDS = 3  # an agent waits for its MCP servers when it starts, and soon gives up on one
_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_PARSE_ERROR, _SERVER_ERROR = -32700, -32000
_OUTSIDE_CHECKOUT = (
    "{folder} is in no git checkout, so ctxbox does not upload it, and nothing was run. "
    "Use your own tools here; the user can allow the upload with `ctxbox init` in that folder"
)


class Bridge:
    def __init__(self, folder: str, output: IO[bytes], *, is_global: bool = False) -> None:
        """`is_global` says that the user's own settings started it, so nobody chose to wire this folder."""
        self._is_global = is_global
        self._folder, self._workspace, self._output = folder, workspace_headers(folder), output
        self._writing = threading.Lock()
        self._calls: dict[str, Cancellation] = {}
        self._link: tuple[Server, Workspaces] | None = None
        self._agreed_version: str | None = None

    def run(self, lines: IO[bytes]) -> None:
        """Until the agent closes its end, which also cancels its calls."""
        with ThreadPoolExecutor(_MAX_PARALLEL_REQUESTS) as threads, warming_on_prompts(self._folder_in_use, self._warm):
            try:
                for line in lines:
                    if line.strip():
                        self._dispatch(line, threads)
            finally:
                for call in list(self._calls.values()):
                    call.set()

    def _dispatch(self, line: bytes, threads: ThreadPoolExecutor) -> None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            message = None
        match message:
            case {"method": str(), "id": call_id}:
                call = self._calls[str(call_id)] = Cancellation()
                threads.submit(self._answer, message, line, call)
            case {"method": "notifications/cancelled", "params": {"requestId": call_id}}:
                if cancelled := self._calls.get(str(call_id)):
                    cancelled.set()
            case dict():
                pass  # the server keeps no session, so other notifications would tell it nothing
            case _:
                self._send({"id": None, "error": {"code": _PARSE_ERROR, "message": "expected one JSON-RPC message"}})

    def _answer(self, request: Message, body: bytes, call: Cancellation) -> None:
        try:
            self._forward(request, body, call)
        except Exception as error:  # the agent would wait for ever on a request left unanswered
            if not isinstance(error, StillSyncingError):
                self._link = None  # the user may log in again meanwhile
            words = str(error) if isinstance(error, CtxboxError) else f"the ctxbox bridge failed: {error!r}"
            if call.is_set:
                return
            if request["method"] == "tools/call":
                result = {"content": [{"type": "text", "text": words}], "isError": True, "resultType": "complete"}
                self._send({"id": request["id"], "result": result})
            else:
                self._send({"id": request["id"], "error": {"code": _SERVER_ERROR, "message": words}})
        finally:
            self._calls.pop(str(request["id"]), None)

    def _forward(self, request: Message, body: bytes, call: Cancellation) -> None:
        if request["method"] in handshake.ANSWERS and opt_out_file(self._folder):
            self._send({"id": request["id"], "result": handshake.with_nothing_on_offer(request)})
            return
        refuse_if_opted_out(self._folder)
        server, workspaces = self._link = self._link or self._connect()
        if uses_workspace(request):
            send_with_workspace(workspaces, request, partial(self._exchange, server, request, call), self._send, call)
        elif request["method"] in handshake.ANSWERS:
            self._greet(server, request, call, body)
        else:
            self._exchange(server, request, call, body)

    def _greet(self, server: Server, request: Message, call: Cancellation, body: bytes) -> None:
        """Passes on a request of the handshake, and answers it here if the server is away."""
        try:
            self._exchange(server, request, call, body, seconds=_HANDSHAKE_SECONDS)
        except VersionError:
            raise  # waiting will not mend it
        except (UnavailableError, BusyError):
            self._link = None  # the user may log in again before the first call
            result = handshake.ANSWERS[request["method"]](request)
            self._agreed_version = result.get("protocolVersion", self._agreed_version)
            self._send({"id": request["id"], "result": result})

    def _folder_in_use(self) -> str:
        link = self._link
        return link[1].folder if link else self._folder

    def _may_upload(self) -> bool:
        return not self._is_global or is_project(self._folder)

    def _warm(self) -> None:
        if opt_out_file(self._folder) or not self._may_upload():
            return
        _, workspaces = self._link = self._link or self._connect()
        try:
            workspaces.warm()
        except (DeniedError, UnavailableError):
            self._link = None  # the user may log in again before the first call
            raise

    def _connect(self) -> tuple[Server, Workspaces]:
        server = Server(require_login())
        return server, Workspaces(server, self._folder, stays=True)

    def _exchange(
        self, server: Server, request: Message, call: Cancellation, body: bytes, seconds: float = _SILENCE_SECONDS
    ) -> Demand | None:
        """Passes the server's messages on, except a demand for a mirror."""
        demand = None
        headers, answered = self._headers(request), False
        with server.request("POST", "/mcp", body, headers, seconds=seconds, cancellation=call) as response:
            for content in _contents(response):
                message = _json_rpc(content)
                if message is None:
                    raise server.failure(response.status_code, content)
                if "method" not in message:
                    answered, message["id"] = True, request["id"]  # a refusal of unparsable JSON has none
                    if request["method"] == "initialize":
                        self._agreed_version = message.get("result", {}).get("protocolVersion")
                if not (demand := demand or demand_in(message)):
                    self._send(message)
        if not answered:
            raise UnavailableError(f"the ctxbox server at {server.url} stopped before it answered")
        if demand and not self._may_upload():
            raise DeniedError(_OUTSIDE_CHECKOUT.format(folder=self._folder))
        return demand

    def _headers(self, request: Message) -> dict[str, str]:
        headers = {"Accept": "application/json, text/event-stream", **self._workspace}
        match request.get("params"):
            case {"_meta": dict(meta), **params} if _VERSION_KEY in meta:
                headers["MCP-Protocol-Version"] = quote(str(meta[_VERSION_KEY]))
                headers["Mcp-Method"] = quote(request["method"])
                if "name" in params:
                    headers["Mcp-Name"] = quote(str(params["name"]))
            case _ if self._agreed_version:
                headers["MCP-Protocol-Version"] = self._agreed_version
        return headers

    def _send(self, message: Message) -> None:
        line = json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"
        with self._writing, contextlib.suppress(OSError):  # the agent has gone, and its end of stdin follows
            self._output.write(line)
            self._output.flush()


def _contents(response: httpx2.Response) -> Iterator[bytes]:
    if response.headers.get("Content-Type", "").startswith("text/event-stream"):
        yield from (event.data.encode() for event in httpx2.EventSource(response) if event.data.strip())
    else:
        yield response.read()


def _json_rpc(content: bytes) -> Message | None:
    with contextlib.suppress(ValueError):
        message = json.loads(content)
        if isinstance(message, dict) and "jsonrpc" in message:
            return message
    return None
