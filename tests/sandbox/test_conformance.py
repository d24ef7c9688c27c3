"""What every `Runner` must do. A new backend joins by adding itself to `BACKENDS`.

`CTXBOX_RUNTIME` and `DOCKER_HOST` apply, so the suite can be run on another runtime or engine.
"""

import asyncio
import contextlib
import itertools
import os
import uuid
from dataclasses import replace

import pytest
from inotify_simple import INotify, flags

from ctxbox.base.errors import DeniedError
from ctxbox.config.server import Settings
from ctxbox.network.policy import Policy
from ctxbox.sandbox.docker.backend import open_docker
from ctxbox.sandbox.pooled_runner import PooledRunner
from ctxbox.sandbox.runner import InputPath, InputStream, Outcome
from ctxbox.scheduling.start_queue import StartQueue
from ctxbox.workspace.mirror.placeholders import Act, Placeholders, trap_target
from ctxbox.workspace.ref import HostFolder, Mirror
from tests.support.holders import settle
from tests.support.jobs import job
from tests.support.projects import write
from tests.support.server import docker, until

pytestmark = [pytest.mark.anyio, pytest.mark.docker]

_users = itertools.count(100)


class OnDocker:
    def __init__(self, request):
        self.state = request.getfixturevalue("root") / uuid.uuid4().hex[:8]

    @contextlib.asynccontextmanager
    async def open(self, settings):
        """A backend, and a way to count its sandboxes from outside."""
        deployment = uuid.uuid4().hex
        async with open_docker(settings, deployment) as backend:
            yield backend, lambda: len(docker("ps", "-aq", f"--filter=label=ctxbox.deployment={deployment}").split())


class OnKubernetes:
    def __init__(self, request):
        self._node = request.getfixturevalue("node")
        self.state = self._node.state

    @contextlib.asynccontextmanager
    async def open(self, settings):
        async with self._node.backend(settings) as backend:
            yield backend, self._node.sandboxes


BACKENDS = {"docker": OnDocker, "kubernetes": OnKubernetes}


@pytest.fixture(scope="module", params=BACKENDS)
def host(request):
    return BACKENDS[request.param](request)


@pytest.fixture(scope="module")
def settings(host, root):
    limits = {"memory_mib": 128, "scratch_mib": 8, "max_processes": 40}
    return Settings(**limits, state_dir=host.state, workspace_roots=[str(root)], network_allow=["listed.invalid"])


@contextlib.asynccontextmanager
async def open_runner(host, settings, **changes):
    settings = settings.model_copy(update=changes)
    async with host.open(settings) as (backend, count):
        runner = PooledRunner(backend, StartQueue(slots=3), settings)
        try:
            yield runner, count
        finally:
            await runner.close(seconds=60)


@pytest.fixture
async def runner(host, settings):
    """It must not outlive its test: on the one node, its reaper would take the next runner's pods for leftovers."""
    async with open_runner(host, settings, pool_size=0) as (runner, _):
        yield runner


@pytest.fixture(params=["cold", "warm"])
async def started(request, host, settings):
    """Runs a job in a sandbox that was started for it, or in one that was waiting. None is left afterwards."""
    is_warm = request.param == "warm"
    async with open_runner(host, settings, pool_size=8 * is_warm, pool_depth=1) as (runner, count):

        async def run_job(job, meanwhile=lambda: None):
            job = replace(job, user_id=next(_users))
            if is_warm:
                await runner.run(replace(job, script=b"", input=None))
                await settle()
                await until(lambda: not runner.health().spares_starting, 120)
            is_changed = meanwhile()
            result = await runner.run(job)
            assert is_changed or result.warm == is_warm
            return result

        run_job.runner = runner
        run_job.count = count
        yield run_job
    await until(lambda: count() == 0, 120)


# A cluster has no host folders.
in_each_workspace = pytest.mark.parametrize(
    ("host", "workspace"), [("docker", "host folder"), ("docker", "mirror"), ("kubernetes", "mirror")], indirect=True
)


