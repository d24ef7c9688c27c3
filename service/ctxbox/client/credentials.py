"""Which server the client talks to, and with what token."""

import json
import os
import sys

from ctxbox.base.home import home, write_private

_LOGIN_FILE = "login.json"
_CA_FILE = "ca.pem"


class Login:
    __slots__ = ("ca_file", "token", "url")

    def __init__(self, url: str, token: str, ca_file: str | None = None) -> None:
        self.url = url.strip().rstrip("/").removesuffix("/mcp")
        self.token = token.strip()
        self.ca_file = ca_file


def load_login() -> Login | None:
    """The saved login, overridden by CTXBOX_URL, CTXBOX_TOKEN and CTXBOX_CA_FILE.

    The saved token goes only to the saved server, because a project's agent settings can set CTXBOX_URL.
    """
    given = Login(*(os.environ.get(f"CTXBOX_{name}", "") for name in ("URL", "TOKEN", "CA_FILE")))
    saved = saved_login()
    if saved and given.url in ("", saved.url):
        return Login(saved.url, given.token or saved.token, given.ca_file or saved.ca_file)
    if not (given.url and given.token):
        return None
    warn_if_exposed(given.url)  # a saved address had its warning at the login
    return given


def save_login(url: str, token: str, authorities: str = "") -> None:
    """The authorities are copied, because agents start the bridge and the hook with little of the environment."""
    login = Login(url, token)
    os.makedirs(home(), mode=0o700, exist_ok=True)
    if authorities:
        write_private(os.path.join(home(), _CA_FILE), authorities.encode())
    saved = {"url": login.url, "token": login.token, "own_ca": bool(authorities)}
    write_private(os.path.join(home(), _LOGIN_FILE), json.dumps(saved).encode())


def forget_login() -> Login | None:
    """Deletes the saved login and its CA, and returns what it was."""
    saved = saved_login()
    for name in (_LOGIN_FILE, _CA_FILE):
        path = os.path.join(home(), name)
        if os.path.exists(path):
            os.unlink(path)
    return saved


def is_loopback(host: str) -> bool:
    return host in ("localhost", "::1") or (host.startswith("127.") and host.replace(".", "").isdigit())


def warn_if_exposed(url: str) -> None:
    scheme, _, rest = url.lower().partition("://")
    authority = rest.partition("/")[0].rpartition("@")[2]
    host = authority[1:].partition("]")[0] if authority.startswith("[") else authority.partition(":")[0]
    if scheme == "http" and not is_loopback(host):
        print(
            f"Warning: plain HTTP to {host} lets anyone on the way read your token and code. Use an https:// address.",
            file=sys.stderr,
        )


def saved_login() -> Login | None:
    try:
        with open(os.path.join(home(), _LOGIN_FILE), "rb") as file:
            saved = json.load(file)
        return Login(saved["url"], saved["token"], os.path.join(home(), _CA_FILE) if saved.get("own_ca") else None)
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None
