"""What passes through the gateway, who may use it, and how `wrap` runs its command. Our server is away."""

import gzip
import json
import os
import signal
import socket
import threading
from types import SimpleNamespace

import httpx2
import pytest

from ctxbox.client.gateway import guards
from ctxbox.client.gateway.usage import UsageMeter
from tests.support.developer import Developer
from tests.support.http_stub import http_stub
from tests.support.projects import write
from tests.support.wrapping import KEY, long_history, wrapping

SESSION = {"session-id": "s1"}


@pytest.fixture(scope="module")
def setting(tmp_path_factory):
    model = SimpleNamespace(requests=[], answer=None)

    def answer(request, body):
        model.requests.append(SimpleNamespace(path=request.path, headers=request.headers, body=body))
        return model.answer(request) if model.answer else (200, "application/json", b"{}")

    with http_stub(answer) as model.url, http_stub(lambda *_: (503, "text/plain", b"")) as away:
        model.developer = Developer(tmp_path_factory.mktemp("laptop"), away)
        with wrapping(model.developer, f"{model.url}/company") as model.gateway:
            yield model


@pytest.fixture
def model(setting):
    setting.requests.clear()
    setting.answer = None
    return setting


@pytest.mark.parametrize(
    "body",
    [
        b'{ "input" : [{"role":"user","content":"caf\\u00e9 \\ud83d"}], "new_field": 1.50 }',
        b'{"input": [{"role": "oracle", "content": [7]}]}',
        b"\xff not JSON",
        json.dumps(long_history().request).encode(),  # it cannot be stored
    ],
    ids=["short", "unknown", "broken", "long"],
)
def test_a_request_passes_byte_for_byte_with_its_headers_to_the_address_that_the_agent_had(model, body):
    headers = SESSION | {"x-api-key": KEY, "anthropic-beta": "a,b", "x-unknown": "1", "user-agent": "agent/1"}
    assert model.gateway.post("/v1/responses?beta=true&a=%2F", body, headers).status_code == 200
    (received,) = model.requests
    assert (received.path, received.body) == ("/company/v1/responses?beta=true&a=%2F", body)
    assert {name: received.headers[name] for name in headers} == headers
    assert received.headers["host"] == model.url.removeprefix("http://")


def test_an_error_passes_with_its_status_headers_and_encoding(model):
    packed = gzip.compress(b'{"error": "slow down"}')

    def answer(request):
        request.wfile.write(
            b"HTTP/1.0 429 Slow\r\nretry-after: 7\r\ncontent-encoding: gzip\r\nx-a: 1\r\nx-a: 2\r\n\r\n"
        )
        request.wfile.write(packed)

    model.answer = answer
    reply = model.gateway.post("/v1/responses", b"{}", SESSION)
    assert (reply.status_code, reply.json(), reply.headers["retry-after"]) == (429, {"error": "slow down"}, "7")
    assert reply.headers.get_list("x-a") == ["1", "2"] and len(model.requests) == 1


def test_a_stream_is_not_buffered_and_ends_when_the_agent_hangs_up(model):
    closed = threading.Event()

    def answer(request):
        request.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-type: text/event-stream\r\n\r\nevent: ping\n\n")
        if request.rfile.read(1) == b"":
            closed.set()

    model.answer = answer
    with httpx2.stream("POST", f"{model.gateway.url}/v1/responses", trust_env=False, timeout=60) as reply:
        assert next(reply.iter_raw()) == b"event: ping\n\n"
    assert closed.wait(60)


def test_a_stream_that_breaks_does_not_look_complete(model):
    def answer(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nhi\r\n")

    model.answer = answer
    with pytest.raises(httpx2.RemoteProtocolError):
        model.gateway.post("/v1/responses", b"{}", SESSION)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"authorization": "Bearer a-gateway-token"}, 200),
        ({"origin": "https://page.example"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
        ({"host": "rebound.example"}, 403),
        ({"upgrade": "websocket", "connection": "upgrade"}, 426),
    ],
)
def test_pages_and_websockets_are_turned_away(model, headers, status):
    assert model.gateway.post("/v1/responses", b"{}", headers).status_code == status
    assert len(model.requests) == (status == 200)


def test_the_port_alone_is_of_no_use(model):
    bare = model.gateway.url.rpartition("/")[0]
    assert bare.startswith("http://127.0.0.1:")
    for path in ("/v1/responses", f"/{'0' * 32}/v1/responses"):
        assert httpx2.post(bare + path, trust_env=False, timeout=60).status_code == 403
    assert not model.requests


