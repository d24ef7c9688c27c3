"""The real engine, made to say that it is rootless."""

import docker
import pytest

from ctxbox.config.server import Settings
from ctxbox.sandbox.docker.backend import open_docker
from ctxbox.sandbox.pooled_runner import PooledRunner
from ctxbox.scheduling.start_queue import StartQueue
from ctxbox.workspace.ref import HostFolder
from tests.support.jobs import job

pytestmark = [pytest.mark.anyio, pytest.mark.docker]


@pytest.mark.parametrize("is_rootless", [True, False])
async def test_only_a_rootless_engine_runs_a_script_as_root_and_only_over_a_workspace(
    monkeypatch, project, tmp_path, is_rootless
):
    real_info = docker.APIClient.info
    options = {"SecurityOptions": ["name=rootless"] if is_rootless else []}
    monkeypatch.setattr(docker.APIClient, "info", lambda api: real_info(api) | options)
    settings = Settings(state_dir=tmp_path, workspace_roots=[str(project)], pool_size=0)
    code = "id -u; grep CapEff /proc/self/status | tr -cd 1-9"
    async with open_docker(settings, project.parent.name) as backend:
        runner = PooledRunner(backend, StartQueue(slots=1), settings)
        try:
            over_project = await runner.run(job(code, workspace=HostFolder(str(project), (str(project),))))
            over_nothing = await runner.run(job(code))
        finally:
            await runner.close(seconds=60)
    assert over_project.stdout == b"%d\n" % (0 if is_rootless else project.stat().st_uid or 65534)
    assert over_nothing.stdout == b"65534\n"
