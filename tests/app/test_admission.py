"""One user's bulk work, held still at its worst moment, leaves another's work free to finish."""

import asyncio
import threading

import psycopg
import pytest

from ctxbox.app.tools.batch import BatchRequest
from ctxbox.app.tools.fetch import FetchRequest
from ctxbox.app.tools.scripts import ExecuteFileRequest, ExecuteRequest
from ctxbox.app.tools.search import SearchRequest
from ctxbox.base.documents import Document, Owner
from ctxbox.scheduling.requester import acting_for
from ctxbox.scheduling.workers import FairThreads
from ctxbox.workspace.mirror.folder import MirrorFolder
from tests.support.hogs import HANDLE, first_upload
from tests.support.payloads import envelope
from tests.support.postgres import sql
from tests.support.scripted_runner import call_by, caller
from tests.support.server import until

pytestmark = pytest.mark.anyio

HOG, BYSTANDER = 1, 9
LONG = "".join(f"line {number} of a long output\n" for number in range(5000))


def spawn(user_id, work, is_urgent=False):
    with acting_for(user_id, is_urgent=is_urgent):
        return asyncio.create_task(work)


def hook(services, user_id, name, **fields):
    body = envelope(name, **fields).encode()
    return spawn(user_id, services.events.receive(caller(user_id), body, answer=True), is_urgent=True)


async def test_a_call_on_a_handle_loads_none_of_it_until_a_sandbox_asks(services, monkeypatch):
    stored = await services.offload.store(Owner(HOG, "shop"), Document("log", LONG))
    stream = services.output_store.stream
    streams = []
    monkeypatch.setattr(services.output_store, "stream", lambda record: streams.append(record) or stream(record))
    services.runner.held.add(HOG)
    request = ExecuteFileRequest(path=stored.handle, language="shell", code="true")
    calls = [spawn(HOG, services.scripts.execute_file(call_by(HOG), request)) for _ in range(120)]
    await until(lambda: services.admission.runs.queued == 114)
    assert not streams
    given = services.runner.jobs[0].input
    assert b"".join([chunk async for chunk in given.chunks()]) == LONG.encode() and given.size_bytes == len(LONG)
    services.runner.go.set()
    assert not any(reply.is_error for reply in await asyncio.gather(*calls))


async def test_a_flood_of_recaps_loads_one_session_at_a_time_and_holds_up_no_snapshot(services, database_url):
    await hook(services, HOG, "UserPromptSubmit", prompt="Rename the walrus module")
    ((session,),) = sql(database_url, "UPDATE sessions SET project = 'shop' RETURNING agent_session_id")
    share = services.admission.loaded_sessions.ordinary
    async with share.take(HOG):
        recaps = [spawn(HOG, services.searching.search(call_by(HOG), SearchRequest(source=session))) for _ in range(5)]
        await until(lambda: share.queued == 5)
        assert "walrus" in (await hook(services, HOG, "SessionStart.compact")).reply
    assert all("walrus" in reply.text for reply in await asyncio.gather(*recaps))


async def test_a_cached_page_is_not_loaded_until_there_is_room_for_it(services):
    url = "https://example.com/manual"
    await services.output_store.index(Owner(HOG, "shop"), [Document(url, LONG)])
    share = services.admission.output_bytes
    async with share.take(HOG, share.per_user):
        fetch = spawn(HOG, services.fetching.fetch(call_by(HOG), FetchRequest(url=url)))
        await until(lambda: share.queued == 1)
    assert (await fetch).text.startswith("Cached") and not services.runner.jobs


async def test_a_long_output_gets_its_handle_while_anothers_batch_is_being_stored(services):
    request = BatchRequest(commands=[{"label": str(number), "command": LONG} for number in range(20)])
    async with services.admission.processes.take(HOG):
        batch = spawn(HOG, services.batches.execute(call_by(HOG), request))
        await until(lambda: services.admission.processes.queued == 20)
        script = ExecuteRequest(language="shell", code=LONG)
        reply = await spawn(BYSTANDER, services.scripts.execute(call_by(BYSTANDER), script))
        assert HANDLE.search(reply.text) and not batch.done()
    assert len(set(HANDLE.findall((await batch).text))) == 20


async def test_hooks_snapshots_and_small_work_pass_eight_first_syncs(services, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(MirrorFolder, "update", lambda *_, **__: released.wait(120))
    upload = first_upload(200)

    async def body():
        yield upload

    with FairThreads(services.admission.threads) as threads:
        monkeypatch.setattr(asyncio.get_running_loop(), "_default_executor", threads)
        options = {"base": "", "version": "1" * 32, "project": "shop"}
        syncs = [spawn(n, services.mirrors.update(n, "a" * 32, body(), **options)) for n in range(1, 9)]
        try:
            await until(lambda: services.admission.unpacking.queued == 6)
            assert await spawn(BYSTANDER, asyncio.to_thread(lambda: "a free thread"))
            syncs += [spawn(n, asyncio.to_thread(released.wait, 120)) for n in range(1, 9)]  # and now there is none
            await hook(services, HOG, "UserPromptSubmit", prompt="Rename the walrus module")
            assert "walrus" in (await hook(services, HOG, "SessionStart.compact")).reply
            assert not any(sync.done() for sync in syncs)
        finally:
            released.set()
            await asyncio.gather(*syncs)


async def test_one_users_hooks_that_wait_on_their_lock_leave_the_connections_to_others(services, database_url):
    waiters = """SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database
                 WHERE NOT granted AND datname = current_database()"""
    with psycopg.connect(database_url) as holder:
        holder.execute("SELECT pg_advisory_xact_lock(hashtextextended('sessions of 1', 0))")
        senders = [hook(services, HOG, "UserPromptSubmit", prompt=f"Step {number}") for number in range(24)]
        await until(lambda: sql(database_url, waiters) == [(2,)] and services.admission.connections.urgent.queued == 22)
        await hook(services, BYSTANDER, "UserPromptSubmit", prompt="Rename the walrus module")
        assert "walrus" in (await hook(services, BYSTANDER, "SessionStart.compact")).reply
    await asyncio.gather(*senders)
    assert sql(database_url, "SELECT count(*) FROM events WHERE category = 'prompt'") == [(25,)]