def test_an_address_on_a_command_line_serves_only_this_user(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()) as caller:
        port, caller_port = listener.getsockname()[1], caller.getsockname()[1]
        guard = guards.Guard(port, checks_caller=True)
        request = (f"{guard.prefix}/responses".encode(), {"host": f"127.0.0.1:{port}"})
        assert guard.refusal(*request, caller.getsockname()) is None
        another_user = os.getuid() + 1
        monkeypatch.setattr(os, "getuid", lambda: another_user)
        assert "only the command" in guard.refusal(*request, caller.getsockname())
        # As on macOS and Windows.
        assert guards.is_held_by_our_processes(caller_port, port)
        assert not guards.is_held_by_our_processes(caller_port + 1, port)


def test_the_command_keeps_its_exit_code_and_the_gateway_ends_with_it(model):
    usage = {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 900}}
    model.answer = lambda request: (200, "application/json", json.dumps({"usage": usage}).encode())
    with wrapping(model.developer, model.url, HTTPS_PROXY=model.url, NO_PROXY="a.example") as gateway:
        gateway.send(long_history())
        gateway.process.stdin.write("42\n")
    assert gateway.process.returncode == 42 and gateway.env["NO_PROXY"] == "a.example,127.0.0.1"
    assert "0 folds in 1 request; the provider read 900 of 1,000 input tokens from its cache (90%)" in gateway.stderr
    assert "held back" in gateway.stderr and "HTTP 503" in gateway.stderr and KEY not in gateway.stderr
    with pytest.raises(httpx2.ConnectError):
        gateway.send(long_history())


def test_a_signal_reaches_the_command(model):
    with wrapping(model.developer, model.url) as gateway:
        gateway.post("/v1/models", b"", {})  # by now, `wrap` waits for the command
        gateway.process.terminate()
        assert gateway.process.wait(60) == 128 + signal.SIGTERM
    assert "no model request came through" in gateway.stderr


@pytest.mark.parametrize(
    ("env", "reason"), [({"CTXBOX_TOKEN": ""}, "not logged in"), ({"CODEX_HOME": "nowhere"}, "signed in")]
)
def test_what_cannot_be_folded_safely_runs_unchanged(model, env, reason):
    with wrapping(model.developer, model.url, **env) as wrapped:
        assert wrapped.words == []
    assert "unchanged" in wrapped.stderr and reason in wrapped.stderr and wrapped.process.returncode == 0


@pytest.mark.parametrize(
    ("name", "notice"), [("claude", "run `ctxbox init`"), ("start.sh", "nothing is folded unless")]
)
def test_claude_code_or_an_unknown_command_gets_the_mod_and_no_gateway_unless_a_policy_forbids(name, notice, tmp_path):
    developer = Developer(tmp_path)
    with wrapping(developer, "", name, CLAUDE_CODE_PLUGIN_DIRS="mine") as wrapped:
        mine, ours = wrapped.env["CLAUDE_CODE_PLUGIN_DIRS"].split(os.pathsep)
    assert mine == "mine" and os.path.isfile(f"{ours}/hooks/ctxbox.js") and "ANTHROPIC_BASE_URL" not in wrapped.env
    assert notice in wrapped.stderr
    write(developer.home, {".claude/remote-settings.json": '{"disableSideloadFlags": true}'})
    with wrapping(developer, "", name) as wrapped:
        assert "CLAUDE_CODE_PLUGIN_DIRS" not in wrapped.env


def test_wrap_says_at_the_start_what_will_not_work(tmp_path):
    def first_lines(name="codex", config=""):
        with wrapping(developer, nowhere, name, config=config) as wrapped:
            pass
        return wrapped.stderr.partition("no model request")[0]

    with http_stub(lambda *_: (503, "text/plain", b"")) as nowhere:
        developer = Developer(tmp_path, nowhere)
        said = first_lines()
        assert "run `ctxbox init`" in said and "folding requests" not in said
        developer.run("ctxbox", "init", "--agent", "codex")
        said = first_lines()
        assert "folding requests" in said and "until you trust them" in said
        trust = f'[hooks.state."{developer.project}/.codex/hooks.json:session_start:0:0"]\ntrusted_hash = "sha256:1"'
        assert "trust" not in first_lines(config=trust)
        assert "without folding: Gemini CLI offers no way to fold" in first_lines("gemini")
        (developer.project / ".ctxbox.toml").write_text("fold = false")
        assert "without folding: this project's .ctxbox.toml has fold = false" in first_lines()


@pytest.mark.parametrize("piece", [1, 7, 10_000])
@pytest.mark.parametrize("encoding", ["", "gzip"])
def test_usage_is_read_however_a_stream_is_cut(encoding, piece):
    events = [
        {"response": {"usage": None}},
        {"delta": 'the word "usage"'},
        {"response": {"usage": {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 80}}}},
    ]
    stream = "".join(f"event: e\r\ndata: {json.dumps(event)}\r\n\r\n" for event in events).encode()
    stream = gzip.compress(stream) if encoding else stream
    meter = UsageMeter(encoding)
    for start in range(0, len(stream), piece):
        meter.feed(stream[start : start + piece])
    assert meter.figures() == (100, 80)
