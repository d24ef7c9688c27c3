"""What one user does wrong stays that user's trouble. tests/app/test_admission.py has the shares themselves."""

import asyncio
import contextlib
import os
import subprocess

import pytest

from tests.support.hogs import first_upload, send_hook, stalled_upload, web_client
from tests.support.projects import write
from tests.support.server import eventually, text_of, until

pytestmark = pytest.mark.anyio

WAIT = "until [ -e go ]; do sleep 0.1; done"


def outcomes(server, user):
    query = "SELECT outcome FROM executions JOIN users ON users.id = user_id WHERE name = %s ORDER BY started_at"
    return [outcome for (outcome,) in server.sql(query, [user.name])]


async def test_stalled_uploads_are_read_one_at_a_time_and_hold_up_nobody(server):
    hog, bystander = server.user(), server.user()
    async with contextlib.AsyncExitStack() as stack:
        uploads = [await stack.enter_async_context(stalled_upload(hog, 16 * 2**20)) for _ in range(40)]
        reply = await bystander.call("ctx_index", content="a walrus\n" * 100_000)
        assert text_of(reply).startswith("Indexed")
        async with web_client(hog) as web:
            await send_hook(web, "UserPromptSubmit", "s", prompt="Rename it. " * 10_000)
        taken_in = [upload for upload in uploads if upload.sent_bytes == 16 * 2**20 - 1]
        assert taken_in and sum(not upload.reply.done() for upload in taken_in) <= 1


async def test_a_body_that_stalls_times_out_on_every_route(start_server):
    user = start_server(body_stall_seconds=0.5, pool_size=0).user()
    for path in ("/mcp", "/v1/hooks", "/v1/exec", f"/v1/mirrors/{'a' * 32}?version={'1' * 32}"):
        async with stalled_upload(user, 100_000, path) as upload:
            status, error = await upload.reply
        assert status == 408 and "CTXBOX_BODY_STALL_SECONDS" in error
    assert text_of(await user.execute(None, "shell", "sleep 2; echo a slow reply is no stall")).endswith("stall\n")


async def test_indexing_behind_ones_own_runs_holds_up_nobody_and_a_batch_is_not_timed_in_the_queue(
    start_server, project
):
    server = start_server(max_runs_per_user=1, pool_size=0)
    hog, bystander = server.user(), server.user()
    write(project, {"a.txt": "abc"})
    running = asyncio.create_task(hog.output(project, "shell", WAIT, timeout=240_000))
    await until(lambda: outcomes(server, hog))
    commands = [{"label": name, "command": f"echo ran {name}"} for name in "ab"]
    batch = asyncio.create_task(hog.call("ctx_batch_execute", project, commands=commands, timeout=15_000))
    index = asyncio.create_task(hog.call("ctx_index", project, path="a.txt"))
    await until(lambda: len(outcomes(server, hog)) == 4)
    assert text_of(await bystander.call("ctx_index", project, path="a.txt")).startswith("Indexed")
    assert text_of(await hog.execute(project, "shell", "true", timeout=20_000)).startswith("Busy")
    assert not index.done() and not batch.done()
    write(project, {"go": ""})
    await running
    assert text_of(await index).startswith("Indexed")
    assert "ran a" in text_of(await batch) and "ran b" in text_of(await batch)


async def test_a_nul_in_a_header_is_refused_and_the_audit_log_goes_on(server, project):
    user = server.user()
    script = {"language": "shell", "code": "true"}
    refusal = user.request("POST", "/v1/exec", f"{project}\0", json=script)
    assert refusal.status_code == 400 and "NUL" in refusal.json()["error"]
    assert user.request("POST", "/v1/exec", project, json=script).is_success
    await until(lambda: outcomes(server, user) == ["succeeded"])


async def test_a_script_that_was_running_when_its_server_was_killed_is_on_record(start_server, project):
    server = start_server(pool_size=0)
    user = server.user()
    with user.raw_post("/v1/exec", {"language": "shell", "code": "sleep 300", "timeout": 300_000}):
        await until(lambda: server.containers("status=running") and outcomes(server, user))
        server.kill()
    assert outcomes(server, user) == ["unfinished"]
    eventually(lambda: not server.containers())


@pytest.fixture
def small_disk(tmp_path):
    sudo = [] if os.getuid() == 0 else ["sudo", "--non-interactive"]
    folder = tmp_path / "disk"
    folder.mkdir()
    options = f"size=1m,nr_inodes=64,uid={os.getuid()}"
    subprocess.run([*sudo, "mount", "-t", "tmpfs", "-o", options, "ctxbox-test", folder], check=True)
    yield folder
    subprocess.run([*sudo, "umount", "--lazy", folder], check=True)


async def test_a_full_state_folder_is_named(small_disk, start_server, project):
    server = start_server(state_dir=small_disk, pool_size=0)
    user = server.user()
    with pytest.raises(OSError, match="No space"):
        for number in range(99):
            (small_disk / f"filler-{number}").touch()
    replies = [
        text_of(await user.execute(project, "shell", "true")),
        user.request("POST", "/v1/exec", project, json={"language": "shell", "code": "true"}).text,
        user.request("POST", f"/v1/mirrors/{'a' * 32}?version={'1' * 32}", content=first_upload(1)).text,
        user.request("POST", "/v1/purge", json={"all": True}).text,
    ]
    assert [reply for reply in replies if "No space left" not in reply] == []
    ready = user.request("GET", "/readyz")
    assert (ready.status_code, ready.json()["state_disk"]) == (503, False)
    for filler in small_disk.glob("filler-*"):
        filler.unlink()
    assert user.request("GET", "/readyz").is_success
    assert await user.output(project, "shell", "echo on") == "on\n"
    assert "Traceback" not in server.log.read_text()
