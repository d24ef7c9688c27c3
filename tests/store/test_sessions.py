import json
import uuid
from types import SimpleNamespace

import pytest

from ctxbox.agents.received import read_envelope
from ctxbox.app.caller import Caller
from ctxbox.app.hooks.recording import record
from ctxbox.app.sessions.lookup import SessionLookup
from ctxbox.git.project import project_id
from ctxbox.store.sessions import enforce_retention
from tests.support.postgres import sql

pytestmark = pytest.mark.anyio

ROOMY = {"retention_days": 7, "abandoned_days": 30, "session_bytes": 10**9, "user_bytes": 10**9}


@pytest.fixture
def store(database, database_url):
    sql(database_url, "INSERT INTO users (name) VALUES ('one'), ('two')")

    async def send(session, event, *, user=1, keep_ended=True, facts=None, **fields):
        payload = {"session_id": session, "hook_event_name": event} | fields
        envelope = {"id": uuid.uuid4().hex, "agent": "claude-code", "project": "p", "payload": payload} | (facts or {})
        await record(database, user, [read_envelope(json.dumps(envelope).encode())], keep_ended=keep_ended)

    def column(query):
        return [row[0] for row in sql(database_url, query) or ()]

    def backdate(session, days):
        earlier = f"- interval '{days} days'"
        moved = f"ended_at = ended_at {earlier}, last_seen_at = last_seen_at {earlier}"
        column(f"UPDATE sessions SET {moved} WHERE agent_session_id = '{session}'")

    def names():
        return set(column("SELECT agent_session_id FROM sessions"))

    return SimpleNamespace(send=send, column=column, backdate=backdate, names=names)


async def test_ended_sessions_expire_but_live_and_resumed_ones_stay(store, database):
    for name in ("expired", "recent", "resumed"):
        await store.send(name, "SessionEnd")
    await store.send("resumed", "SessionStart", source="resume")
    for name in ("idle", "abandoned"):
        await store.send(name, "UserPromptSubmit", prompt="Build it")
    for name, days in {"expired": 8, "recent": 6, "resumed": 8, "idle": 29, "abandoned": 31}.items():
        store.backdate(name, days)
    await enforce_retention(database, **ROOMY)
    assert store.names() == {"recent", "resumed", "idle"}


async def test_with_no_retention_an_ended_session_lasts_until_its_user_starts_the_next(store, database):
    await store.send("ended", "SessionEnd")
    await store.send("live", "Stop")
    await store.send("other user", "SessionEnd", user=2)
    await store.send("other project", "SessionEnd", facts={"project": "q"})
    await enforce_retention(database, **ROOMY | {"retention_days": 0})
    await store.send("live", "SessionStart", source="compact", keep_ended=False)
    assert "ended" in store.names()
    await store.send("next", "SessionStart", source="startup", keep_ended=False)
    assert store.names() == {"live", "other user", "other project", "next"}


async def test_an_oversized_session_loses_its_oldest_tool_calls_first(store, database):
    await store.send("s", "UserPromptSubmit", prompt="The opening goal")
    for number in range(20):
        await store.send("s", "PostToolUse", tool_name="Edit", tool_input={"file_path": f"{number}.py"})
    await enforce_retention(database, **ROOMY | {"session_bytes": 1000})
    texts = store.column("SELECT text FROM events")
    assert {"The opening goal", "19.py"} <= set(texts) and "0.py" not in texts
    assert store.column("SELECT event_count FROM sessions WHERE stored_bytes <= 1000") == [len(texts)]


async def test_a_user_over_quota_loses_the_oldest_ended_sessions(store, database):
    await store.send("live", "Stop")
    for name, user in (("older", 1), ("newer", 1), ("other user", 2)):
        await store.send(name, "SessionEnd", user=user)
    await enforce_retention(database, **ROOMY | {"user_bytes": 2500})
    assert store.names() == {"live", "newer", "other user"}


async def test_the_quota_spares_a_session_until_the_fork_that_rests_on_its_folds_has_ended(store, database):
    await store.send("parent", "SessionEnd")
    await store.send("fork", "Stop")
    store.column("INSERT INTO fold_sources (session_id, source_id) SELECT max(id), min(id) FROM sessions")
    await enforce_retention(database, **ROOMY | {"user_bytes": 1500})
    assert store.names() == {"parent", "fork"}
    await store.send("fork", "SessionEnd")
    await enforce_retention(database, **ROOMY | {"user_bytes": 1500})
    assert store.names() == {"fork"}


async def test_links_end_with_their_call_and_links_and_receipts_expire(store, database):
    call = {"tool_name": "mcp__ctxbox__ctx_note"}
    for event, call_id in (("PreToolUse", "done"), ("PreToolUse", "open"), ("PostToolUse", "done")):
        await store.send("s", event, tool_use_id=call_id, **call)
    await enforce_retention(database, **ROOMY)
    assert store.column("SELECT call_id FROM call_links") == ["open"]
    for table in ("call_links", "hook_receipts"):
        assert store.column(f"UPDATE {table} SET created_at = now() - interval '9 days' RETURNING 1")
        await enforce_retention(database, **ROOMY)
        assert store.column(f"SELECT count(*) FROM {table}") == [0]


async def test_a_client_that_names_only_a_folder_lands_in_the_project_of_its_hooks(store, database, tmp_path):
    await store.send("s", "Stop", facts={"project": "shop", "root": "/a/linked", "branch": "fix"})
    await store.send("t", "Stop", facts={"project": "not git", "root": str(tmp_path.parent)})

    async def project(folder, user=1):
        return (await SessionLookup(database).owner_of(Caller(SimpleNamespace(user_id=user), folder))).project

    assert [await project("/a/linked/"), await project("/a/linked/src")] == ["shop", "shop"]
    assert "shop" not in (await project("/a/linked2"), await project("/a/linked", user=2))
    assert await project(str(tmp_path)) == project_id(str(tmp_path))
