"""Folds at a compaction, kept by a real server and read through MCP."""

import contextlib
import copy
import json
import uuid

import pytest

from ctxbox.base.errors import InvalidInputError
from ctxbox.client.credentials import Login
from ctxbox.client.http.connection import Server, workspace_headers
from ctxbox.client.server_archive import ServerArchive
from ctxbox.folding.index import handle_in
from tests.support.folding import Agent
from tests.support.histories import batch_of
from tests.support.server import eventually, text_of

pytestmark = pytest.mark.anyio


@pytest.fixture
def archive_for(project, tmp_path, monkeypatch):
    """Each archive is new, as after a resume on another machine."""
    monkeypatch.setenv("CTXBOX_HOME", str(tmp_path / "client"))
    with contextlib.ExitStack() as stack:

        def archive_for(user, session, subagent=""):
            server = stack.enter_context(contextlib.closing(Server(Login(user.url, user.token))))
            return ServerArchive(server, str(project), "codex", session, subagent)

        yield archive_for


@pytest.fixture
def call(project):
    async def call(user, tool, session="", **arguments):
        meta = {"sessionId": session} if session else None
        async with user.http(headers=workspace_headers(str(project))) as client:
            return text_of(await client.call_tool(tool, arguments, meta=meta))

    return call


def fork_of(agent, archive):
    fork = copy.copy(agent)
    fork.items = list(agent.items)
    fork.archive = archive
    return fork


async def test_calls_are_read_by_number_across_folds_and_a_subagent_has_its_own(user, server, archive_for, call):
    session = uuid.uuid4().hex
    agent = Agent(archive_for(user, session)).prompt("Go").call("Read", "购物车\r\nthe wombat\0", file_path="cart.py")
    agent.fold()
    subagent = Agent(archive_for(user, session, "a1")).prompt("Look").call("Read", "the numbat", file_path="b.py")
    subagent.fold()
    agent.archive = archive_for(user, session)
    agent.call("Bash", "Exit code 1\n1 failed", failed=True, command="npm test").fold()

    first = await call(user, "ctx_read", handle=agent.address(1))
    assert (
        first
        == "1: #1 Call: Read\n2: file_path: cart.py\n3: Result:\n4: 购物车\r\n5: the wombat\ufffd\n[lines 1-5 of 5]"
    )
    assert "numbat" in await call(user, "ctx_read", handle=subagent.address(1)) and "b.py" not in agent.index
    both = await call(user, "ctx_read", handle=agent.address("1-3"), pattern="^#")
    assert "#1 Call: Read" in both and "#3 Call: Bash" in both
    listed = await call(user, "ctx_read", handle=agent.address("list"), pattern="FAILED")
    assert "#3 Run npm test -> FAILED" in listed and "cart.py" not in listed
    found = await call(user, "ctx_search", session, queries=["wombat"], source="session")
    assert "the wombat" in found and "#1 cart.py" in found
    assert "leads only to #1-3" in await call(user, "ctx_read", handle=agent.address(4))
    assert "put the handle from the index" in await call(user, "ctx_read", handle="#1")

    sizes = server.sql(
        "SELECT subagent, tokens_before, tokens_after FROM folds JOIN documents d ON d.id = document_id "
        "JOIN sessions s ON s.id = session_id WHERE agent_session_id = %s ORDER BY d.id",
        [session],
    )
    assert [name for name, _, _ in sizes] == ["", "a1", ""]
    assert sizes[-1][1:] == pytest.approx((agent.folded.tokens_before, agent.folded.tokens_after), abs=100)


def test_a_fold_that_is_sent_again_is_stored_once(user, archive_for):
    agent = Agent(archive_for(user, "again")).prompt("Go").call("Read", "text", file_path="a")
    assert fork_of(agent, archive_for(user, "again")).fold() == agent.fold()


async def test_a_secret_is_withheld_from_the_folder_that_an_earlier_fold_left_the_shell_in(
    user, archive_for, call, project
):
    (project / "private").mkdir()
    (project / "private" / "notes.txt").write_text("quokka")
    (project / ".ctxbox.toml").write_text('hide = ["private/"]')
    agent = Agent(archive_for(user, "shell")).prompt("Go")
    agent.call("Bash", "wombat", command="cat notes.txt").call("Bash", command="cd private").fold()
    agent.archive = archive_for(user, "shell")
    agent.call("Bash", "quokka", command="cat notes.txt").fold()
    stored = await call(user, "ctx_read", handle=agent.address("1-4"))
    assert "wombat" in stored and "quokka" not in stored + agent.index and "withheld" in agent.index


def test_the_server_redacts_what_a_client_did_not_and_refuses_what_is_out_of_bounds(user, server, project):
    token = "ghp_" + uuid.uuid4().hex + "A1b2"
    with contextlib.closing(Server(Login(user.url, user.token))) as connection:

        def store(batch):
            fold = {"agent": "codex", "session": "raw", "batch": batch}
            return connection.call("POST", "/v1/folds", fold, workspace_headers(str(project)))

        index = store(batch_of(f"pushed with {token}", f"an index with {token}"))["index"]
        for change in ({"entries": []}, {"index_bytes": 2**30}, {"bytes_per_token": 0}, {"tokens_before": -1}):
            with pytest.raises(InvalidInputError):
                store(batch_of("x") | change)
    stored = json.dumps(server.sql("SELECT text FROM passages") + server.sql("SELECT entries FROM folds"))
    assert "pushed with" in index and "pushed with" in stored and token not in index + stored


async def test_a_forks_handles_outlast_its_parents_retention(start_server, archive_for, call):
    server = start_server(pool_size=0)
    user = server.user()
    agents = {}
    for name in ("parent", "alone"):
        agents[name] = Agent(archive_for(user, name)).prompt("Go").call("Read", f"the {name} digs", file_path="a")
        agents[name].fold()
    assert archive_for(user, "fork").holds(handle_in(agents["parent"].index))
    server.stop()
    aged = "now() - interval '400 days'"
    server.sql(f"UPDATE sessions SET ended_at = {aged}, last_seen_at = {aged} WHERE agent_session_id <> 'fork'")
    server.start()
    eventually(lambda: len(server.sql("SELECT 1 FROM sessions")) == 2)
    assert "no stored output" in await call(user, "ctx_read", handle=agents["alone"].address(1))
    fork = fork_of(agents["parent"], archive_for(user, "fork"))
    fork.fold()
    assert "the parent digs" in await call(user, "ctx_read", "fork", handle=fork.address(1))
    assert "the parent digs" in await call(user, "ctx_search", "fork", queries=["digs"], source="session")
