"""A built wheel and a git URL, each installed outside the checkout, run the main job."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import server as support
from tests.support.postgres import remove_own_postgres
from tests.support.projects import commit_all, write
from tests.support.server import REPOSITORY, Server, environment
from tests.support.stack import copy_repository

pytestmark = [pytest.mark.timeout(900), pytest.mark.docker]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """Both ways share it, since the dependencies take most of the time."""
    folder = tmp_path_factory.mktemp("my tools")
    run(sys.executable, "-m", "venv", folder)
    return folder


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_server_runs_a_script_for_a_client_that_has_no_docker(way, venv, project, tmp_path, monkeypatch):
    source, clean = commit_all(copy_repository(tmp_path / "source")), environment()
    del clean["PYTHONPATH"]
    if way == "wheel":
        run(sys.executable, "-m", "build", "--wheel", source, env=clean)
    wanted = next(source.glob("dist/*.whl")) if way == "wheel" else f"git+{source.as_uri()}"
    run(venv / "bin" / "pip", "uninstall", "--yes", "ctxbox", env=clean)
    run(venv / "bin" / "pip", "install", "--no-compile", "-c", REPOSITORY / "constraints.txt", wanted, env=clean)
    source.rename(tmp_path / "gone")

    ctxbox = str(venv / "bin" / "ctxbox")
    monkeypatch.setattr(support, "CTXBOX", [ctxbox])
    monkeypatch.chdir(tmp_path)
    server = Server(None, tmp_path / "home", None)
    del server.env["PYTHONPATH"]
    laptop = clean | {"CTXBOX_HOME": str(tmp_path / "laptop"), "DOCKER_HOST": f"unix://{tmp_path}/none"}
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "git").symlink_to(shutil.which("git"))
    laptop["PATH"] = f"{venv}/bin{os.pathsep}{tmp_path}/bin"
    commit_all(write(project, {"a.txt": "hello\n"}))
    try:
        with server:
            run(ctxbox, "login", server.url, env=laptop, input=run(ctxbox, "token", "create", "ann", env=server.env))
            code = "cat a.txt; git log --format=%s"
            assert run(ctxbox, "exec", "shell", cwd=project, env=laptop, input=code) == "hello\nFirst commit\n"
            run(ctxbox, "init", "--agent", "opencode", cwd=project, env=laptop)
            assert (project / ".opencode" / "plugins" / "ctxbox.js").stat().st_size
    finally:
        remove_own_postgres(tmp_path / "home" / "server")
