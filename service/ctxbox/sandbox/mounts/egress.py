"""A sandbox's way out, wherever the proxy runs: the proxy's configuration, and the mount of its socket."""

import asyncio
import os
import socket
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from ctxbox.base.errors import InvalidInputError, UnavailableError
from ctxbox.config.server import Settings
from ctxbox.network import squid
from ctxbox.network.policy import Addresses, Policy, parse_addresses, parse_entry
from ctxbox.sandbox.mounts.masks import Masks
from ctxbox.sandbox.mounts.view import Mount, View
from ctxbox.workspace.host_paths import Folder

INBOX = "inbox"  # the one folder that the proxy can write, where it makes its sockets
PROXY_ARGUMENTS = [word for policy, port in squid.PORTS.items() for word in (str(port), f"/sockets/{policy}")]

_SOCKET = "/ctxbox/proxy.sock"  # where the supervisor looks
_AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt"
_LOOKUP_SECONDS = 5


class Egress:
    def __init__(self, settings: Settings, masks: Masks) -> None:
        self._settings = settings
        self._masks = masks
        self._authorities = _read_authorities(settings.network_ca_file)

    async def proxy_environment(self, host_addresses: Iterable[Addresses]) -> dict[str, str]:
        """The host's addresses, the server's and those in the settings are private, however public they look."""
        settings = self._settings
        private = [*host_addresses, *map(parse_addresses, settings.network_private)]
        for addresses in await asyncio.gather(*map(_resolve, settings.allowed_hosts)):
            private += addresses
        allowed = [parse_entry(entry) for entry in settings.network_allow]
        config = squid.configuration(allowed, fetch_public=settings.fetch_public, also_private=private)
        return {"SQUID_CONFIG": config, "SQUID_REFUSAL": squid.REFUSAL_PAGE}

    def through(self, view: View, proxy_socket: Folder) -> View:
        mounts = [Mount(proxy_socket.on_host, _SOCKET)]
        if self._authorities:
            mounts.append(Mount(self._masks.holding(self._authorities), _AUTHORITIES))
        return replace(view, mounts=(*view.mounts, *mounts))


def make_inbox(folder: Folder) -> None:
    os.makedirs(folder.local, mode=0o700, exist_ok=True)
    inbox = Path(folder.local, INBOX)
    inbox.mkdir(exist_ok=True)
    inbox.chmod(0o777)


def take_socket(folder: Folder, policy: Policy) -> None:
    """Out of the proxy's reach: a runtime would follow a link put in a socket's place to any file of the host."""
    unchecked = (folder / "unchecked").local
    os.rename((folder / INBOX / policy).local, unchecked)
    if not stat.S_ISSOCK(os.lstat(unchecked).st_mode):
        raise UnavailableError(f"{(folder / policy).local} is not a socket")
    os.rename(unchecked, (folder / policy).local)


async def _resolve(host: str) -> list[Addresses]:
    """Behind a cloud's address translation, the server's name is the only sign of its public address."""
    with suppress(OSError, ValueError):
        async with asyncio.timeout(_LOOKUP_SECONDS):
            name = urlsplit(host if "//" in host else f"//{host}").hostname
            answers = await asyncio.get_running_loop().getaddrinfo(name, None, type=socket.SOCK_STREAM)
            return [parse_addresses(str(answer[4][0])) for answer in answers]
    return []


def _read_authorities(path: Path | None) -> str:
    try:
        return path.read_text("utf-8-sig", "replace") if path else ""
    except OSError as error:
        raise InvalidInputError(f"cannot read {path} (CTXBOX_NETWORK_CA_FILE): {error.strerror}") from error