@pytest.fixture
def workspace(request, settings, project):
    """A workspace, and the folder that holds its files."""
    if request.param == "host folder":
        return HostFolder(str(project), (str(project),)), project
    files = settings.state_dir / "mirrors" / uuid.uuid4().hex
    files.mkdir(parents=True)
    return Mirror("/home/someone/shop", str(files)), files


async def run(runner, code, language="shell", **more):
    return await runner.run(job(code, language, **more))


@in_each_workspace
async def test_a_workspace_is_the_working_folder_and_shows_as_it_is_now_but_cannot_be_changed(started, workspace):
    ref, folder = workspace
    write(folder, {"a.txt": "old", "数据/b c.txt": "b"})
    code = f"cat a.txt '数据/b c.txt' {ref.name}/a.txt; for f in a.txt new {ref.name}/new; do touch $f && echo $f; done"
    result = await started(job(code, workspace=ref), lambda: write(folder, {"a.txt": "new"}) and None)
    assert result.stdout == b"newbnew" and sorted(os.listdir(folder)) == ["a.txt", "数据"]


@in_each_workspace
async def test_hidden_files_stay_hidden_even_if_they_appear_while_a_sandbox_waits(started, workspace):
    ref, folder = workspace
    write(folder, {".env": "secret", "data/x": "secret", "open": "shown", ".ctxbox.toml": 'hide = ["data/"]'})
    code = "cat .env data/x late/.env.local open | grep -v '^#'"
    result = await started(job(code, workspace=ref), lambda: write(folder, {"late/.env.local": "secret"}))
    assert result.stdout == b"shown\n"


async def test_a_reach_for_a_mirrors_stand_in_is_reported(started, settings):
    files = write(settings.state_dir / "mirrors" / uuid.uuid4().hex, {"a.log": "", "b.log": ""})
    for trap in ("logs/x", "deps/x", "build/x"):
        (files / trap).parent.mkdir()
        (files / trap).symlink_to(trap_target(trap.encode()).decode())
    placeholders = Placeholders(["a.log", "b.log"], {"logs": ["x"], "deps": ["x"], "build": ["x"]})
    ref = Mirror("/home/someone/shop", str(files), placeholders=placeholders)
    result = await started(job("ls -l; cat a.log logs/x/y; echo deps/*", workspace=ref))
    assert set(result.accesses) == {(Act.OPENED, "a.log"), (Act.FOLLOWED, "logs"), (Act.LISTED, "deps")}


@in_each_workspace
async def test_an_input_is_a_workspace_file_or_a_stream(started, workspace):
    ref, folder = workspace
    write(folder, {"logs/a.log": "line 一\n", ".env": "secret"})
    code = 'printf %s "${#FILE_CONTENT} ${FILE_CONTENT: -4}"'

    async def chunks():
        for chunk in (b"x" * 700_000, b"", b" end"):
            yield chunk

    from_file = await started(job(code, workspace=ref, input=InputPath("logs/a.log")))
    assert (from_file.stdout.decode(), from_file.input_bytes) == ("6 ne 一", 9)
    assert (await started(job(code, workspace=ref, input=InputStream(700_004, chunks)))).stdout == b"700004  end"
    for path in (".env", "../outside"):
        with pytest.raises(DeniedError):
            await started.runner.run(job(code, workspace=ref, input=InputPath(path)))


@pytest.mark.parametrize("host", ["docker"], indirect=True)
async def test_a_folder_outside_the_users_roots_is_refused(runner, project):
    assert (await run(runner, "true", workspace=HostFolder(str(project), (str(project),)))).number == 0
    with pytest.raises(DeniedError, match="outside your roots"):
        await run(runner, "true", workspace=HostFolder(str(project), (f"{project}/inner",)))


async def test_only_a_job_with_a_network_policy_has_a_proxy_and_none_has_an_interface(started):
    """The proxy refuses an unlisted name without looking it up."""
    interfaces = "tail -n +3 /proc/net/dev | cut -d: -f1 | grep -cvw lo"
    code = f"{interfaces}; [ $http_proxy ] && curl -so /dev/null -w %{{http_code}} http://unlisted.invalid/"
    proxied = await started(job(code, network=Policy.SCRIPTS))
    assert proxied.stdout == b"0\n403" and b"unlisted.invalid" in proxied.proxy_notes
    assert (await started(job(code))).stdout == b"0\n"


