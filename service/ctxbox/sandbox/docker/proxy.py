"""The proxy's container: started on first need and again if it ends, and tied to this server by its stdin."""

import asyncio
import ipaddress
import logging
import shutil
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from ctxbox.base.background import Background
from ctxbox.base.errors import UnavailableError
from ctxbox.config.server import Settings
from ctxbox.network.policy import Addresses, Policy
from ctxbox.sandbox.docker import proxy_spec
from ctxbox.sandbox.docker.engine import Engine
from ctxbox.sandbox.mounts.egress import INBOX, Egress, make_inbox, take_socket
from ctxbox.sandbox.mounts.masks import Masks
from ctxbox.sandbox.mounts.view import View
from ctxbox.workspace.host_paths import Folder

_log = logging.getLogger(__name__)

_START_SECONDS = 60


class Proxy:
    def __init__(self, engine: Engine, settings: Settings, state: Folder, masks: Masks, deployment: str) -> None:
        self._engine = engine
        self._settings = settings
        self._egress = Egress(settings, masks)
        self._deployment = deployment
        self._folder = state / "proxies"
        self._current: asyncio.Task[str] | None = None
        self._tasks = Background()

    async def connect(self, view: View, policy: Policy) -> View:
        """The view with the policy's socket. Each proxy has sockets of its own, so no view outlasts one."""
        if self._current is None or _has_failed(self._current):
            self._current = self._tasks.spawn(self._start())
        name = await asyncio.shield(self._current)
        return self._egress.through(view, self._folder / name / policy)

    async def close(self) -> None:
        await self._tasks.finish()

    async def _start(self) -> str:
        name = f"ctxbox-proxy-{uuid.uuid4().hex[:12]}"
        folder, writer = self._folder / name, None
        try:
            async with asyncio.timeout(_START_SECONDS):
                await self._sweep()
                environment = await self._egress.proxy_environment(await self._host_addresses())
                make_inbox(folder)
                spec = proxy_spec.proxy(self._settings, self._deployment, environment, (folder / INBOX).on_host)
                reader, writer = await self._launch(name, spec, self._settings.proxy_networks[1:])
                said = b""
                while b"ready" not in said.splitlines():
                    if not (more := await _read(reader)):
                        raise UnavailableError(f"it said: {said[-500:].decode(errors='replace').strip()}")
                    said += more
                for policy in Policy:
                    take_socket(folder, policy)
        except BaseException as error:
            await self._discard(name, writer)
            if isinstance(error, OSError | UnavailableError):
                raise UnavailableError(f"the network proxy did not start: {str(error) or 'it timed out'}") from error
            raise
        self._tasks.spawn(self._watch(name, reader, writer))
        return name

    async def _launch(
        self, name: str, spec: dict[str, Any], more_networks: tuple[str, ...] = ()
    ) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        def connect(api: Any) -> None:
            for network in more_networks:
                api.connect_container_to_network(name, network)

        await self._engine.create(name, spec)
        await self._engine.call(connect)
        reader, writer = await self._engine.attach(name)
        try:
            await self._engine.call(lambda api: api.start(name))
        except BaseException:
            writer.close()
            raise
        return reader, writer

    async def _watch(self, name: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while said := await _read(reader):
                _log.debug("proxy: %s", said.decode(errors="replace").strip())
            _log.warning("the network proxy ended; the next call that needs it starts another")
            self._current = None
        finally:
            await self._discard(name, writer)

    async def _discard(self, name: str, writer: asyncio.StreamWriter | None) -> None:
        if writer:
            writer.transport.abort()
        shutil.rmtree((self._folder / name).local, ignore_errors=True)
        with suppress(UnavailableError):
            await self._engine.remove(name)

    async def _sweep(self) -> None:
        """Remove what a killed server left: its sockets, and a container that it had yet to start."""
        long_ago = time.time() - 2 * _START_SECONDS
        found = await self._engine.call(lambda api: api.containers(all=True, filters={"label": proxy_spec.LABEL}))
        for container in found:
            is_ours = container["Labels"][proxy_spec.LABEL] == self._deployment
            if is_ours and container["State"] != "running" and container["Created"] < long_ago:
                await self._engine.remove(container["Id"])
        _remove_folders(self._folder, {name.lstrip("/") for each in found for name in each["Names"]}, long_ago)

    async def _host_addresses(self) -> list[Addresses]:
        name, writer, said = f"ctxbox-addresses-{uuid.uuid4().hex[:12]}", None, b""
        try:
            reader, writer = await self._launch(name, proxy_spec.address_lister(self._deployment))
            while more := await _read(reader):
                said += more
        finally:
            await self._discard(name, writer)
        try:
            return [ipaddress.ip_network(word) for word in said.decode().split()]
        except ValueError:
            raise UnavailableError(f"cannot list the Docker host's addresses: {said[:200]!r}") from None


def _has_failed(start: asyncio.Task[str]) -> bool:
    return start.done() and (start.cancelled() or start.exception() is not None)


async def _read(reader: asyncio.StreamReader) -> bytes:
    """The next piece of a container's stdout or stderr, or nothing once it has ended."""
    try:
        return await reader.readexactly(int.from_bytes((await reader.readexactly(8))[4:]))
    except (OSError, asyncio.IncompleteReadError):
        return b""


def _remove_folders(parent: Folder, in_use: set[str], before: float) -> None:
    for folder in Path(parent.local).glob("*"):
        with suppress(OSError):  # another replica may be at it too
            if folder.name not in in_use and folder.stat().st_mtime < before:
                shutil.rmtree(folder)
