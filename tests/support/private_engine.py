"""A newer Docker Engine than the machine's, as a private daemon inside a container."""

import subprocess
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

from ctxbox.config.server import Settings
from ctxbox.sandbox.docker.builder import Builder
from ctxbox.sandbox.docker.engine import Engine
from tests.support.server import docker, eventually

_IMAGE = "ctxbox-test-engine"
_CAPABILITIES = ("SYS_ADMIN", "NET_ADMIN", "SYS_PTRACE", "DAC_READ_SEARCH", "SYS_NICE")
# For a container that runs containers. Its first step must be the script CONFINE.
NESTING_FLAGS = (
    *("--cgroupns=private", "--security-opt=seccomp=unconfined", "--security-opt=apparmor=unconfined"),
    *(f"--cap-add={name}" for name in _CAPABILITIES),
)
CONFINE = Path(__file__).with_name("private_engine_image") / "confine"


def base_images():
    """The Debian and Postgres images that this machine uses."""
    with closing(Engine()) as engine:
        builder = Builder(engine, Settings(), print)
        return builder.base_image(), builder.postgres_image()


class PrivateEngine:
    def __init__(self, container, socket):
        self.container = container
        self.socket = socket

    def shell(self, script, *, check=True):
        """Runs on the engine's host, which is the container."""
        command = ["docker", "exec", self.container, "bash", "-euo", "pipefail", "-c", script]
        done = subprocess.run(command, capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def load(self, *images):
        """Copies them from the machine's engine."""
        with subprocess.Popen(["docker", "save", *images], stdout=subprocess.PIPE) as saving:
            docker("exec", "--interactive", self.container, "docker", "load", stdin=saving.stdout)


@contextmanager
def private_engine(folder):
    """It sees `folder` at the same path, and keeps its socket there."""
    debian, _ = base_images()
    recipe = Path(__file__).with_name("private_engine_image")
    docker("build", "--network=host", f"--build-arg=BASE_IMAGE={debian}", f"--tag={_IMAGE}", recipe)
    engine = PrivateEngine(f"{_IMAGE}-{uuid.uuid4().hex[:8]}", folder / "docker.sock")
    flags = [
        *(f"--name={engine.container}", "--detach", "--init", "--tmpfs=/run:exec", *NESTING_FLAGS),
        *("--volume=/var/lib/docker", f"--volume={folder}:{folder}", f"--env=DOCKER_HOST=unix://{engine.socket}"),
    ]

    def answers():
        is_running = docker("inspect", "--format={{.State.Running}}", engine.container) == "true"
        assert is_running, subprocess.run(["docker", "logs", engine.container], capture_output=True, text=True)
        return engine.shell("docker info", check=False).returncode == 0

    try:
        docker("run", *flags, _IMAGE)
        eventually(answers, seconds=300)
        yield engine
    finally:
        subprocess.run(["docker", "rm", "--force", "--volumes", engine.container], capture_output=True)
