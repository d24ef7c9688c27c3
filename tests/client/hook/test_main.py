"""The hook as a process, against a server whose faults the test decides."""

import json
import socket
import ssl
import sys
import threading
from types import SimpleNamespace

import pytest

from ctxbox.protocol.version import OWN_VERSIONS
from tests.support.developer import Developer
from tests.support.http_stub import http_stub
from tests.support.server import eventually

TOKEN = "ghp_" + "q7Zp2Lm9Xv4Kd8Rt1Bn6Wc3Hy5Js0Fg2Ae7U"
WORDS = ("prompt", "last_assistant_message")
CONFIRMED = (200, "application/json", json.dumps({"reply": "answered", **OWN_VERSIONS}).encode())


@pytest.fixture
def stub():
    stub = SimpleNamespace(answer=CONFIRMED, accepted=[], requests=[], speaking=threading.Event())
    stub.speaking.set()

    def answer(request, body):
        stub.requests.append((request.path, request.headers["authorization"]))
        stub.speaking.wait()
        if (result := stub.answer) == CONFIRMED:
            stub.accepted += [json.loads(line) for line in body.split(b"\n")]
        return result

    stub.prompts = lambda: list(
        dict.fromkeys(e["payload"][key] for e in stub.accepted for key in WORDS if key in e["payload"])
    )
    with http_stub(answer) as stub.url:
        yield stub
        stub.speaking.set()


@pytest.fixture
def developer(tmp_path, stub):
    return Developer(tmp_path, stub.url)


def test_an_event_arrives_with_the_facts_of_its_checkout(developer, stub):
    (developer.project / "src").mkdir()
    (developer.project / "AGENTS.md").touch()
    done = developer.hook("SessionStart", agent="codex", source="startup", cwd=str(developer.project / "src"))
    (envelope,) = stub.accepted
    assert (envelope["root"], envelope["branch"], envelope["rules"]) == (str(developer.project), "trunk", ["AGENTS.md"])
    assert (done.stdout, done.stderr, developer.spooled()) == ("answered", "", [])


def test_an_event_that_needs_no_answer_returns_while_the_server_is_still_silent(developer, stub):
    stub.speaking.clear()
    assert developer.hook("Stop", last_assistant_message="one").stdout == ""
    eventually(lambda: stub.requests)
    assert not list(developer.client_home.glob("spool/*/trouble"))  # so it did not wait and give up
    developer.hook("Stop", last_assistant_message="two")
    stub.speaking.set()
    eventually(lambda: not developer.spooled())
    assert stub.prompts() == ["one", "two"]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((500, "text/plain", b"oops"), "HTTP 500"),
        ((401, "application/json", b"{}"), "ctxbox login"),
        ((200, "text/html", b"<h1>Sign in</h1>"), "not from ctxbox"),
        (None, "unavailable"),
    ],
)
def test_an_outage_is_reported_once_and_its_events_follow_in_order(developer, stub, answer, cause):
    stub.answer = answer
    runs = [developer.hook("SessionStart", source="startup")]
    runs += [developer.hook("UserPromptSubmit", prompt=str(number)) for number in range(3)]
    assert cause in json.loads(runs[0].stdout)["systemMessage"]
    assert [run.stdout + run.stderr for run in runs[1:]] == [""] * 3
    assert {file.stat().st_mode & 0o777 for file in developer.spooled()} == {0o600}
    stub.answer = CONFIRMED
    developer.hook("PreCompact")
    assert stub.prompts() == ["0", "1", "2"] and not developer.spooled()


def test_after_silence_only_a_compaction_waits_for_the_server(developer, stub):
    stub.speaking.clear()
    assert "systemMessage" in developer.hook("SessionStart", source="startup").stdout
    developer.hook("PreToolUse", tool_name="mcp__ctxbox__ctx_execute")
    assert [path for path, _ in stub.requests].count("/v1/hooks?answer=1") == 1
    developer.hook("PreCompact")
    assert [path for path, _ in stub.requests].count("/v1/hooks?answer=1") == 2


