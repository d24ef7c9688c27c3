"""What a sandbox pod is made of. Every isolation setting is here, or in images/supervisor/enter.c.

The chart's admission policy lets the server create nothing else: change the two together.
"""

import os
import stat
from collections.abc import Sequence

from ctxbox.config.cluster import ClusterSettings
from ctxbox.config.server import Settings
from ctxbox.sandbox.kubernetes.api import Manifest
from ctxbox.sandbox.mounts.blueprint import Mounted
from ctxbox.sandbox.mounts.layout import ACCOUNTS
from ctxbox.sandbox.mounts.view import Mount
from ctxbox.sandbox.recipes import recipe
from ctxbox.sandbox.supervisor import supervisor_arguments

SERVER_LABEL = "ctxbox/server"

_ENTER = "/usr/local/bin/ctxbox-enter"
_SERVER_SOCKET = "/ctxbox/server.sock"
_TERMINATION_LOG = "/root/termination-log"  # out of the script's reach: it is a file on the node's disk
_REQUESTS = {"cpu": "10m", "memory": "32Mi"}  # what a waiting pod takes; the server's own request covers the running
_PATH_TYPES = {stat.S_IFDIR: "Directory", stat.S_IFSOCK: "Socket"}
_LOCKED_DOWN = {
    "allowPrivilegeEscalation": False,
    "readOnlyRootFilesystem": True,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


def pod_spec(
    settings: Settings, cluster: ClusterSettings, blueprint: Mounted, *, name: str, uid: int, socket: str, accounts: str
) -> Manifest:
    """`socket` is where the server waits for the pod, and `accounts` a file that gives its `uid` a name."""
    mounts = [mount for mount in blueprint.view.mounts if mount.target != ACCOUNTS]
    mounts += [Mount(accounts, ACCOUNTS), Mount(socket, _SERVER_SOCKET)]
    volumes, volume_mounts = _volumes(mounts, settings.scratch_mib)
    arguments = supervisor_arguments(settings, blueprint.view, shares_kernel=not settings.runtime)
    resources = {"requests": _REQUESTS, "limits": {"cpu": f"{settings.cpus:g}", "memory": f"{settings.memory_mib}Mi"}}
    common = {"image": blueprint.image, "imagePullPolicy": "IfNotPresent", "resources": resources}
    sandbox = common | {
        "name": "sandbox",
        "command": [_ENTER, _SERVER_SOCKET, str(settings.max_processes), *map(_literal, arguments)],
        "workingDir": "/",
        "volumeMounts": volume_mounts,
        "terminationMessagePath": _TERMINATION_LOG,
        "securityContext": _LOCKED_DOWN | {"runAsUser": uid, "runAsGroup": uid},
    }
    cutter = common | {
        "name": "cut-network",
        "image": f"{cluster.registry}/{recipe('shell').tag}",  # it is root, so never an image from elsewhere
        "command": [_ENTER, "cut"],
        "securityContext": _LOCKED_DOWN | {"runAsUser": 0, "capabilities": {"drop": ["ALL"], "add": ["NET_ADMIN"]}},
    }
    return {
        "metadata": _metadata(cluster, name),
        "spec": {
            "nodeName": cluster.node,
            "tolerations": [{"operator": "Exists"}],  # it goes wherever its server is
            "runtimeClassName": settings.runtime,
            "imagePullSecrets": [{"name": secret} for secret in cluster.pull_secrets],
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 0,
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "hostname": "sandbox",
            "dnsPolicy": "None",
            "dnsConfig": {"nameservers": ["127.0.0.1"]},
            "initContainers": [] if cluster.runtime_has_no_network else [cutter],
            "containers": [sandbox],
            "volumes": volumes,
        },
    }


def _metadata(cluster: ClusterSettings, name: str) -> Manifest:
    return {
        "name": name,
        "labels": {
            "app.kubernetes.io/name": "ctxbox",
            "app.kubernetes.io/instance": cluster.release,
            "app.kubernetes.io/component": "sandbox",
            SERVER_LABEL: cluster.pod_uid,
            "sidecar.istio.io/inject": "false",
        },
        "annotations": {
            "linkerd.io/inject": "disabled",
            "kubernetes.azure.com/no-http-proxy-vars": "true",  # or AKS adds `env`, which our admission policy refuses
            "cluster-autoscaler.kubernetes.io/safe-to-evict": "true",
        },
        "ownerReferences": [
            {"apiVersion": "v1", "kind": "Pod", "name": cluster.pod, "uid": cluster.pod_uid, "controller": True}
        ],
    }


def _volumes(mounts: Sequence[Mount], scratch_mib: int) -> tuple[list[Manifest], list[Manifest]]:
    sources = dict.fromkeys(mount.source for mount in mounts)
    names = {source: f"host-{number}" for number, source in enumerate(sources)}
    volumes: list[Manifest] = [
        {"name": "scratch", "emptyDir": {"medium": "Memory", "sizeLimit": f"{scratch_mib}Mi"}},
        {"name": "shm", "emptyDir": {"medium": "Memory", "sizeLimit": "16Mi"}},
        *({"name": name, "hostPath": {"path": source, "type": _path_type(source)}} for source, name in names.items()),
    ]
    volume_mounts: list[Manifest] = [
        {"name": "scratch", "mountPath": "/tmp"},
        {"name": "shm", "mountPath": "/dev/shm"},
        *({"name": names[mount.source], "mountPath": mount.target, "readOnly": True} for mount in mounts),
    ]
    return volumes, volume_mounts


def _path_type(path: str) -> str:
    """With none, a path that has gone would be made anew as a folder."""
    return _PATH_TYPES.get(stat.S_IFMT(os.lstat(path).st_mode), "File")


def _literal(argument: str) -> str:
    """Kubernetes expands `$(NAME)` in a command."""
    return argument.replace("$", "$$")
