"""Remembers the administrator's `CTXBOX_SECRET_PATTERNS`, so that the hook obeys them without asking the server."""

import contextlib
import json
import os

from ctxbox.base.home import home, write_private
from ctxbox.base.small_files import read_bytes
from ctxbox.client.credentials import Login, saved_login

_FILE = "secret-patterns.json"  # by the server's address


def known_secret_patterns() -> tuple[str, ...]:
    """The patterns that the server in use last told us."""
    by_server = _load()
    if not by_server:
        return ()
    named = os.environ.get("CTXBOX_URL")
    login = Login(named, "") if named else saved_login()
    return tuple(by_server.get(login.url, ())) if login else ()


def remember_secret_patterns(url: str, patterns: object) -> None:
    """Takes them as a server sent them, and writes only if they have changed."""
    by_server = _load()
    if not isinstance(patterns, list | tuple) or list(patterns) == by_server.get(url, []):
        return
    by_server[url] = list(map(str, patterns))
    with contextlib.suppress(OSError):  # the next answer brings them again
        os.makedirs(home(), mode=0o700, exist_ok=True)
        write_private(os.path.join(home(), _FILE), json.dumps(by_server).encode())


def _load() -> dict[str, list[str]]:
    try:
        return dict(json.loads(read_bytes(os.path.join(home(), _FILE)) or b"{}"))
    except (ValueError, TypeError):
        return {}
