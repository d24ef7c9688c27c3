"""Folds made by the real gateway, and kept by a real server."""

import contextlib
import copy
import json
import re
import uuid
from types import SimpleNamespace

import pytest
import zstandard

from ctxbox.client.http.connection import workspace_headers
from tests.support.histories import MessagesHistory, ResponsesHistory, Use
from tests.support.http_stub import http_stub
from tests.support.opencode import OpenCode, copy_bun
from tests.support.server import text_of
from tests.support.wrapping import KEY, long_history, work, wrapping

pytestmark = pytest.mark.anyio


@pytest.fixture
def model():
    model = SimpleNamespace(bodies=[], refuses=lambda body: False)

    def answer(request, body):
        model.bodies.append(body)
        return 400 if model.refuses(body) else 200, "application/json", b"{}"

    with http_stub(answer) as model.url:
        yield model


def first_handle(body):
    return re.search(rb"(out_\w+)#", body)[1].decode() + "#1-3"


def is_extended(earlier, later):
    before, after = (ResponsesHistory.parts(json.loads(body)) for body in (earlier, later))
    return after[: len(before)] == before


async def call(user, developer, tool, **arguments):
    headers = workspace_headers(str(developer.project))
    async with user.http(headers=headers) as client:
        return text_of(await client.call_tool(tool, arguments))


@pytest.fixture(autouse=True)
def as_the_developer(developer, monkeypatch):
    monkeypatch.setenv("CTXBOX_HOME", str(developer.client_home))


async def test_what_is_folded_can_be_read_but_for_secrets_and_goes_with_a_purge(developer, user, server, model):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    marker = f"quokka{uuid.uuid4().hex[:8]}"  # other tests share the server
    secret_file = Use(f"DATABASE={marker}", "Read", {"file_path": ".env"})
    history = long_history(secret_file, Use(f"pushed with {token} \ud83d\0"))
    (developer.project / ".env").write_text(f"DATABASE={marker}")
    with wrapping(developer, model.url) as gateway:
        gateway.send(history)
    (body,) = model.bodies
    assert len(body) < 0.6 * len(json.dumps(history.request))
    assert ResponsesHistory.fault(json.loads(body)) is None
    assert b"Read .env -> (secret or hidden text was withheld" in body and b"(secrets redacted)" in body
    assert re.search(r"1 fold in 1 request; up to about [\d,]+ tokens kept out", gateway.stderr)
    assert "the bandicoot digs" in await call(user, developer, "ctx_read", handle=first_handle(body))

    stored = json.dumps(server.sql("SELECT text FROM passages")) + server.log.read_text()
    local = "".join(file.read_text() for file in developer.client_home.glob("folds/*/*"))
    assert "pushed with" in stored and "Run make" in local
    assert [secret for secret in (marker, token, KEY) if secret in stored + local] == []

    developer.run("ctxbox", "purge", "--session", "s1", "--yes")
    assert "no stored output" in await call(user, developer, "ctx_read", handle=first_handle(body))
    assert not list(developer.client_home.glob("folds/*/*"))


def test_a_fold_outlasts_a_restart_and_applies_while_the_server_is_away(developer, model):
    history = long_history()
    with wrapping(developer, model.url) as gateway:
        gateway.send(history)
    with wrapping(developer, model.url) as gateway:
        gateway.send(work(history, 1))
    assert is_extended(*model.bodies) and "0 folds" in gateway.stderr
    with (
        http_stub(lambda *_: (503, "text/plain", b"")) as away,
        wrapping(developer, model.url, CTXBOX_URL=away) as gateway,
    ):
        gateway.send(work(history))
        gateway.send(history, session="a fork")
    assert is_extended(*model.bodies[1:3]) and model.bodies[2] == model.bodies[3] and "held back" in gateway.stderr
    with wrapping(developer, model.url) as gateway:
        gateway.send(history)
    assert "1 fold " in gateway.stderr and len(model.bodies[-1]) < len(model.bodies[-2])


