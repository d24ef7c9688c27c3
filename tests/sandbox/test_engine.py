"""Engines that misbehave, played by a mock on loopback."""

import asyncio
import contextlib
import hashlib
import json
import subprocess
import tempfile
import threading
import time

import pytest
from docker import APIClient

from ctxbox.base.errors import UnavailableError
from ctxbox.config.server import Settings
from ctxbox.network.policy import Policy
from ctxbox.sandbox.docker.backend import DockerBackend
from ctxbox.sandbox.docker.engine import Engine
from ctxbox.sandbox.pooled_runner import PooledRunner
from ctxbox.sandbox.runner import Outcome
from ctxbox.scheduling.start_queue import StartQueue
from ctxbox.workspace.host_paths import Folder
from tests.support.jobs import job
from tests.support.mock_engine import mock_engine
from tests.support.projects import write
from tests.support.server import docker, free_port, until

pytestmark = pytest.mark.anyio


@pytest.fixture
def mock(tmp_path, monkeypatch):
    """Reached through a Docker context."""
    with mock_engine() as server:
        endpoint = {"Host": f"tcp://127.0.0.1:{server.server_port}", "SkipTLSVerify": False}
        meta = json.dumps({"Name": "mock", "Metadata": {}, "Endpoints": {"docker": endpoint}})
        folder = f"contexts/meta/{hashlib.sha256(b'mock').hexdigest()}"
        write(tmp_path, {"config.json": '{"currentContext": "mock"}', f"{folder}/meta.json": meta})
        monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
        monkeypatch.delenv("DOCKER_HOST", raising=False)
        yield server


async def run(seconds=10, **settings):
    with tempfile.TemporaryDirectory() as state:
        settings = Settings(pool_size=0, state_dir=state, **settings)
        with contextlib.closing(Engine()) as engine:
            backend = DockerBackend(engine, settings, Folder(state, state), "engine-test")
            runner = PooledRunner(backend, StartQueue(slots=1), settings)
            try:
                return await runner.run(job("", seconds=seconds))
            finally:
                await runner.close(seconds=0.5 if seconds < 10 else 10)


async def test_a_passing_fault_is_retried_and_a_silent_engine_is_a_fault_by_our_clock(mock):
    mock.failures = [500]
    result = await run(seconds=2)
    assert result.outcome is Outcome.FAULT and "did not start" in result.detail
    assert sum("/create" in path for path in mock.requests) == 2


async def test_retries_are_bounded(mock):
    mock.failures = [500] * 99
    assert (await run()).outcome is Outcome.FAULT
    assert sum("/create" in path for path in mock.requests) == 4


async def test_an_engine_that_cannot_enforce_a_limit_is_refused(mock):
    mock.info["MemoryLimit"] = False
    assert "cannot enforce memory limits" in (await run()).detail


async def test_an_absent_engine_is_named(monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", endpoint := f"tcp://127.0.0.1:{free_port()}")
    assert f"cannot reach Docker at {endpoint}" in (await run()).detail


def test_an_unknown_context_is_named(monkeypatch):
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    monkeypatch.setenv("DOCKER_CONTEXT", "no-such-context")
    with pytest.raises(UnavailableError, match="no-such-context"):
        Engine()


@pytest.mark.docker
async def test_on_the_real_engine_a_missing_image_or_runtime_is_named():
    assert "image ctxbox-test-absent is missing" in (await run(images=["shell=ctxbox-test-absent"])).detail
    assert "no runtime 'absent'" in (await run(runtime="absent")).detail
    assert (await run(runtime="runc")).outcome is Outcome.SUCCEEDED


@pytest.mark.docker
@pytest.mark.parametrize("network", [None, Policy.FETCH], ids=["sandbox", "proxy"])
async def test_closing_just_as_a_container_is_being_made_leaves_none(network, tmp_path, monkeypatch):
    asked, made = threading.Event(), []
    create = APIClient.create_container_from_config

    def create_slowly(api, config, name):
        asked.set()
        time.sleep(1)
        made.append(create(api, config, name)["Id"])

    monkeypatch.setattr(APIClient, "create_container_from_config", create_slowly)
    settings = Settings(pool_size=0, state_dir=tmp_path)
    with contextlib.closing(Engine()) as engine:
        backend = DockerBackend(engine, settings, Folder(str(tmp_path), str(tmp_path)), "engine-test")

        async def start():
            setup = await backend.set_up(job("", network=network))
            await backend.start(setup.blueprint)

        starting = asyncio.create_task(start())
        await until(asked.is_set)
        starting.cancel()
        await asyncio.wait([starting])
        await backend.close(60)
    (container,) = await until(lambda: made)
    try:
        assert not docker("ps", "--all", "--quiet", f"--filter=id={container}")
    finally:
        subprocess.run(["docker", "rm", "--force", container], capture_output=True)
