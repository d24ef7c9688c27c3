"""The Postgres container that `ctxbox serve` keeps for itself when it is given no database."""

import hashlib
import os
import secrets
import socket
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from ctxbox.base.errors import UnavailableError
from ctxbox.sandbox.docker.builder import Builder
from ctxbox.sandbox.docker.engine import Engine, RefusedError

_PORT = "5432/tcp"
_PASSWORD_FILE = "postgres-password"


def container_name(state_dir: Path) -> str:
    """Also the name of its volume."""
    return f"ctxbox-postgres-{hashlib.sha256(os.fsencode(state_dir.resolve())).hexdigest()[:12]}"


def has_own_postgres(state_dir: Path) -> bool:
    if not (state_dir / _PASSWORD_FILE).exists():
        return False
    with closing(Engine()) as engine, engine.translating():
        return _exists(engine, container_name(state_dir))


def ensure_postgres(engine: Engine, builder: Builder, state_dir: Path) -> str:
    """Start it if need be, and return its URL. It outlives the server, so that `ctxbox token` works at any time."""
    name = container_name(state_dir)
    password = _password(state_dir / _PASSWORD_FILE)
    with engine.translating():
        api = engine.api
        if not _exists(engine, name):
            config = {
                "Image": builder.postgres_image(),
                "Env": ["POSTGRES_USER=ctxbox", f"POSTGRES_PASSWORD={password}"],
                "ExposedPorts": {_PORT: {}},
                "HostConfig": {
                    "Binds": [f"{name}:/var/lib/postgresql/data"],
                    "PortBindings": {_PORT: [{"HostIp": "127.0.0.1", "HostPort": str(_free_port())}]},
                    "RestartPolicy": {"Name": "unless-stopped"},
                },
            }
            try:
                with engine.translating():
                    api.create_container_from_config(config, name)
            except RefusedError as error:
                if error.status != 409:  # another command made it meanwhile
                    raise
        api.start(name)
        port = api.inspect_container(name)["HostConfig"]["PortBindings"][_PORT][0]["HostPort"]
    return f"postgresql://ctxbox:{password}@127.0.0.1:{port}/ctxbox"


def _exists(engine: Engine, name: str) -> bool:
    return bool(engine.api.containers(all=True, filters={"name": f"^/{name}$"}))


def _free_port() -> int:
    """Chosen here, because a port of the engine's choosing would change at each restart."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _password(path: Path) -> str:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_hex(24))
            draft.flush()
            os.link(draft.name, path)  # whole or not at all, and the first one wins
        return path.read_text().strip()
    except OSError as error:
        raise UnavailableError(f"cannot keep the database password in {path}: {error.strerror}") from error