def test_events_wait_for_the_login_that_they_were_meant_for(developer, stub):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        developer.hook(
            "UserPromptSubmit", prompt="a", env={"CTXBOX_URL": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        )
        stub.answer = (503, "text/plain", b"")
        developer.hook("UserPromptSubmit", prompt="b", env={"CTXBOX_TOKEN": "other"})
        stub.answer = CONFIRMED
        developer.hook("PreCompact")
        assert stub.prompts() == []
        developer.hook("PreCompact", env={"CTXBOX_TOKEN": "other"})
        assert stub.prompts() == ["b"]


@pytest.mark.parametrize("given", ["", "{", "[]", "null", "\udcff\udcfe", "[" * 3000, '{"cwd": 1, "tool_input": 2}'])
def test_broken_input_never_blocks(developer, given):
    assert developer.run("ctxbox-hook", "claude-code", input=given).stdout == ""


def test_wrong_arguments_no_login_and_no_room_on_disk_never_block(developer, stub):
    assert "usage" in developer.run("ctxbox-hook", "nonesuch").stderr
    warnings = [developer.hook("UserPromptSubmit", env={"CTXBOX_TOKEN": ""}).stdout for _ in range(2)]
    assert "ctxbox login" in warnings[0] and warnings[1] == ""
    (developer.home / "file").touch()
    developer.hook("UserPromptSubmit", prompt="kept", env={"CTXBOX_HOME": str(developer.home / "file")})
    assert stub.prompts() == ["kept"]


def test_a_secret_is_redacted_before_the_cut_and_before_the_spool(developer, stub):
    stub.answer = (500, "text/plain", b"")
    developer.hook("UserPromptSubmit", prompt=f"{TOKEN} " * 50_000 + "\0\ud83d")
    (file,) = developer.spooled()
    assert "[REDACTED]" in file.read_text() and "omitted" in file.read_text()
    assert not any(TOKEN[at : at + 6] in file.read_text() for at in range(len(TOKEN) - 5))


def test_an_event_that_we_do_not_act_on_is_neither_sent_nor_answered(developer, stub):
    assert developer.hook("MessageDisplay", delta="It is basically ready.").stdout == ""
    assert developer.hook("PreToolUse", tool_name="Edit", tool_input={"new_string": "x"}).stdout == ""
    developer.hook("PreCompact")
    assert [envelope["payload"]["hook_event_name"] for envelope in stub.accepted] == ["PreCompact"]


def test_a_log_that_could_not_be_replaced_in_time_is_not_delivered_later(developer, stub):
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_response": {"stdout": "compiled\n" * 2000}}
    developer.hook("PostToolUse", **call)
    stub.answer = (500, "text/plain", b"")
    developer.hook("PostToolUse", **call)
    stub.answer = CONFIRMED
    developer.hook("PreCompact")
    sent = [json.dumps(envelope) for envelope in stub.accepted[:2]]
    assert [("make" in each, "compiled" in each) for each in sent] == [(True, True), (True, False)]


def test_the_hook_imports_nothing_heavy(developer):
    payload = json.dumps({"hook_event_name": "PreCompact"})
    program = (sys.executable, "-S", "-X", "importtime", str(developer.bin / "ctxbox-hook"), "codex")
    imported = {line.rpartition("| ")[2].strip() for line in developer.run(*program, input=payload).stderr.split("\n")}
    assert "socket" in imported
    assert not imported & {
        "typing",
        "dataclasses",
        "pathlib",
        "http",
        "urllib",
        "ssl",
        "subprocess",
        "logging",
        "hashlib",
    }


def test_where_there_is_no_fork_a_new_process_delivers(developer, stub):
    script = f"import runpy, sys; sys.platform = 'darwin'; runpy.run_path({str(developer.bin / 'ctxbox-hook')!r})"
    event = json.dumps({"hook_event_name": "Stop", "last_assistant_message": "one"})
    developer.run(sys.executable, "-c", script, "codex", input=event, PYTHONPATH=":".join(sys.path))
    assert eventually(stub.prompts) == ["one"]


def test_https_is_verified_and_a_chunked_answer_under_a_prefix_is_read(tmp_path):
    developer, paths = Developer(tmp_path), []
    certificate = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    developer.run(*certificate.split(), "-keyout", "key", "-out", "certificate")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(developer.project / "certificate", developer.project / "key")

    def answer(request, _):
        paths.append(request.path)
        body = json.dumps({"reply": "hi", **OWN_VERSIONS}).encode()
        chunks = b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in (body[:9], body[9:], b""))
        request.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks)

    with http_stub(answer, tls) as url:
        developer.env |= {"CTXBOX_URL": f"{url}/team", "CTXBOX_TOKEN": "test-token"}
        assert developer.hook("PreCompact").stdout == ""
        assert developer.hook("PreCompact", env={"SSL_CERT_FILE": "certificate"}).stdout == "hi"
    assert paths == ["/team/v1/hooks?answer=1"]


def test_a_proxy_is_used_for_a_remote_server_only(developer, stub):
    developer.hook("PreCompact", env={"http_proxy": stub.url})
    developer.hook("PreCompact", env={"http_proxy": stub.url, "CTXBOX_URL": "http://ctxbox.invalid"})
    assert [path for path, _ in stub.requests] == ["/v1/hooks?answer=1", "http://ctxbox.invalid/v1/hooks?answer=1"]
