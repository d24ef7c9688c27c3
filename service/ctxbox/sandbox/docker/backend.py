"""Docker as a backend: a job's workspace and network policy become mounts, and its language an image."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from ctxbox.base.background import Background
from ctxbox.base.errors import DeniedError, UnavailableError
from ctxbox.config.server import Settings
from ctxbox.sandbox.backend import Setup
from ctxbox.sandbox.container import Container
from ctxbox.sandbox.docker.engine import Engine
from ctxbox.sandbox.docker.fleet import Fleet
from ctxbox.sandbox.docker.image_keeper import ImageKeeper
from ctxbox.sandbox.docker.project_images import ProjectImages
from ctxbox.sandbox.docker.proxy import Proxy
from ctxbox.sandbox.docker.state_folder import locate_state
from ctxbox.sandbox.mounts.blueprint import Mounted, packages_for, setup_of
from ctxbox.sandbox.mounts.masks import Masks
from ctxbox.sandbox.mounts.view import View
from ctxbox.sandbox.mounts.views import Views
from ctxbox.sandbox.recipes import language_images
from ctxbox.sandbox.runner import Job
from ctxbox.workspace.host_paths import Folder
from ctxbox.workspace.ref import HostFolder, Mirror, WorkspaceRef

_PING_SECONDS = 3
_REAP_SECONDS = 20
_IMAGES_SECONDS = 20
_PRUNE_SECONDS = 3600


class DockerBackend:
    name = "docker"

    def __init__(self, engine: Engine, settings: Settings, state: Folder, deployment: str) -> None:
        self._engine = engine
        self._images = language_images(settings)
        self._image_keeper = ImageKeeper(engine, settings)
        self._project_images = ProjectImages(engine, settings, state / "packages", deployment)
        self._fleet = Fleet(engine, settings, deployment)
        self._masks = Masks(state / "masks")
        self._views = Views(settings, self._masks, state)
        self._proxy = Proxy(engine, settings, state, self._masks, deployment)
        self._housekeeping = Background()

    @property
    def cpus(self) -> int:
        return self._fleet.host_cpus

    @property
    def is_responsive(self) -> bool:
        return self._fleet.is_responsive

    async def open(self) -> None:
        """Refuse an engine that will not do, build the images that are missing, and begin the housekeeping."""
        await self._fleet.check_engine()
        await self._image_keeper.build_missing()
        repeat = self._housekeeping.repeat
        repeat(self._fleet.reap, every_seconds=_REAP_SECONDS)
        repeat(self._image_keeper.restore, every_seconds=_IMAGES_SECONDS, at_once=False)
        repeat(self._project_images.expire, every_seconds=_IMAGES_SECONDS)
        repeat(lambda: asyncio.to_thread(self._masks.prune), every_seconds=_PRUNE_SECONDS)

    async def set_up(self, job: Job) -> Setup[Mounted]:
        view = await self._view_of(job.workspace)
        if job.network:
            view = await self._proxy.connect(view, job.network)
        choice = await self._project_images.choose(
            job.user_id, job.language, packages_for(job, view), may_build=not job.is_prewarm
        )
        return setup_of(job, choice.image or self._images[job.language], view, choice.warning)

    async def start(self, blueprint: Mounted) -> Container:
        return await self._fleet.start(blueprint.language, blueprint.image, blueprint.view)

    def retire(self, container: Container, *, has_ended: bool = False) -> None:
        self._fleet.retire(container, has_ended=has_ended)

    async def ping(self) -> None:
        try:
            async with asyncio.timeout(_PING_SECONDS):
                await self._engine.call(lambda api: api.ping())
        except TimeoutError:
            raise UnavailableError(f"Docker at {self._engine.endpoint} does not answer") from None

    async def close(self, seconds: float) -> None:
        await self._housekeeping.finish()
        await self._project_images.close()
        await self._fleet.close(seconds)
        await self._proxy.close()
        self._views.close()

    async def _view_of(self, workspace: WorkspaceRef | None) -> View:
        match workspace:
            case None:
                return self._views.without_workspace()
            case Mirror():
                return await self._views.of_mirror(workspace, trusting_top=self._fleet.uses_gvisor)
            case HostFolder():
                try:
                    return await self._views.of_host_folder(workspace)
                except DeniedError as error:
                    raise DeniedError(f"{error}. Or connect through `ctxbox mcp`, which mirrors any folder") from None


@contextlib.asynccontextmanager
async def open_docker(settings: Settings, deployment: str) -> AsyncIterator[DockerBackend]:
    """The runner that is given the backend closes it."""
    with contextlib.closing(Engine()) as engine:
        backend = DockerBackend(engine, settings, locate_state(engine, settings.state_dir), deployment)
        await backend.open()
        yield backend
