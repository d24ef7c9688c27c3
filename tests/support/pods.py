"""The Kubernetes backend inside the test process, as if that were the server on the node n1."""

import contextlib
import re
import uuid

import pytest

from ctxbox.config.cluster import ClusterSettings
from ctxbox.sandbox.kubernetes.api import Api
from ctxbox.sandbox.kubernetes.backend import KubernetesBackend
from ctxbox.sandbox.kubernetes.spec import SERVER_LABEL


class Node:
    """Its state folder is shared with the test, and a pod with only the proxy stands in for the server's."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.state = cluster.shared / uuid.uuid4().hex[:8]
        self.name = f"server-{self.state.name}"
        self._proxy_image = f"{cluster.registry}/ctxbox-proxy:{cluster.tag}"
        self.state.mkdir()
        cluster.apply(self._manifest())
        self.uid = cluster.get(f"pod/{self.name}")["metadata"]["uid"]

    def sandboxes(self):
        return len(self.cluster.get("pods", f"--selector={SERVER_LABEL}={self.uid}")["items"])

    def remove(self):
        self.cluster.kubectl("delete", f"pod/{self.name}", "--wait=false")

    @contextlib.contextmanager
    def leaving_millicores(self, spare):
        """For the time being, all but so much of the node's CPU is requested."""
        described = self.cluster.kubectl("describe", "node/n1").stdout
        used = int(re.search(r"^  cpu +(\d+)m? ", described, re.MULTILINE)[1])
        whole = int(self.cluster.get("node/n1")["status"]["allocatable"]["cpu"]) * 1000
        name = f"{self.name}-filler"
        filler = {"name": "filler", "image": self._proxy_image, "command": ["sleep", "infinity"]}
        filler["resources"] = {"requests": {"cpu": f"{whole - used - spare}m"}}
        self.cluster.apply(_pod(name, containers=[filler]))
        try:
            self.cluster.kubectl("wait", "--for=condition=Ready", "--timeout=120s", f"pod/{name}")
            yield
        finally:
            self.cluster.kubectl("delete", f"pod/{name}")

    @contextlib.asynccontextmanager
    async def backend(self, settings, **changes):
        """The runner that is given it closes it."""
        place = {"node": "n1", "node_address": "10.77.0.11", "pod_address": "10.244.1.254", "release": "conformance"}
        place |= {"pod": self.name, "pod_uid": self.uid, "registry": self.cluster.registry}
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("KUBECONFIG", str(self.cluster.kubeconfig))
            api = Api()
        async with contextlib.aclosing(api):
            backend = KubernetesBackend(api, settings, ClusterSettings(**place | changes))
            await backend.open()
            yield backend

    def _manifest(self):
        proxy = {
            "name": "proxy",
            "image": self._proxy_image,
            "command": ["bash", "-c", "until [ -e /config/start ]; do sleep 0.5; done; source /config/start"],
            "env": [{"name": "POD_UID", "valueFrom": {"fieldRef": {"fieldPath": "metadata.uid"}}}],
            "securityContext": {"runAsUser": 65534},
            "volumeMounts": [
                {"name": "state", "mountPath": "/sockets", "subPathExpr": "proxies/$(POD_UID)/inbox"},
                {"name": "state", "mountPath": "/config", "subPathExpr": "proxies/$(POD_UID)/config"},
            ],
        }
        return _pod(self.name, containers=[proxy], volumes=[{"name": "state", "hostPath": {"path": str(self.state)}}])


def _pod(name, **spec):
    spec |= {"nodeName": "n1", "terminationGracePeriodSeconds": 0}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}


@pytest.fixture(scope="session")
def node(cluster):
    node = Node(cluster)
    yield node
    node.remove()
