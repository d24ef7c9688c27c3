"""Tokens through the server that the user is logged in to."""

import contextlib
import os
from typing import Any
from urllib.parse import urlsplit

from ctxbox.client.credentials import Login, is_loopback
from ctxbox.client.http.connection import Server


class TokenServer:
    def __init__(self, login: Login) -> None:
        self.name = login.url
        self._login = login

    def create(self, roots: list[str], **terms: Any) -> str:
        if is_loopback(urlsplit(self.name).hostname or ""):  # on another machine, our working folder means nothing
            roots = [os.path.abspath(root) for root in roots]
        return str(self._call("POST", "/v1/tokens", {"roots": roots, **terms})["token"])

    def records(self) -> list[dict[str, Any]]:
        return list(self._call("GET", "/v1/tokens")["tokens"])

    def revoke(self, target: str) -> list[str]:
        return list(self._call("POST", "/v1/tokens/revoke", {"target": target})["revoked"])

    def _call(self, method: str, path: str, body: object = None) -> Any:
        with contextlib.closing(Server(self._login)) as server:
            return server.call(method, path, body)
