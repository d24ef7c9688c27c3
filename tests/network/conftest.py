"""A small internet of the tests' own, on Docker networks with no way out. A server listens at every address used."""

import contextlib
import json
import random
import shutil
import subprocess
import threading
import uuid
from dataclasses import dataclass
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest

from ctxbox.config.server import Settings
from ctxbox.sandbox.docker.builder import Builder
from ctxbox.sandbox.docker.engine import Engine
from ctxbox.sandbox.recipes import recipe
from tests.network import site_server
from tests.support.postgres import scratch_database
from tests.support.server import Server, docker

PUBLIC_NAMES = ("api.test", "other.test", "docs.wild.test", "wild.test", "notwild.test", "ported.test")
PRIVATE_NAMES = ("intranet.test", "secret.test", "inside.wild.test")


@dataclass(frozen=True)
class Internet:
    networks: str
    certificate: Path
    public: str  # the address of PUBLIC_NAMES
    private: str  # the address of PRIVATE_NAMES
    docker_host: str  # an address and port of the host, on the public network


def _public_network(name):
    """From a range kept for documentation, which the policy takes for public.

    While it exists it hides any real host there, and some CI machines use the other two such ranges.
    """
    for start in random.sample(range(0, 256, 8), 32):
        with contextlib.suppress(subprocess.CalledProcessError):  # another run has it
            docker(
                "network",
                "create",
                "--internal",
                f"--subnet=198.51.100.{start}/29",
                f"--gateway=198.51.100.{start + 1}",
                name,
            )
            return f"198.51.100.{start + 1}"
    raise AssertionError("no subnet is free")


def _start_site(stack, folder, network, names):
    name = f"{network}-site"
    command = ["docker", "run", "--rm", "-i", f"--name={name}", f"--network={network}", f"--volume={folder}:/site:ro"]
    command += [*(f"--network-alias={alias}" for alias in names), recipe("python").tag, "python3", "/site/server.py"]
    site = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
    stack.callback(site.communicate, b"\n")
    assert site.stdout.readline() == b"ready\n"
    return json.loads(docker("inspect", name))[0]["NetworkSettings"]["Networks"][network]["IPAddress"]


@pytest.fixture(scope="session")
def internet(tmp_path_factory):
    with contextlib.closing(Engine()) as engine:
        Builder(engine, Settings(), print).build(["python"])
    folder = tmp_path_factory.mktemp("site")
    shutil.copy(site_server.__file__, folder / "server.py")
    names = ",".join(f"DNS:{name}" for name in (*PUBLIC_NAMES, *PRIVATE_NAMES))
    request = "openssl req -x509 -nodes -newkey rsa:2048 -days 2 -subj /CN=test -keyout key -out certificate -addext"
    subprocess.run([*request.split(), f"subjectAltName={names}"], cwd=folder, check=True, capture_output=True)
    public, private = (f"ctxbox-test-{uuid.uuid4().hex[:8]}" for _ in range(2))
    with contextlib.ExitStack() as stack:
        gateway = _public_network(public)
        stack.callback(docker, "network", "rm", public)
        docker("network", "create", "--internal", private)
        stack.callback(docker, "network", "rm", private)
        on_host = stack.enter_context(ThreadingHTTPServer((gateway, 0), site_server.Handler))
        threading.Thread(target=on_host.serve_forever, args=(0.05,)).start()
        stack.callback(on_host.shutdown)
        yield Internet(
            networks=f"{public},{private}",
            certificate=folder / "certificate",
            public=_start_site(stack, folder, public, PUBLIC_NAMES),
            private=_start_site(stack, folder, private, PRIVATE_NAMES),
            docker_host=f"{gateway}:{on_host.server_port}",
        )


@pytest.fixture(scope="session")
def online_server(internet, postgres_url, template, root, tmp_path_factory):
    settings = {
        "network_allow": "api.test, *.wild.test, intranet.test, ported.test:8080",
        "network_ca_file": internet.certificate,
        "proxy_networks": internet.networks,
        "pool_depth": 1,
        "pool_size": 3,
    }
    with (
        scratch_database(postgres_url, template) as (_, url),
        Server(url, tmp_path_factory.mktemp("online"), root, **settings) as server,
    ):
        yield server
    assert "Traceback" not in server.log.read_text()


@pytest.fixture(scope="session")
def online(online_server):
    return online_server.user()
