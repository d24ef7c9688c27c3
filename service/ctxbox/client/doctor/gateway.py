"""Folds a made-up conversation through the real gateway. The model is a mock, and nothing is stored."""

import contextlib
import json
import tempfile
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx2

from ctxbox.agents.wrapping import Launch, Route, ThreadHeaders
from ctxbox.base.errors import CtxboxError
from ctxbox.client.doctor.results import CheckResult, failure, ok, warning
from ctxbox.client.gateway.guards import LOOPBACK
from ctxbox.client.gateway.rewriting import Rewriter
from ctxbox.client.gateway.saved_folds import SavedFolds
from ctxbox.client.gateway.serving import serve
from ctxbox.client.gateway.tally import Tally
from ctxbox.folding.history import Json
from ctxbox.folding.ledger import MemoryArchive

_LINK = "gateway"
_CALLS = 40


class _Echo(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def check_gateway() -> CheckResult:
    sent = json.dumps(_conversation()).encode()
    try:
        with _gateway_to_a_mock() as url, httpx2.Client(trust_env=False, verify=False, timeout=60) as web:
            headers = {"session": "doctor"}
            received = web.post(f"{url}/v1/messages", content=sent, headers=headers).content
            from_a_page = web.post(f"{url}/v1/messages", headers={"Origin": "null"})
    except (CtxboxError, OSError, httpx2.HTTPError) as error:
        return warning(
            _LINK, f"`ctxbox wrap` cannot work here: {error}", f"let ctxbox listen and connect on {LOOPBACK}"
        )
    if b"out_" not in received or len(received) >= len(sent) or from_a_page.status_code != 403:
        return failure(_LINK, "it did not fold a request, or did not refuse a web page", "reinstall ctxbox")
    return ok(_LINK, f"folded a request to a mock model from {len(sent):,} to {len(received):,} bytes")


@contextlib.contextmanager
def _gateway_to_a_mock() -> Iterator[str]:
    with HTTPServer((LOOPBACK, 0), _Echo) as mock, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=mock.handle_request, daemon=True).start()
        route = Route(
            launch=lambda url: Launch(()),
            upstream=lambda headers: f"http://{LOOPBACK}:{mock.server_port}",
            thread_headers=ThreadHeaders("doctor", "session", "subagent"),
            notice="",
            address_is_public=True,
        )
        with serve(route, Rewriter(SavedFolds(Path(folder)), lambda thread: MemoryArchive()), Tally()) as url:
            yield url


def _conversation() -> Json:
    messages: list[Json] = [{"role": "user", "content": "Read the code"}]
    for number in range(_CALLS):
        call = {"type": "tool_use", "id": f"call_{number}", "name": "Read", "input": {"file_path": f"{number}.py"}}
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": "pass\n" * 2000}
        messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    return {"tools": [{"name": "mcp__ctxbox__ctx_read"}], "messages": messages}
