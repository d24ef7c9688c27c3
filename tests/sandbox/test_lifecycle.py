"""Containers are started ahead, and none outlives its use."""

import asyncio
import os
import shutil
import subprocess

import pytest

from tests.support.projects import write
from tests.support.server import docker, eventually, text_of, until

pytestmark = pytest.mark.anyio


def running(server, count):
    return eventually(lambda: len(found := server.containers("status=running")) == count and found)


def scripts_running(server):
    """How many of this server's containers have a `sleep` in them."""
    listings = (subprocess.run(["docker", "top", name], capture_output=True) for name in server.containers())
    return sum(b"sleep" in listing.stdout for listing in listings)


async def test_a_waiting_container_sees_new_files_but_no_new_or_replaced_secret(start_server, project):
    server = start_server(pool_depth=1)
    user = server.user()
    write(project, {".env": "old", "deep/er/a": ""})

    async def after(change):
        assert len(server.spares()) == 1
        change()
        reply = await user.output(project, "shell", "cat .env deep/er/.env.local new 2> /dev/null | sed /^#/d")
        return reply.partition("\nHidden from scripts")[0]

    await user.output(project, "shell", "true")
    assert await after(lambda: write(project, {"new": "new"})) == "new"
    assert await after(lambda: write(project, {"deep/er/.env.local": "secret"})) == "new"
    assert await after(lambda: os.replace(write(project, {"t": "secret"}) / "t", project / ".env")) == "new"
    assert await after(lambda: docker("kill", *server.spares())) == "new"
    eventually(lambda: server.sql("SELECT count(*) FROM executions WHERE outcome <> 'unfinished'") == [(5,)])
    assert server.sql("SELECT count(*) FROM executions WHERE warm")[0][0] <= 1


async def test_the_pool_is_used_bounded_private_and_empties_when_idle(start_server, project):
    server = start_server(pool_size=2, pool_idle_seconds=8)
    first, second = server.user(), server.user()

    def warm_call():
        first.ctxbox("exec", "shell", cwd=project, input="true")
        return server.sql("SELECT 1 FROM executions WHERE warm")

    eventually(warm_call)
    await second.output(project, "shell", "true")
    theirs = "SELECT warm FROM executions JOIN users ON users.id = user_id WHERE name = %s AND outcome = 'succeeded'"
    assert eventually(lambda: server.sql(theirs, [second.name])) == [(False,)]
    running(server, 2)
    eventually(lambda: not server.containers())


async def test_timeout_cancellation_and_disconnect_all_end_the_container(start_server, project):
    server = start_server(pool_size=0)
    user, sleep = server.user(), {"language": "shell", "code": "sleep 300 & sleep 300", "timeout": 300_000}
    assert "Timed out after 3000 ms" in text_of(await user.call("ctx_execute", project, **sleep | {"timeout": 3000}))
    await until(lambda: not server.containers())

    for connect in (user.http, user.bridge):
        for mode in ("legacy", "auto"):
            async with connect(project, mode) as client:
                call = asyncio.create_task(client.call_tool("ctx_execute", sleep))
                await until(lambda: scripts_running(server))
                call.cancel()
                await until(lambda: not server.containers())
                assert text_of(await client.call_tool("ctx_execute", sleep | {"code": "echo on"})) == "on\n"

    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "ctx_execute", "arguments": sleep}}
    for path, body in (("/mcp", message), ("/v1/exec", sleep)):
        with user.raw_post(path, body):
            await until(lambda: scripts_running(server))
        await until(lambda: not server.containers())
    eventually(lambda: server.sql("SELECT count(*) FROM executions WHERE outcome = 'cancelled'") == [(6,)])
    assert "Traceback" not in server.log.read_text()