async def test_subagents_side_requests_rewinds_and_forks_each_get_their_own_history(developer, user, server, model):
    history = long_history()
    before_second_fold = copy.deepcopy(history)
    with wrapping(developer, model.url) as gateway:

        def sent(history, **options):
            gateway.send(history, **options)
            return model.bodies[-1]

        first = sent(history)
        second = sent(work(history))
        assert not is_extended(first, second)
        assert sent(before_second_fold) == first
        assert sent(history, path="/input_tokens") == second

        subagent = ResponsesHistory()
        subagent.prompt("Look around")
        theirs = sent(work(subagent), headers={"thread-id": "a1"})
        assert b"out_" in theirs and b"Fix the cart" not in theirs

        summary = copy.deepcopy(history)
        summary.request["tools"] = []
        assert is_extended(second, sent(work(summary)))
        without_our_tools = ResponsesHistory()
        without_our_tools.request["tools"] = [{"name": "Bash"}]
        without_our_tools.prompt("Something else")
        assert sent(work(without_our_tools)) == json.dumps(without_our_tools.request).encode()

        forked = sent(history, session="s2")
        assert sent(history) == second
    server.sql("DELETE FROM sessions WHERE agent_session_id = 's1' AND checkout = %s", [str(developer.project)])
    assert "bandicoot" in await call(user, developer, "ctx_read", handle=first_handle(forked))

    with wrapping(developer, model.url) as gateway:
        gateway.send(history)  # a resume of the session that has expired
    assert "bandicoot" in await call(user, developer, "ctx_read", handle=first_handle(model.bodies[-1]))


def test_a_resume_without_wrap_is_told_that_the_whole_history_is_sent(developer, model):
    def resume(session="s1", **env):
        return developer.hook("SessionStart", agent="codex", session=session, source="resume", env=env).stdout

    developer.hook("UserPromptSubmit", agent="codex", prompt="Never touch the ledger")
    with wrapping(developer, model.url) as gateway:
        gateway.send(long_history())
    reply = json.loads(resume())
    assert "whole history is sent" in reply["systemMessage"] and "ledger" in str(reply["hookSpecificOutput"])
    assert "whole history" not in resume("never folded") + resume(CTXBOX_WRAPPED=gateway.env["CTXBOX_WRAPPED"])


def test_a_fold_that_the_provider_refuses_is_withdrawn(developer, model):
    history = long_history()
    with wrapping(developer, model.url) as gateway:
        model.refuses = lambda body: True  # as with no credit left, which must not end folding
        assert gateway.send(history).status_code == 400
        model.refuses = lambda body: b"out_" in body
        model.bodies.clear()
        assert [gateway.send(history).status_code for _ in range(2)] == [200, 200]
    assert model.bodies[1:] == [json.dumps(history.request).encode()] * 2
    assert "0 folds" in gateway.stderr and "the provider refused a folded request" in gateway.stderr


def test_a_compressed_request_is_folded_and_codex_is_told_not_to_count_dropped_reasoning(developer, model):
    short = ResponsesHistory()
    short.prompt("Hello")
    with wrapping(developer, model.url, "codex") as gateway:
        bodies = [zstandard.compress(json.dumps(each.request).encode()) for each in (short, long_history())]
        replies = [
            gateway.post("/responses", body, {"session-id": "s1", "content-encoding": "zstd"}) for body in bodies
        ]
    assert model.bodies[0] == bodies[0] and "out_" in json.dumps(json.loads(model.bodies[1]))
    assert ["x-reasoning-included" in reply.headers for reply in replies] == [False, True]


async def test_opencodes_plugin_sends_on_the_folded_body(developer, user, model, tmp_path):
    developer.run("ctxbox", "init", "--agent", "opencode")
    bun = copy_bun(tmp_path)
    history = long_history(kind=MessagesHistory)
    history.request["tools"] = [{"name": "ctxbox_ctx_read"}]
    request = [f"{model.url}/v1/messages", json.dumps(history.request)]
    with contextlib.ExitStack() as stack:
        with wrapping(developer, model.url, "opencode") as gateway:
            agent = stack.enter_context(OpenCode(developer, bun, 2, CTXBOX_GATEWAY=gateway.env["CTXBOX_GATEWAY"]))
            url, key, body = agent.step("send", *request)["text"]
        assert agent.step("send", *request)["text"][2] == request[1]  # the gateway has gone
    assert (url, key) == (request[0], "key") and '"name":"ctxbox_ctx_search"' in body and not model.bodies
    assert "[ctxbox folded calls #1-" in body and "Batches: #1-" in body  # the index that every agent gets
    assert "bandicoot" in await call(user, developer, "ctx_read", handle=first_handle(body.encode()))
