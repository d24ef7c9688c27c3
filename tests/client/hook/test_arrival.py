"""Snapshots and events reach their goal through outages, backlogs, new tokens and agents that drop context."""

import json
import os
import time
from contextlib import contextmanager

import pytest

from ctxbox.client.credentials import Login
from ctxbox.client.hook.spool import Spool
from tests.support.developer import Developer
from tests.support.dialects import ClaudeCode, Codex, Cursor, GeminiCli, VsCode, wire
from tests.support.opencode import OpenCode
from tests.support.payloads import envelope
from tests.support.relay import Relay
from tests.support.server import eventually

LOG = "".join(f"step {number} compiled in the usual way\n" for number in range(1000))


@pytest.fixture
def relay(server):
    with Relay(("127.0.0.1", server.port)) as relay:
        yield relay


@pytest.fixture
def developer(user, project, relay):
    return Developer(project, "http://{}:{}".format(*relay.address), user.token)


@contextmanager
def outage(developer, relay, *, silently=False):
    with relay.cut(silently=silently):
        yield
    eventually(lambda: not list(developer.client_home.glob("spool/*/lock")))


def started(kind, developer):
    agent = kind(wire(developer, kind.name))
    agent.prompt("Rename the wombat module")
    return agent


def prompts(developer, session="s1"):
    return [event["text"] for event in developer.events(session) if event["category"] == "prompt"]


@pytest.mark.parametrize("kind", [ClaudeCode, Codex, GeminiCli, Cursor, VsCode])
def test_a_snapshot_stays_owed_while_the_server_is_away_and_then_comes_once(developer, relay, kind):
    agent = started(kind, developer)
    with outage(developer, relay):
        assert agent.compact() == agent.edit("a.py") == {}
    assert "wombat" in agent.edit("b.py")["context"]
    assert agent.edit("c.py") == agent.prompt("Go on") == {}


@pytest.mark.parametrize("step", ["prompt", "edit"])
def test_after_silence_the_very_next_prompt_or_result_asks_for_the_snapshot(developer, relay, step):
    agent = started(ClaudeCode, developer)
    with outage(developer, relay, silently=True):
        assert agent.send("start", source="resume") == {}
    assert list(developer.client_home.glob("spool/*/silent"))
    assert "wombat" in getattr(agent, step)("next")["context"]


@pytest.mark.parametrize("version", [1, 2])
def test_opencode_gets_a_late_snapshot_in_every_request_from_then_on(developer, relay, bun, version):
    with OpenCode(wire(developer, "opencode"), bun, version) as agent:
        agent.prompt("Rename the wombat module")
        with outage(developer, relay):
            assert agent.compact() == {"context": ""}
        assert agent.shell("make", "done") == {"text": "done"}
        agent.prompt("Go on")
        assert agent.request().count("<session_knowledge") == 1 and "wombat" in agent.request()


def test_a_snapshot_arrives_behind_a_long_backlog(developer, monkeypatch):
    agent = started(ClaudeCode, developer)
    monkeypatch.setenv("CTXBOX_HOME", str(developer.client_home))
    spool = Spool(Login(developer.env["CTXBOX_URL"], developer.env["CTXBOX_TOKEN"]))
    for _ in range(1500):
        spool.add(envelope("PostToolUse.Read", session_id="s1").encode(), routine=True)
    replies = [agent.compact()]
    eventually(lambda: not developer.spooled(), seconds=120)
    replies += [agent.prompt("Go on"), agent.edit("a.py")]
    assert ["wombat" in reply["context"] for reply in replies if reply] == [True]


def test_neither_a_subagent_nor_a_cleared_session_gets_an_owed_snapshot(developer, relay):
    agent = started(ClaudeCode, developer)
    with outage(developer, relay):
        agent.compact()
    assert agent.send("after", tool_name="Edit", agent_id="helper") == {}
    assert agent.send("start", source="clear") == agent.prompt("Build the quokka page") == {}


def test_a_snapshot_stays_owed_when_the_hook_that_claimed_it_was_killed(developer):
    agent = started(VsCode, developer)
    agent.compact()
    (owed,) = developer.client_home.glob("compactions/*.owed")
    owed.with_suffix(".claimed").touch()
    assert agent.edit("a.py") == {}
    os.utime(owed.with_suffix(".claimed"), (time.time() - 60,) * 2)
    assert "wombat" in agent.edit("b.py")["context"]


def test_a_failed_call_in_gemini_leaves_the_snapshot_owed(developer):
    agent = started(GeminiCli, developer)
    agent.compact()
    failure = {"llmContent": "No such file", "error": {"message": "No such file"}}
    assert agent.send("after", tool_name="read_file", tool_input={"file_path": "a"}, tool_response=failure) == {}
    assert "wombat" in agent.edit("a.py")["context"]


def test_cursor_may_ignore_context_beside_a_prompt_so_a_result_carries_it_too(developer):
    agent = started(Cursor, developer)
    agent.compact()
    replies = [agent.prompt("Go on"), agent.prompt("And on"), agent.edit("a.py"), agent.edit("b.py")]
    assert ["wombat" in reply.get("context", "") for reply in replies] == [True, False, True, False]


def test_a_digest_in_codex_does_not_push_the_snapshot_out(developer, relay):
    agent = started(Codex, developer)
    with outage(developer, relay):
        agent.compact()
    result = {"tool_name": "mcp__ci__get_log", "tool_input": {"command": "make"}, "tool_response": {"content": LOG}}
    reply = developer.hook("PostToolUse", agent="codex", **result).stdout
    assert "out_" in reply and "wombat" in reply


def test_events_spooled_under_a_replaced_token_go_to_the_same_user_only_and_in_order(developer, user, server):
    server.sql("UPDATE tokens SET revoked_at = now() WHERE id = %s", [user.token.split("_")[1]])
    for text in ("Build one", "Build two"):
        developer.hook("UserPromptSubmit", prompt=text)
    developer.env["CTXBOX_TOKEN"] = server.user().token
    developer.hook("UserPromptSubmit", prompt="Build mine")
    assert prompts(developer) == ["Build mine"]
    developer.env["CTXBOX_TOKEN"] = server.user(user.name).token
    developer.hook("UserPromptSubmit", prompt="Build three")
    assert prompts(developer) == ["Build one", "Build two", "Build three"]
    eventually(lambda: not developer.spooled())


def test_logging_in_again_rescues_a_spool_that_does_not_name_its_token(developer, user, server, relay):
    url = developer.env.pop("CTXBOX_URL")
    developer.run("ctxbox", "login", url, input=developer.env.pop("CTXBOX_TOKEN"))
    with outage(developer, relay):
        developer.hook("UserPromptSubmit", prompt="Build one")
    for label in developer.client_home.glob("spool/*/login"):
        label.unlink()
    developer.run("ctxbox", "login", url, input=server.user(user.name).token)
    assert prompts(developer) == ["Build one"]


def test_an_event_that_the_server_rejects_is_reported_once(developer, server):
    developer.hook("Stop", session="")
    eventually(lambda: not developer.spooled())
    warning, later = (developer.hook("UserPromptSubmit", prompt="Build it").stdout for _ in range(2))
    assert "rejected an event" in warning and "session id" in json.loads(warning)["systemMessage"]
    assert later == "" and "events were rejected" in server.log.read_text()


def test_a_probe_is_no_rejected_event(developer):
    assert developer.run("ctxbox-hook", "codex", input='{"ctxbox/probe": "abc"}').stdout == "abc"
    assert developer.hook("UserPromptSubmit", prompt="Build it").stdout == ""
