"""What only a pod can get wrong. test_conformance.py has the rest."""

import asyncio
import contextlib
import socket
import subprocess
import uuid

import pytest

from ctxbox.base.errors import DeniedError, NotFoundError, UnavailableError
from ctxbox.config.server import Settings
from ctxbox.network.policy import Policy
from ctxbox.sandbox.pooled_runner import PooledRunner
from ctxbox.sandbox.recipes import recipe
from ctxbox.sandbox.runner import Outcome
from ctxbox.scheduling.start_queue import StartQueue
from ctxbox.workspace.ref import HostFolder, Mirror
from tests.support.jobs import job
from tests.support.projects import write
from tests.support.server import until

pytestmark = [pytest.mark.anyio, pytest.mark.docker]


@contextlib.asynccontextmanager
async def running(node, *, place=None, pool_size=0, **settings):
    settings = Settings(state_dir=node.state, pool_size=pool_size, network_allow=["listed.invalid"], **settings)
    async with node.backend(settings, **place or {}) as backend:
        runner = PooledRunner(backend, StartQueue(slots=3), settings)
        try:
            yield runner
        finally:
            await runner.close(seconds=60)


def mirror(node, name, files, subfolder=""):
    return Mirror(name, str(write(node.state / "mirrors" / uuid.uuid4().hex, files)), subfolder)


async def test_a_pod_that_was_promised_no_interface_runs_only_if_it_has_none(node):
    promise = {"runtime_has_no_network": True}
    async with running(node, place=promise, runtime="nonet") as runner:
        assert (await runner.run(job("echo ran"))).stdout == b"ran\n"
    async with running(node, place=promise) as runner:
        result = await runner.run(job("echo ran"))
    assert (result.outcome, result.stdout) == (Outcome.FAULT, b"")
    assert "interface eth0" in result.detail and "runtimeClassHasNoNetwork" in result.detail


@pytest.mark.parametrize(("user", "frame"), [("0", b"Nprocesses a fork beyond it succeeded"), ("1234567890", b"R")])
def test_a_sandbox_whose_process_limit_does_not_hold_refuses_to_serve(server, project, user, frame):
    """The kernel exempts root, which stands here for a runtime that ignores the limit."""
    with socket.create_server(str(project / "s"), family=socket.AF_UNIX) as door:
        (project / "s").chmod(0o666)
        door.settimeout(120)
        flags = ["--rm", "--network=none", f"--user={user}", f"--volume={project}/s:/s", "--entrypoint=ctxbox-enter"]
        command = ["docker", "run", *flags, recipe("shell").tag, "/s", "40", "60", "UTC"]
        with subprocess.Popen(command), door.accept()[0] as connection:
            said = connection.recv(200)
    assert said[:1] + said[5:] == frame


async def test_a_workspaces_name_stays_text_and_its_packages_are_said_to_be_missing(node):
    name = "/home/some one/$(PATH):数据"
    files = {"app/a.txt": "a", "top.txt": "t", ".ctxbox.toml": '[packages]\napt = ["make"]'}
    async with running(node) as runner:
        result = await runner.run(
            job(f"cat a.txt '{name}/top.txt'", workspace=mirror(node, f"{name}/app", files, "app"))
        )
    assert result.stdout == b"at" and "CTXBOX_IMAGES" in result.warning


async def test_what_a_cluster_lacks_is_named(node, project):
    place = {"languages": ["ruby"], "registry": f"{node.cluster.registry}/empty"}
    async with running(node, place=place) as runner:
        assert "scripts/push-images" in (await runner.run(job("1", "ruby"))).detail
        with pytest.raises(NotFoundError, match="no perl; use one of shell, python, ruby"):
            await runner.run(job("1", "perl"))
        with pytest.raises(DeniedError, match="ctxbox mcp"):
            await runner.run(job("true", workspace=HostFolder(str(project), (str(project),))))
    await until(lambda: node.sandboxes() == 0)


async def test_on_a_full_node_a_spare_gives_way_to_a_call(node):
    """A pod that requests the rest of the node's CPU leaves room for one sandbox."""
    async with running(node, pool_size=8) as runner:
        await until(lambda: node.sandboxes() == 0)
        with node.leaving_millicores(15):
            async with asyncio.timeout(120):
                while not runner.health().spares_ready["shell"]:  # the node may still count an earlier test's pod
                    await runner.warm(1, None, ["shell"])
                    await asyncio.sleep(0.5)
            assert (await runner.run(job("echo ran", user_id=2))).stdout == b"ran\n"


async def test_a_node_is_unfit_only_if_a_plain_sandbox_fails_too(node):
    for registry, is_fit in ((node.cluster.registry, True), (f"{node.cluster.registry}/empty", False)):
        settings = Settings(state_dir=node.state, images=[f"ruby={node.cluster.registry}/none:1"])
        async with node.backend(settings, registry=registry) as backend:
            with pytest.raises(UnavailableError):
                await backend.start((await backend.set_up(job("1", "ruby"))).blueprint)
            with contextlib.suppress(UnavailableError):
                await backend.check_fitness()
            await backend.close(60)
        assert backend.is_fit == is_fit


async def test_a_proxy_that_is_restarted_serves_again(node):
    ask = "curl -so /dev/null -w %{http_code} http://unlisted.invalid/"
    async with running(node) as runner:
        assert (await runner.run(job(ask, network=Policy.SCRIPTS))).stdout == b"403"
        node.cluster.kubectl("exec", node.name, "--", "bash", "-c", "kill -KILL -1", check=False)
        await until(lambda: list(node.state.glob("proxies/*/inbox/scripts")), 120)
        assert (await runner.run(job(ask, network=Policy.SCRIPTS))).stdout == b"403"