async def test_a_killed_server_leaves_nothing_and_the_reaper_spares_other_work(start_server, project):
    doomed, survivor = start_server(), start_server(pool_size=0)
    user = doomed.user()
    ((deployment,),) = doomed.sql("SELECT id FROM deployment")
    orphan, foreign = (
        docker("create", f"--label=ctxbox.deployment={owner}", "--label=ctxbox.born=0", "ctxbox-shell", "true")
        for owner in (deployment, "another")
    )
    try:
        async with user.bridge(project) as client:
            await client.call_tool("ctx_execute", {"language": "perl", "code": ""})
            lost = asyncio.create_task(client.call_tool("ctx_execute", {"language": "shell", "code": "sleep 300"}))
            code = "until [ -e go ]; do sleep 0.1; done; echo survived"
            live = asyncio.create_task(survivor.user().output(project, "shell", code, timeout=120_000))
            await until(lambda: scripts_running(doomed) == 2)
            doomed.kill()
            assert (await lost).is_error
            await asyncio.to_thread(doomed.start)
            await until(lambda: len(doomed.containers()) == 1)
            write(project, {"go": ""})
            assert await live == "survived\n"
            assert text_of(await client.call_tool("ctx_execute", {"language": "shell", "code": "echo 1"})) == "1\n"
        assert docker("ps", "-aq", f"--filter=id={foreign}") and not docker("ps", "-aq", f"--filter=id={orphan}")
    finally:
        docker("rm", "--force", foreign)
    doomed.stop()
    eventually(lambda: not doomed.containers())


async def test_excess_work_is_busy_and_a_default_deadline_applies(start_server, project):
    server = start_server(max_runs=1, max_queued_per_user=1, default_timeout_ms=6000, pool_size=0)
    async with server.user().http(project) as client:
        endless = asyncio.create_task(client.call_tool("ctx_execute", {"language": "shell", "code": "sleep 300"}))
        await until(lambda: scripts_running(server))
        quick = {"language": "shell", "code": "", "timeout": 1000}
        replies = sorted(map(text_of, await asyncio.gather(*(client.call_tool("ctx_execute", quick) for _ in "ab"))))
        assert replies[0].startswith("Busy: no slot") and "CTXBOX_MAX_QUEUED_PER_USER" in replies[1]
        assert "Timed out after 6000 ms" in text_of(await endless)


async def test_a_timeout_shorter_than_a_cold_start_is_busy_and_warms_the_pool(start_server):
    user, replies = start_server().user(), []
    while "1\n" not in replies:
        replies.append(text_of(await user.execute(None, "shell", "echo 1", timeout=250)))
        assert len(replies) < 60 and "fault" not in replies[-1]
        await asyncio.sleep(0.5)


async def test_a_full_pool_makes_room_for_a_language_only_on_its_second_use(start_server):
    server = start_server(pool_size=1)
    user = server.user()
    for language, kept in (("shell", "shell"), ("perl", "shell"), ("perl", "perl")):
        await user.output(None, language, "")
        await asyncio.sleep(0.2)  # the pool decides just after the reply
        eventually(lambda kept=kept: running(server, 1) == server.containers(f"label=ctxbox.language={kept}"))


async def test_deleting_a_workspace_just_after_a_call_logs_no_warning(start_server, project):
    server = start_server()
    user = server.user()
    for pause in (0, 0.04, 0.08):  # before its next container is made, and while it starts
        assert await user.output(write(project, {".env": "A=1"}), "shell", "echo 1") == "1\n"
        await asyncio.sleep(pause)
        shutil.rmtree(project)
    assert "not a folder" in text_of(await user.execute(project, "shell", "echo 1"))
    server.spares()
    assert '"warning"' not in server.log.read_text()


async def test_pandas_is_imported_ahead_unless_the_project_shadows_one_of_its_modules(start_server, project):
    server = start_server(pool_depth=1)
    user = server.user()
    script = "import sys\nprint('pandas' in sys.modules)\nimport pandas, decimal\nprint(hasattr(decimal, 'OURS'))"
    assert [await user.output(project, "python", script) for _ in range(2)] == ["False\nFalse\n"] * 2

    server.spares()
    assert await user.output(project, "python", "import sys; print('pandas' in sys.modules)") == "False\n"
    assert await user.output(project, "python", script) == "True\nFalse\n"

    server.spares()
    write(project, {"decimal.py": "from _decimal import *\nOURS = True"})
    assert await user.output(project, "python", script) == "False\nTrue\n"
