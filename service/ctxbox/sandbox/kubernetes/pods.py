"""Makes and removes this server's sandbox pods. Each calls back on a Unix socket of its own, on the node's disk."""

import asyncio
import logging
import math
import os
import secrets
import signal
import socket
import tempfile
import time
import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ctxbox.base.background import Background
from ctxbox.base.errors import UnavailableError
from ctxbox.config.cluster import ClusterSettings
from ctxbox.config.server import Settings
from ctxbox.sandbox import wire
from ctxbox.sandbox.backend import MountFailedError
from ctxbox.sandbox.container import Container, IsolationError, MountError
from ctxbox.sandbox.kubernetes import failures
from ctxbox.sandbox.kubernetes.api import Api, Manifest
from ctxbox.sandbox.kubernetes.spec import SERVER_LABEL, pod_spec
from ctxbox.sandbox.mounts.blueprint import Mounted
from ctxbox.sandbox.mounts.layout import accounts
from ctxbox.sandbox.runner import Outcome, Result

_log = logging.getLogger(__name__)

_UIDS = range(10**9 + 10**8, 2 * 10**9)  # each pod has its own; no account of a node is among these
_RESPONSIVE_SECONDS = 10
_USUAL_START_SECONDS = 4  # until then, asking after a pod would only load the API server
_POLL_SECONDS = 1
_ENDING_SECONDS = 5


class Pods:
    def __init__(self, api: Api, settings: Settings, cluster: ClusterSettings, folder: str) -> None:
        self._api = api
        self._settings = settings
        self._cluster = cluster
        self._folder = folder
        self._in_use: set[str] = set()
        self._removals = Background()
        self._last_started = -math.inf

    @property
    def is_responsive(self) -> bool:
        return time.monotonic() - self._last_started < _RESPONSIVE_SECONDS

    async def start(self, blueprint: Mounted, *, seconds: float) -> Container:
        name = f"ctxbox-{blueprint.language}-{uuid.uuid4().hex[:12]}"
        self._in_use.add(name)
        container = None
        try:
            async with asyncio.timeout(seconds):
                reader, writer = await asyncio.open_unix_connection(sock=await self._create(name, blueprint))
                container = PodContainer(self._api, name, reader, writer)
                await container.wait_until_ready()
        except BaseException as error:
            if container:
                container.close()
            self._removals.spawn(self._remove(name))
            if problem := self._problem(error, name, seconds):
                raise problem from error
            raise
        self._last_started = time.monotonic()
        return container

    def retire(self, container: Container) -> None:
        container.close()
        self._removals.spawn(self._remove(container.name))

    async def reap(self) -> None:
        """Remove what this server left, as before a crash. If its own pod goes, Kubernetes removes them."""
        for name in await self._api.names({SERVER_LABEL: self._cluster.pod_uid}):
            if name not in self._in_use:
                await self._api.delete(name)

    async def close(self, seconds: float) -> None:
        await self._removals.finish(seconds=seconds)

    async def _create(self, name: str, blueprint: Mounted) -> socket.socket:
        """The pod's one connection. Its files are mounted by then, and the script will find nobody listening."""
        uid = secrets.choice(_UIDS)
        os.makedirs(self._folder, mode=0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._folder, prefix="") as folder, socket.socket(socket.AF_UNIX) as door:
            path = f"{folder}/socket"
            door.bind(path)
            os.chmod(path, 0o666)
            door.listen()
            door.setblocking(False)
            users = _write_accounts(folder, uid)
            spec = pod_spec(self._settings, self._cluster, blueprint, name=name, uid=uid, socket=path, accounts=users)
            await self._api.create(spec)
            return await self._accept(door, name)

    async def _accept(self, door: socket.socket, name: str) -> socket.socket:
        accepting = asyncio.ensure_future(asyncio.get_running_loop().sock_accept(door))
        try:
            await asyncio.wait([accepting], timeout=_USUAL_START_SECONDS)
            while not accepting.done():
                failure = failures.start_failure(await self._api.status_of(name))
                if failure and not accepting.done():
                    raise failure
                await asyncio.wait([accepting], timeout=_POLL_SECONDS)
            return accepting.result()[0]
        finally:
            accepting.cancel()
            await asyncio.wait([accepting])  # the loop must let go of the socket before it is closed

    def _problem(self, error: BaseException, name: str, seconds: float) -> UnavailableError | None:
        match error:
            case IsolationError():
                has_none = self._cluster.runtime_has_no_network
                return UnavailableError(failures.isolation_failure(error, runtime_has_no_network=has_none))
            case MountError() | FileNotFoundError():
                return MountFailedError(
                    "the sandbox did not get the folder that was checked. Either the workspace kept changing, or the "
                    "runtime hides inode numbers, as gVisor does, and serves only the top of a checkout"
                )
            case TimeoutError():
                return UnavailableError(f"pod {name} did not start in {seconds:g} s; `kubectl get events` says why")
        return None

    async def _remove(self, name: str) -> None:
        try:
            await self._api.delete(name)
        except UnavailableError as error:
            _log.warning("pod %s is left for the reaper: %s", name, error)
        finally:
            self._in_use.discard(name)


def _write_accounts(folder: str, uid: int) -> str:
    path = Path(folder, "passwd")
    path.write_text(accounts(uid, uid))
    path.chmod(0o444)
    return str(path)


class PodContainer(Container):
    """With cgroup v2, Kubernetes has the kernel end the supervisor too when a script runs out of memory."""

    def __init__(self, api: Api, name: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        super().__init__(name, reader, writer, wire.Decoder())
        self._api = api

    async def run(self, *, deadline: float, max_output_bytes: int) -> Result:
        result = await super().run(deadline=deadline, max_output_bytes=max_output_bytes)
        if result.outcome is not Outcome.FAULT:
            return result
        match await self._ending(deadline):
            case {"reason": "OOMKilled"}:
                return replace(result, outcome=Outcome.OUT_OF_MEMORY, number=signal.SIGKILL.value, detail="")
            case {"exitCode": 137}:  # runtimes often miss that it was for memory
                return replace(result, detail=f"{result.detail}. It was killed, perhaps for using too much memory")
        return result

    async def _ending(self, deadline: float) -> Manifest | None:
        with suppress(UnavailableError, TimeoutError):
            async with asyncio.timeout_at(deadline), asyncio.timeout(_ENDING_SECONDS):
                while True:
                    if ending := failures.ending_of(await self._api.status_of(self.name)):
                        return ending
                    await asyncio.sleep(_POLL_SECONDS / 4)
        return None
