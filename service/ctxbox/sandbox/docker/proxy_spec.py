"""What the proxy's container is made of."""

from typing import Any

from ctxbox.config.server import Settings
from ctxbox.network import squid
from ctxbox.sandbox.docker.spec import NO_SELINUX_LABEL
from ctxbox.sandbox.mounts.egress import PROXY_ARGUMENTS
from ctxbox.sandbox.mounts.view import NOBODY
from ctxbox.sandbox.recipes import recipe

LABEL = "ctxbox.proxy"  # holds the deployment's id; not the sandboxes' label, whose reaper goes by age

_MEMORY_BYTES = 512 * 2**20


def proxy(settings: Settings, deployment: str, environment: dict[str, str], socket_folder: str) -> dict[str, Any]:
    host = {
        "NetworkMode": next(iter(settings.proxy_networks), "bridge"),
        "ExtraHosts": ["host.docker.internal:host-gateway"],
        "Ulimits": [
            {"Name": "core", "Soft": 0, "Hard": 0},
            {"Name": "nofile", "Soft": squid.MAX_OPEN_FILES, "Hard": squid.MAX_OPEN_FILES},
        ],
        "Tmpfs": {"/tmp": "rw,noexec,nosuid,nodev,mode=1777,size=8m"},
        "Mounts": [{"Type": "bind", "Source": socket_folder, "Target": "/sockets"}],
        "SecurityOpt": ["no-new-privileges", NO_SELINUX_LABEL],
    }
    return _locked_down(deployment, host) | {
        "Cmd": PROXY_ARGUMENTS,
        "Env": [f"{name}={value}" for name, value in environment.items()],
        # When the server's connection drops, for whatever reason, stdin ends and so does the proxy.
        "OpenStdin": True,
        "StdinOnce": True,
        "AttachStdin": True,
    }


def address_lister(deployment: str) -> dict[str, Any]:
    """Prints the Docker host's addresses, which a server in a container cannot see."""
    return _locked_down(deployment, {"NetworkMode": "host"}) | {"Entrypoint": ["hostname", "--all-ip-addresses"]}


def _locked_down(deployment: str, host: dict[str, Any]) -> dict[str, Any]:
    return {
        "Image": recipe("proxy").tag,
        "User": f"{NOBODY}:{NOBODY}",
        "Labels": {LABEL: deployment},
        "HostConfig": {
            "AutoRemove": True,
            "LogConfig": {"Type": "none"},
            "ReadonlyRootfs": True,
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "Memory": _MEMORY_BYTES,
            "MemorySwap": _MEMORY_BYTES,
            "PidsLimit": 32,
            **host,
        },
    }
