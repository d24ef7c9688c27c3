"""Hooks, server and Postgres together: what is recorded, restored, linked and erased."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest

from tests.support.developer import Developer
from tests.support.payloads import recorded
from tests.support.projects import commit_all, git, write
from tests.support.server import eventually, text_of

TOKEN = "ghp_" + "q7Zp2Lm9Xv4Kd8Rt1Bn6Wc3Hy5Js0Fg2Ae7U"
NOTE = {"kind": "decision", "text": "Keep totals in cents"}


def prompt(developer, text, **options):
    developer.hook("UserPromptSubmit", prompt=text, **options)


def announce(developer, call_id, **options):
    developer.hook("PreToolUse", tool_name="mcp__ctxbox__ctx_note", tool_use_id=call_id, **options)


def listed(developer, *options):
    return [s["agent_session_id"] for s in json.loads(developer.run("ctxbox", "sessions", "--json", *options).stdout)]


def envelope(text, **changes):
    payload = recorded("claude-code", "UserPromptSubmit", session_id="s1", prompt=text)
    return json.dumps({"id": uuid.uuid4().hex, "agent": "claude-code", "project": "p", "payload": payload} | changes)


def everything_stored(server):
    tables = server.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    return str([server.sql(f"SELECT t::text FROM {name} t") for (name,) in tables]) + server.log.read_text()


@pytest.mark.parametrize("source", ["compact", "resume"])
def test_the_work_is_restored_even_without_a_precompact(developer, source):
    prompt(developer, "Change App.tsx from useState to useReducer")
    developer.hook("PostToolUse", tool_name="Edit", tool_input={"file_path": str(developer.project / "src/App.tsx")})
    failure = {"tool_input": {"command": "npm test"}, "error": "Exit code 1\nTypeError: dispatch is not a function"}
    developer.hook("PostToolUseFailure", tool_name="Bash", **failure)
    snapshot = developer.restore(source)
    assert ElementTree.fromstring(snapshot).tag == "session_knowledge" and len(snapshot.encode()) <= 2048
    assert all(fact in snapshot for fact in ("useReducer", "src/App.tsx", "dispatch is not", "trunk"))
    assert str(developer.project) not in snapshot


def test_precompact_saves_the_snapshot_and_a_stale_one_is_rebuilt(developer, server):
    prompt(developer, "Rename the echidna module")
    assert developer.hook("PreCompact").stdout == ""
    assert [(developer.restore(),)] == server.sql("SELECT snapshot FROM session_resume WHERE snapshot ~ 'echidna'")
    prompt(developer, "Now add the quokka page")
    assert "quokka" in developer.restore()


def test_each_user_and_session_gets_only_its_own_work(developer, server):
    markers = {
        (token, session): f"marker{uuid.uuid4().hex[:6]}"
        for token in (developer.env["CTXBOX_TOKEN"], server.user().token)
        for session in ("s1", "s2")
    }
    for (token, session), marker in markers.items():
        prompt(developer, f"Build {marker}", session=session, env={"CTXBOX_TOKEN": token})
    for (token, session), marker in markers.items():
        snapshot = developer.restore(session=session, env={"CTXBOX_TOKEN": token})
        assert [each for each in markers.values() if each in snapshot] == [marker]
    assert "marker" not in developer.restore(session="unknown")


@pytest.mark.parametrize("session", ["s1", "s2"])
def test_a_new_session_starts_clean_even_under_the_old_id(developer, session):
    prompt(developer, "Build the old thing")
    assert developer.restore("clear", session=session) == ""
    prompt(developer, "Build the new thing", session=session)
    snapshot = developer.restore(session=session)
    assert "new thing" in snapshot and "old thing" not in snapshot


def test_parallel_hooks_record_each_event_once(developer):
    texts = [f"Build part {number}" for number in range(20)]
    with ThreadPoolExecutor(10) as threads:
        list(threads.map(lambda text: prompt(developer, text), texts))
    assert sorted(e["text"] for e in developer.events() if e["category"] == "prompt") == sorted(texts)


def test_a_batch_sent_twice_is_recorded_once_and_bad_events_do_not_sink_it(user, developer):
    bad = ["{", "[]", envelope("x", agent="nonesuch"), envelope("x", time="noon"), envelope("x", payload={})]
    batch = "\n".join([envelope("Build one"), *bad, envelope("Build\0two\ud800", branch="\0", time=1e30)])
    batch += "\n" + envelope(f"Build\0three\ud800 {TOKEN}", branch="\0")
    for _ in range(2):
        assert len(user.request("POST", "/v1/hooks", content=batch).json()["skipped"]) == len(bad) + 1
    prompts = [event["text"] for event in developer.events() if event["category"] == "prompt"]
    assert prompts == ["Build one", "Build\ufffdthree\ufffd [REDACTED]"]


def test_events_from_an_outage_arrive_before_the_compaction_that_follows(start_server, tmp_path):
    server = start_server(pool_size=0)
    developer = Developer(tmp_path / "developer", server.url, server.user().token)
    server.stop()
    for number in range(3):
        prompt(developer, f"Build part {number}")
    server.start()
    assert "part 2" in developer.restore()
    assert [e["text"][-1] for e in developer.events() if e["category"] == "prompt"] == ["0", "1", "2"]


def test_no_secret_is_stored(developer, server):
    prompt(developer, f"Deploy the numbat with {TOKEN}")
    for command, error in (("curl https://me:swordfish@x.test", f"denied {TOKEN}"), ("cat .env; false", "opensesame")):
        developer.hook("PostToolUseFailure", tool_name="Bash", tool_input={"command": command}, error=error)
    developer.restore()
    stored = everything_stored(server)
    assert "numbat" in stored and "x.test" in stored and "cat .env" in stored
    assert not any(secret in stored for secret in (TOKEN, "swordfish", "opensesame"))


@pytest.mark.anyio
async def test_a_note_goes_to_the_conversation_whose_hook_announced_the_call(developer, user, server):
    announce(developer, "call-1")
    announce(developer, "call-2", session="s2")
    prompt(developer, "Build it", agent="codex", session="s3")
    announce(developer, "twice")
    announce(developer, "twice", session="s2")
    async with user.http() as client, server.user().http() as stranger:
        for meta in ({}, {"claudecode/toolUseId": "twice"}, {"claudecode/toolUseId": "\0"}, {"sessionId": "s1"}):
            assert "not saved" in text_of(await client.call_tool("ctx_note", NOTE, meta=meta))
        for meta in ({"claudecode/toolUseId": "call-1"}, {"sessionId": "s3", "callId": "unannounced"}):
            assert (await stranger.call_tool("ctx_note", NOTE, meta=meta)).is_error
            assert not (await client.call_tool("ctx_note", NOTE | {"text": f"Use cents {TOKEN}"}, meta=meta)).is_error
    assert "Use cents [REDACTED]" in developer.restore()
    assert "cents" in developer.restore(agent="codex", session="s3")
    assert "cents" not in developer.restore(session="s2")


@pytest.mark.anyio
async def test_a_script_runs_in_the_worktree_that_the_conversation_moved_to(developer, user):
    linked = developer.project.with_name("linked")
    git(commit_all(write(developer.project, {"which": "main"})), "worktree", "add", "-b", "other", linked)
    write(linked, {"which": "linked"})
    announce(developer, "here")
    announce(developer, "there", cwd=str(linked))
    async with user.bridge(developer.project) as client:
        for call_id, expected in (("here", "main"), ("there", "linked")):
            script = {"language": "shell", "code": "cat which"}
            result = await client.call_tool("ctx_execute", script, meta={"claudecode/toolUseId": call_id})
            assert text_of(result) == expected


def test_sessions_are_listed_by_project_and_shown_only_to_their_owner(developer, server, tmp_path):
    prompt(developer, "Fix the \x1b[2Jcart total", session="abc-1")
    prompt(developer, "Elsewhere", session="abc-2", cwd=str(tmp_path))
    assert (listed(developer), sorted(listed(developer, "--all"))) == (["abc-1"], ["abc-1", "abc-2"])
    for output in (
        developer.run("ctxbox", "sessions").stdout,
        developer.run("ctxbox", "sessions", "show", "abc-1").stdout,
    ):
        assert "cart total" in output and "\x1b" not in output
    assert "several" in developer.run("ctxbox", "sessions", "show", "abc", check=False).stderr
    for action in ("show", "export"):
        denied = developer.run("ctxbox", "sessions", action, "abc-1", check=False, CTXBOX_TOKEN=server.user().token)
        assert "no session" in denied.stderr


@pytest.mark.parametrize(
    ("options", "left"), [(("--session", "gon"), ["away", "near"]), ((), ["away"]), (("--all",), [])]
)
def test_purge_erases_every_copy_in_its_scope_and_nothing_else(developer, server, tmp_path, options, left):
    marker, other_user = f"marker{uuid.uuid4().hex[:6]}", {"CTXBOX_TOKEN": server.user().token}
    prompt(developer, "Build mine", session="gone", env=other_user)
    developer.restore(session="gone", env=other_user)
    prompt(developer, "Build that", session="near")
    prompt(developer, "Build that", session="away", cwd=str(tmp_path))
    prompt(developer, f"Build {marker}", session="gone")
    assert marker in developer.restore(session="gone") and marker in everything_stored(server)
    eventually(lambda: not developer.spooled())
    prompt(developer, f"Build {marker}", session="gone", env={"CTXBOX_TOKEN": "revoked"})
    assert developer.run("ctxbox", "purge", *options, input="n\n", check=False).returncode == 1 and developer.spooled()
    report = developer.run("ctxbox", "purge", "--yes", *options).stdout
    assert "spooled events: 1" in report and "snapshots: 1" in report and f"sessions: {3 - len(left)}" in report
    assert marker not in everything_stored(server) and not developer.spooled()
    assert sorted(listed(developer, "--all")) == left
    assert "Build mine" in developer.restore(session="gone", env=other_user)


def test_a_purge_must_name_its_scope(user):
    assert user.request("POST", "/v1/purge", json={}).status_code == 400
    assert user.request("POST", "/v1/purge", json={"all": True}).status_code == 200