@in_each_workspace
async def test_cancelling_ends_the_sandbox(started, workspace):
    ref, folder = workspace
    mark = write(folder, {"mark": "x"}) / "mark"
    with INotify() as watcher:
        watcher.add_watch(mark, flags.ACCESS)
        call = asyncio.create_task(started(job("cat mark; sleep 600", workspace=ref, seconds=600)))
        await until(lambda: watcher.read(timeout=0), 120)
    call.cancel()
    await asyncio.wait([call])
    spares = int(started.runner.health().spare_limit > 0)
    await until(lambda: started.count() == sum(started.runner.health().spares_ready.values()) == spares, 120)


async def test_it_says_that_it_is_ready(runner):
    assert set((await runner.ready()).values()) == {True}


@pytest.mark.parametrize(
    ("code", "outcome", "number"),
    [
        ("true", Outcome.SUCCEEDED, 0),
        ("exit 2", Outcome.EXITED, 2),
        ("exit 137", Outcome.EXITED, 137),
        ("kill -SEGV $$", Outcome.SIGNALLED, 11),
        ("kill -KILL $$", Outcome.SIGNALLED, 9),
        ("exec tail /dev/zero", Outcome.OUT_OF_MEMORY, 9),
        ("tail /dev/zero; exit $?", Outcome.OUT_OF_MEMORY, 137),
        ("yes", Outcome.OUTPUT_CAP, None),
        ("yes >&2", Outcome.OUTPUT_CAP, None),
    ],
)
async def test_each_ending_is_told_apart_and_keeps_the_output_so_far(runner, code, outcome, number):
    result = await run(runner, f"echo out; echo err >&2; {code}")
    assert (result.outcome, result.number) == (outcome, number)
    assert result.stdout.startswith(b"out\n") and len(result.stdout) + len(result.stderr) <= 2**20


async def test_text_printed_without_a_flush_survives_a_timeout(runner):
    result = await run(runner, "import time; print('early', end=''); time.sleep(300)", "python", seconds=15)
    assert (result.outcome, result.stdout) == (Outcome.TIMED_OUT, b"early")


async def test_a_background_child_does_not_hold_the_reply_back(runner):
    result = await run(runner, "sleep 300 & setsid sleep 300 & echo done")
    assert (result.outcome, result.stdout) == (Outcome.SUCCEEDED, b"done\n")


async def test_a_script_runs_byte_for_byte(runner):
    body = 'it\'s "quoted" $HOME `id` \\n\r' + "é" * 2**18
    assert (await run(runner, f"cat <<'END'\n{body}\nEND")).stdout.decode() == body + "\n"


async def test_nothing_is_left_from_an_earlier_run(runner):
    assert (await run(runner, "touch /tmp/x /dev/shm/x && ls /tmp /dev/shm | grep -c x")).stdout == b"2\n"
    for user_id in (1, 2):
        assert (await run(runner, "ls /tmp /dev/shm | grep -c x", user_id=user_id)).stdout == b"0\n"


async def test_parallel_runs_each_get_their_own_output_and_exit_code(runner):
    results = await asyncio.gather(*(run(runner, f"echo {n}; exit {n % 2}") for n in range(12)))
    assert [(result.stdout, result.number) for result in results] == [(b"%d\n" % n, n % 2) for n in range(12)]


async def test_scratch_space_and_processes_are_capped(runner):
    fill = await run(runner, "head -c 4M /dev/zero > /tmp/a && echo fits; head -c 8M /dev/zero > /tmp/b")
    assert fill.stdout == b"fits\n" and b"No space left" in fill.stderr
    code = "import os, time\nfor n in range(99):\n    print(n)\n    os.fork() or time.sleep(60)"
    forks = await run(runner, code, "python")
    assert 30 < int(forks.stdout.split()[-1]) < 40 and b"BlockingIOError" in forks.stderr


async def test_a_script_cannot_stop_or_impersonate_its_supervisor(runner):
    result = await run(runner, "kill -STOP 1; kill -KILL 1; echo forged > /proc/1/fd/1 || echo refused; exit 3")
    assert (result.stdout, result.number) == (b"refused\n", 3)
