"""What a sandbox container is made of. Every isolation setting is here."""

import sys
import time
from typing import Any

from ctxbox.config.server import Settings
from ctxbox.sandbox.mounts.view import View
from ctxbox.sandbox.supervisor import supervisor_arguments

DEPLOYMENT_LABEL = "ctxbox.deployment"
LANGUAGE_LABEL = "ctxbox.language"
BORN_LABEL = "ctxbox.born"

# SELinux denies a confined container the host's folders, unless they are relabelled: not ours to do to a user's files.
NO_SELINUX_LABEL = "label=disable"

_MIB = 2**20

# What `docker info` must report for the limits below to hold.
REQUIRED_SUPPORT = {"MemoryLimit": "memory", "CpuCfsQuota": "CPU", "PidsLimit": "process"}


def container_spec(
    settings: Settings,
    *,
    image: str,
    language: str,
    view: View,
    deployment: str,
    host_cpus: int,
    is_rootless: bool,
    cheaper_runtime: str | None = None,
) -> dict[str, Any]:
    shares_kernel = sys.platform == "linux" and settings.runtime in (None, "runc", "crun")
    # A rootless engine shows its user's files as root's, and that root has no more rights on the host than the user.
    user = "0:0" if is_rootless and view.name else f"{view.uid}:{view.gid}"
    return {
        "Image": image,
        "Entrypoint": ["/usr/local/bin/ctxbox-supervise"],
        "Cmd": supervisor_arguments(settings, view, shares_kernel=shares_kernel),
        "User": user,
        "WorkingDir": "/",
        "Hostname": "sandbox",
        "Labels": {DEPLOYMENT_LABEL: deployment, LANGUAGE_LABEL: language, BORN_LABEL: str(int(time.time()))},
        "Healthcheck": {"Test": ["NONE"]},
        # When the server's connection drops, for whatever reason, stdin ends and the supervisor exits.
        "OpenStdin": True,
        "StdinOnce": True,
        "AttachStdin": True,
        "AttachStdout": True,
        "AttachStderr": True,
        "NetworkDisabled": True,  # skips the engine's network set-up, a third of the start time
        "HostConfig": {
            "NetworkMode": "none",
            "AutoRemove": True,
            "Init": False,
            "LogConfig": {"Type": "none"},
            "Runtime": settings.runtime or cheaper_runtime or "",
            "ReadonlyRootfs": True,
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges", NO_SELINUX_LABEL],
            "IpcMode": "private",
            "Memory": settings.memory_mib * _MIB,
            "MemorySwap": settings.memory_mib * _MIB,
            "NanoCpus": int(min(settings.cpus, host_cpus) * 1e9),
            "CpuShares": 512,  # half the default: on a full machine, the server and Postgres come first
            "PidsLimit": settings.max_processes,
            "Ulimits": [{"Name": "core", "Soft": 0, "Hard": 0}, {"Name": "nofile", "Soft": 4096, "Hard": 4096}],
            "ShmSize": 16 * _MIB,
            "Tmpfs": {"/tmp": f"rw,exec,nosuid,nodev,mode=1777,size={settings.scratch_mib}m"},
            "Mounts": [
                # Not recursive: before Engine 25, a filesystem mounted inside would stay writable.
                {
                    "Type": "bind",
                    "Source": mount.source,
                    "Target": mount.target,
                    "ReadOnly": True,
                    "BindOptions": {"NonRecursive": True},
                }
                for mount in view.mounts
            ],
        },
    }
