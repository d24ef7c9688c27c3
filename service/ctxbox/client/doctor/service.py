"""The server, its database and engine, the token and the versions."""

import contextlib
import json
from collections.abc import Generator, Mapping
from typing import Any
from urllib.parse import urlsplit

from ctxbox import __version__
from ctxbox.base.errors import CtxboxError, DeniedError, UnavailableError, VersionError
from ctxbox.client.credentials import is_loopback
from ctxbox.client.doctor.results import Check, CheckResult, failure, ok, warning
from ctxbox.client.http.connection import Server

SERVER_LOG = "the server's log (under Compose: `docker compose logs server`)"

_WAIT_SECONDS = 10
_DISKS = {"state_disk": "the server's state folder", "database_disk": "the database"}
_BACKEND_FIXES = {  # by the name under which a server reports its backend
    "docker": "start Docker on the server's host",
    "kubernetes": "check the cluster's API server, and see the logs of ctxbox's pods",
}


def check_service(server: Server, check_local_engine: Check) -> Generator[CheckResult, None, Mapping[str, Any] | None]:
    """Returns what the server says of itself and the user, if it will take their calls."""
    try:
        ready = _readiness(server)
    except CtxboxError as error:
        fix = f"start it with `scripts/up` or `ctxbox serve`, and see {SERVER_LOG}; or `ctxbox login` to another URL"
        yield failure("server", str(error), fix)
        if is_loopback(urlsplit(server.url).hostname or ""):
            yield from check_local_engine()
        return None
    yield ok("server", server.url)
    for backend in ready.keys() & _BACKEND_FIXES.keys():
        if ready[backend]:
            yield ok(backend, "answers the server")
        else:
            yield failure(backend, "does not answer the server", _BACKEND_FIXES[backend])
    for disk, holder in _DISKS.items():
        if ready.get(disk) is False:
            yield failure("disk", f"the disk of {holder} is full", "free space there; nothing needs restarting")
    if not ready["postgres"]:
        yield failure("database", "does not answer the server", "start Postgres, or correct CTXBOX_DATABASE_URL")
        return None
    yield ok("database", "answers the server")
    try:
        account: Mapping[str, Any] = server.call("GET", "/v1/whoami", seconds=_WAIT_SECONDS)
    except VersionError as error:
        fact, _, fix = str(error).partition(": ")
        yield failure("version", fact, fix)
        return None
    except DeniedError as error:
        yield failure("token", str(error), f"run `ctxbox login {server.url}`, and unset CTXBOX_TOKEN if it is stale")
        return None
    except CtxboxError as error:
        yield failure("token", str(error), f"change the server's setting, if one is named; or see {SERVER_LOG}")
        return None
    yield ok("token", f"{account['user']}, with host folders: {', '.join(account['roots']) or 'none'}")
    if account["version"] == __version__:
        yield ok("version", __version__)
    else:
        fact = f"this client is {__version__} and the server is {account['version']}, which still work together"
        yield warning("version", fact, f"install ctxbox {account['version']} here, or upgrade the server")
    return account


def _readiness(server: Server) -> Mapping[str, bool]:
    """It needs no token, which matters because a token cannot be checked without the database."""
    with server.request("GET", "/readyz", None, seconds=_WAIT_SECONDS) as response:
        body = next(response.iter_bytes(4096), b"")
    with contextlib.suppress(ValueError):
        match json.loads(body):
            case {"postgres": bool()} as ready if ready.keys() & _BACKEND_FIXES.keys():
                return dict(ready)
    raise UnavailableError(f"{server.url} answered HTTP {response.status_code}, and not as a ctxbox server")
