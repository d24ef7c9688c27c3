"""The steps of `scripts/up` that are safer in Python than in shell."""

import contextlib
import json
import os
import sys
import time
from base64 import b64decode
from pathlib import Path

from dotenv import dotenv_values, set_key

from ctxbox.base.errors import CtxboxError
from ctxbox.client.credentials import Login
from ctxbox.client.http.connection import Server, require_login
from ctxbox.config.server import load_settings

TOP = Path(__file__).resolve().parents[1]
ENV = TOP / ".env"
OVERRIDE = TOP / "compose.override.yaml"
MARK = "# Written by scripts/up, to mount each workspace root.\n"
ROOTS = "CTXBOX_WORKSPACE_ROOTS"
KEPT = [
    "COMPOSE_PROJECT_NAME",
    *(f"CTXBOX_{name}_IMAGE" for name in ("BASE", "POSTGRES", "CADDY")),
    *(f"CTXBOX_{name}" for name in ("PORT", "BIND", "DOMAIN", "TLS", "TLS_PORT", "TLS_BIND", "DOCKER_SOCKET")),
]


def setting(name: str) -> str | None:
    return os.environ.get(name, dotenv_values(ENV, encoding="utf-8-sig").get(name))


def roots_in(value: str | list[str]) -> list[str]:
    return [os.path.realpath(root) for root in load_settings(workspace_roots=value).workspace_roots]


def get(name: str) -> None:
    print(setting(name) or "")


def save(*named: str) -> None:
    """Keep the settings in .env, so that plain `docker compose` commands work from now on. Prints the roots."""
    given = [os.path.abspath(root) for root in named] or setting(ROOTS)
    roots = roots_in([str(Path.home())] if given is None else given)
    if missing := [root for root in roots if not os.path.isdir(root)]:
        sys.exit(f"error: workspace root {missing[0]} is not a folder")
    plain = len(roots) < 2 and ":" not in "".join(roots)
    _mount([] if plain else roots)
    set_key(ENV, ROOTS, "".join(roots) if plain else json.dumps(roots, ensure_ascii=False), quote_mode="always")
    for name in KEPT:
        if name in os.environ:
            set_key(ENV, name, os.environ[name], quote_mode="never")
    profiles = set((setting("COMPOSE_PROFILES") or "").split(",")) - {""}
    if setting("CTXBOX_DOMAIN"):
        set_key(ENV, "COMPOSE_PROFILES", ",".join(sorted(profiles | {"tls"})), quote_mode="never")
    print(*roots, sep="\n")


def _mount(roots: list[str]) -> None:
    if OVERRIDE.exists() and not OVERRIDE.read_text().startswith(MARK):
        if roots:
            print(f"{OVERRIDE.name} is yours: see that it mounts root N at /roots/N.", file=sys.stderr)
    elif roots:
        volumes = [
            {"type": "bind", "source": root.replace("$", "$$"), "target": f"/roots/{number}", "read_only": True}
            for number, root in enumerate(roots)
        ]
        override = {"services": {"server": {"volumes": volumes}}}
        OVERRIDE.write_text(MARK + json.dumps(override, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    else:
        OVERRIDE.unlink(missing_ok=True)


def wait(url: str) -> None:
    server, deadline = Server(Login(url, "none")), time.monotonic() + 120
    while time.monotonic() < deadline:
        with contextlib.suppress(CtxboxError):
            server.call("GET", "/readyz")
            return
        time.sleep(0.5)
    sys.exit(1)


def logged_in(url: str) -> None:
    """Fails unless the saved token is good for this server and its roots."""
    with contextlib.suppress(CtxboxError):
        login = require_login()
        if login.url == url and Server(login).call("GET", "/v1/whoami")["roots"] == roots_in(setting(ROOTS) or []):
            return
    sys.exit(1)


def try_a_script() -> None:
    code = "import os, platform; print(f'Hello from Python {platform.python_version()}, as user {os.getuid()}.')"
    result = Server(require_login()).call("POST", "/v1/exec", {"language": "python", "code": code}, seconds=60)
    if result["outcome"] != "succeeded":
        sys.exit(f"error: {result['cause']}")
    print(b64decode(result["stdout_base64"]).decode(), end="")


if __name__ == "__main__":
    steps = {"get": get, "save": save, "wait": wait, "logged-in": logged_in, "try": try_a_script}
    try:
        steps[sys.argv[1]](*sys.argv[2:])
    except CtxboxError as error:
        sys.exit(f"error: {error}")
