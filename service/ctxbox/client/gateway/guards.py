"""Who may use the gateway: the wrapped command, and neither another local user nor a web page."""

import contextlib
import os
import secrets
import socket
import sys
from collections.abc import Mapping
from pathlib import Path

import psutil

LOOPBACK = "127.0.0.1"


class Guard:
    """The gateway's address holds a secret. Where other users can read that address, the caller is checked too."""

    def __init__(self, port: int, *, checks_caller: bool) -> None:
        self._port = port
        self._checks_caller = checks_caller
        self._last_caller: tuple[str, int] | None = None
        self.prefix = f"/{secrets.token_hex(16)}"
        self.url = f"http://{LOOPBACK}:{port}{self.prefix}"

    def refusal(self, path: bytes, headers: Mapping[str, str], caller: tuple[str, int]) -> str | None:
        if "origin" in headers or "sec-fetch-site" in headers or headers.get("host") != f"{LOOPBACK}:{self._port}":
            return "web pages cannot use this gateway"
        expected = f"{self.prefix}/".encode()
        is_known = secrets.compare_digest(path[: len(expected)], expected)
        if not is_known or (self._checks_caller and not self._is_ours(caller)):
            return "this gateway serves only the command that `ctxbox wrap` started"
        return None

    def _is_ours(self, caller: tuple[str, int]) -> bool:
        """Asking takes milliseconds, so it is done once for a connection, whose requests share one `caller` object."""
        if caller is not self._last_caller:  # an equal one may be a later connection from the same port
            if not is_own_connection(caller[1], self._port):
                return False
            self._last_caller = caller
        return True


def can_check_callers() -> bool:
    """Some systems, such as WSL 1, do not say whose a connection is."""
    with socket.create_server((LOOPBACK, 0)) as listener, socket.create_connection(listener.getsockname()) as probe:
        return is_own_connection(probe.getsockname()[1], listener.getsockname()[1])


def is_own_connection(caller_port: int, gateway_port: int) -> bool:
    """Linux names each socket's user, even of a process that hides its files. Elsewhere, our processes are asked."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            return socket_user(Path("/proc/net/tcp").read_text(), caller_port, gateway_port) == os.getuid()
    return is_held_by_our_processes(caller_port, gateway_port)


def socket_user(table: str, caller_port: int, gateway_port: int) -> int | None:
    host = f"{int.from_bytes(socket.inet_aton(LOOPBACK), sys.byteorder):08X}"
    established = f" {host}:{caller_port:04X} {host}:{gateway_port:04X} 01 "
    _, found, rest = table.partition(established)
    return int(rest.split(maxsplit=4)[3]) if found else None


def is_held_by_our_processes(caller_port: int, gateway_port: int) -> bool:
    wanted = ((LOOPBACK, caller_port), (LOOPBACK, gateway_port))
    this = psutil.Process()
    for process in [*this.children(recursive=True), this]:
        with contextlib.suppress(psutil.Error):
            if any((each.laddr, each.raddr) == wanted for each in process.net_connections("tcp4")):
                return True
    return False
