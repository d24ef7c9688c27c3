"""What the test cluster is made from: its programs, its images and its keys."""

import base64
import json
import secrets
import subprocess
from contextlib import closing
from pathlib import Path

from ctxbox.config.server import Settings
from ctxbox.sandbox.docker.builder import Builder
from ctxbox.sandbox.docker.engine import Engine
from ctxbox.sandbox.recipes import recipe
from tests.support.conda import install_from_conda_forge
from tests.support.private_engine import base_images

NODE_FILES = Path(__file__).with_name("cluster_node")
NODE_IMAGE = "ctxbox-test-node"
PAUSE_IMAGE = "ctxbox-test-pause:latest"

_PACKAGES = (
    *(f"kubernetes-{part}=1.34.3" for part in ("server", "node", "client")),  # later releases drop cgroup v1
    *("kubernetes-helm=4", "coredns", "traefik=3"),
)
_IDENTITIES = {
    "admin": "admin,1,system:masters",
    "n1": "system:node:n1,2,system:nodes",
    "n2": "system:node:n2,3,system:nodes",
}


def run(*command, check=True, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert not check or done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done


def install_programs():
    """Installs Kubernetes, Helm, CoreDNS and Traefik from conda-forge, once. Returns their folder."""
    return install_from_conda_forge(*_PACKAGES)


def build_node_image():
    debian, _ = base_images()
    run("docker", "build", "--network=host", f"--build-arg=BASE_IMAGE={debian}", f"--tag={NODE_IMAGE}", NODE_FILES)


def build_pause_image():
    with closing(Engine()) as engine:
        Builder(engine, Settings(), print).build(["supervisor"])
    flags = (f"--build-arg=COMPILER={recipe('supervisor').tag}", f"--file={NODE_FILES}/Dockerfile.pause")
    run("docker", "build", *flags, f"--tag={PAUSE_IMAGE}", NODE_FILES)


def write_keys(folder):
    """Writes the cluster's certificates, and a kubeconfig for each identity that works inside it."""

    def certificate(name, subject, options):
        new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        run(*f"{new} -keyout {name}.key -out {name}.crt -subj {subject} {options}".split(), cwd=folder)

    folder.mkdir()
    leaf = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE"
    names = "IP:10.77.0.1,IP:10.96.0.1,IP:127.0.0.1,DNS:kubernetes.default.svc"
    certificate("ca", "/CN=ca", "-addext keyUsage=critical,keyCertSign")
    certificate("api", "/CN=api", f"{leaf} -addext subjectAltName={names}")
    certificate("to-kubelet", "/O=system:masters/CN=api", leaf)
    run("openssl", "genrsa", "-out", "accounts.key", "2048", cwd=folder)

    authority = base64.b64encode((folder / "ca.crt").read_bytes()).decode()
    with (folder / "tokens.csv").open("w") as tokens:
        for name, identity in _IDENTITIES.items():
            token = secrets.token_hex(16)
            print(f"{token},{identity}", file=tokens)
            (folder / f"{name}.conf").write_text(json.dumps(_kubeconfig(authority, token)))


def _kubeconfig(authority, token):
    server = {"server": "https://10.77.0.1:6443", "certificate-authority-data": authority}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": token}}],
    }
