"""Makes and removes this deployment's containers."""

import asyncio
import logging
import math
import time
import uuid
from typing import Any

from ctxbox.base.background import Background
from ctxbox.base.errors import InvalidInputError, UnavailableError
from ctxbox.config.server import MAX_TIMEOUT_MS, Settings
from ctxbox.sandbox.backend import MountFailedError
from ctxbox.sandbox.container import Container, MountError
from ctxbox.sandbox.docker import spec
from ctxbox.sandbox.docker.attached import AttachedDecoder
from ctxbox.sandbox.docker.engine import Engine, RefusedError, retrying
from ctxbox.sandbox.docker.runtimes import cheaper_runtime
from ctxbox.sandbox.mounts.view import View
from ctxbox.sandbox.recipes import recipe
from ctxbox.sandbox.supervisor import idle_seconds

_log = logging.getLogger(__name__)

_READY_SECONDS = 30
_ENDING_SECONDS = 3
_RESPONSIVE_SECONDS = 3
_START_GRACE_SECONDS = 60


class Fleet:
    def __init__(self, engine: Engine, settings: Settings, deployment: str) -> None:
        self._engine = engine
        self._settings = settings
        self._deployment = deployment
        self._prefix = f"ctxbox-{uuid.uuid4().hex[:8]}-"
        self._in_use: set[str] = set()
        self._removals = Background()
        self.host_cpus = 0
        self.uses_gvisor = False
        self._is_rootless = False
        self._cheaper_runtime: str | None = None
        self._runtime_is_proven = False
        self._last_started = -math.inf

    @property
    def is_responsive(self) -> bool:
        return time.monotonic() - self._last_started < _RESPONSIVE_SECONDS

    async def check_engine(self) -> None:
        """Refuse an engine that would drop our limits, which it does with no more than a warning."""
        info: dict[str, Any] = await retrying()(self._engine.call, lambda api: api.info())
        where = f"Docker at {self._engine.endpoint}"
        if missing := [name for key, name in spec.REQUIRED_SUPPORT.items() if not info.get(key)]:
            raise UnavailableError(f"{where} cannot enforce {' or '.join(missing)} limits; enable those cgroups")
        if self._settings.runtime and self._settings.runtime not in (runtimes := info.get("Runtimes", {})):
            raise UnavailableError(
                f"{where} has no runtime {self._settings.runtime!r} (CTXBOX_RUNTIME); it has {', '.join(runtimes)}"
            )
        self.host_cpus = info["NCPU"]
        self._is_rootless = "name=rootless" in (info.get("SecurityOptions") or [])
        self._cheaper_runtime = None if self._settings.runtime else cheaper_runtime(info)
        runtime = self._settings.runtime or info.get("DefaultRuntime")
        # By its program or its shim, since the administrator chooses its name.
        self.uses_gvisor = "runsc" in str(info.get("Runtimes", {}).get(runtime))

    async def start(self, language: str, image: str, view: View) -> Container:
        _check_paths(view)  # on a busy engine, a start may have waited seconds for its turn
        if not self.host_cpus:
            await self.check_engine()
        runtime = self._cheaper_runtime
        if not runtime or self._runtime_is_proven:
            return await retrying()(self._start, language, image, view, runtime)
        try:
            container = await self._start(language, image, view, runtime)
        except UnavailableError as error:
            # An engine lists a runtime whose program is missing, or does not suit its cgroups.
            container = await retrying()(self._start, language, image, view, None)
            _log.warning("runtime %s failed where the engine's default works, so it is not used: %s", runtime, error)
            self._cheaper_runtime = None
        else:
            self._runtime_is_proven = True
        return container

    def retire(self, container: Container, *, has_ended: bool) -> None:
        container.close()
        self._removals.spawn(self._remove(container.name, is_ending=has_ended))

    async def reap(self) -> None:
        """Remove what this deployment left behind. Another server's container is spared while it could be in use."""
        ours = {"label": f"{spec.DEPLOYMENT_LABEL}={self._deployment}"}
        longest_life = idle_seconds(self._settings) + MAX_TIMEOUT_MS / 1000 + _START_GRACE_SECONDS
        for found in await self._engine.call(lambda api: api.containers(all=True, filters=ours)):
            name = found["Names"][0].lstrip("/") if found["Names"] else ""
            age = time.time() - int(found["Labels"].get(spec.BORN_LABEL, 0))
            if name.startswith(self._prefix):
                orphaned = name not in self._in_use
            else:
                orphaned = age > (longest_life if found["State"] == "running" else _START_GRACE_SECONDS)
            if orphaned:
                await self._engine.remove(found["Id"])

    async def close(self, seconds: float) -> None:
        await self._removals.finish(seconds=seconds)

    async def _start(self, language: str, image: str, view: View, runtime: str | None) -> Container:
        name = self._prefix + uuid.uuid4().hex[:12]
        config = spec.container_spec(
            self._settings,
            image=image,
            language=language,
            view=view,
            deployment=self._deployment,
            host_cpus=self.host_cpus,
            is_rootless=self._is_rootless,
            cheaper_runtime=runtime,
        )
        self._in_use.add(name)
        container = None
        try:
            await self._engine.create(name, config)
            reader, writer = await self._engine.attach(name)  # first, or early output is lost
            container = Container(name, reader, writer, AttachedDecoder())
            await self._engine.call(lambda api: api.start(name))
            async with asyncio.timeout(_READY_SECONDS):
                await container.wait_until_ready()
        except BaseException as error:
            if container:
                container.close()
            self._removals.spawn(self._remove(name))
            if isinstance(error, RefusedError) and error.status == 404 and not container:
                is_ours = image == recipe(language).tag or image.startswith(recipe("packages").repository)
                advice = "the server builds it again, so retry soon" if is_ours else "build it, or mend CTXBOX_IMAGES"
                raise UnavailableError(f"image {image} is missing; {advice}") from error
            if isinstance(error, MountError):
                _check_paths(view)
                raise _mount_problem(error, view, self.uses_gvisor) from None
            if isinstance(error, UnavailableError) and view.name and "mount" in str(error):
                raise MountFailedError(str(error)) from error
            if isinstance(error, TimeoutError):
                raise UnavailableError(f"Docker at {self._engine.endpoint} started a container that is mute") from error
            raise
        self._last_started = time.monotonic()
        return container

    async def _remove(self, name: str, *, is_ending: bool = False) -> None:
        try:
            # To kill a container, the engine runs the runtime again.
            if not (is_ending and await self._engine.is_gone_within(name, _ENDING_SECONDS)):
                await self._engine.remove(name)
        except UnavailableError as error:
            _log.warning("container %s is left for the reaper: %s", name, error)
        finally:
            self._in_use.discard(name)


def _check_paths(view: View) -> None:
    if view.has_lost_a_path():
        raise MountFailedError(f"workspace {view.name} kept changing while its sandbox was being started")


def _mount_problem(error: MountError, view: View, uses_gvisor: bool) -> InvalidInputError:
    if error.is_unreadable:
        return InvalidInputError(
            f"workspace {view.name} is not readable by the sandbox's user ({view.uid}), which is never "
            "root; give the folder and its git folder to an ordinary user, or let others read them"
        )
    if uses_gvisor:
        return InvalidInputError(
            f"gVisor hides inode numbers, so a sandbox cannot confirm that it got {view.name}. It serves mirrors: "
            "use `ctxbox mcp` at the top of the checkout, with a token that has no --root"
        )
    return InvalidInputError(
        f"Docker mounted another folder than the one that the server sees at {view.name}; "
        "CTXBOX_WORKSPACE_ROOTS must name folders on the Docker engine's own host"
    )
