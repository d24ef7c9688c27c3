"""Finds the server's state folder on the Docker host, since sandboxes mount files from it."""

import os
import socket
from contextlib import suppress
from pathlib import Path

from ctxbox.base.errors import UnavailableError
from ctxbox.sandbox.docker.engine import Engine, RefusedError
from ctxbox.workspace.host_paths import Folder, is_within


def locate_state(engine: Engine, state_dir: Path) -> Folder:
    local = str(state_dir.resolve())
    try:
        os.makedirs(local, mode=0o700, exist_ok=True)
    except OSError as error:
        raise UnavailableError(f"cannot make {local} (CTXBOX_STATE_DIR): {error.strerror}") from error
    # In a container, the host name is the container's id, and the engine knows where its volumes really are.
    with suppress(RefusedError), engine.translating():
        name = socket.gethostname()
        itself = engine.api.inspect_container(name)
        if itself["Id"].startswith(name):
            for mount in sorted(itself["Mounts"], key=lambda mount: -len(mount["Destination"])):
                if is_within(local, mount["Destination"]):
                    return Folder(mount["Source"] + local[len(mount["Destination"]) :], local)
            raise UnavailableError(f"the server runs in a container, so {local} (CTXBOX_STATE_DIR) must be a volume")
    return Folder(local, local)
