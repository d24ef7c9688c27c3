"""A job's mirror and network policy become a pod's mounts, and its language an image from the registry."""

import asyncio
import contextlib
import logging
import os
import shutil
import time
from collections.abc import AsyncIterator
from pathlib import Path

from ctxbox.base.background import Background
from ctxbox.base.errors import DeniedError, NotFoundError, UnavailableError
from ctxbox.config.cluster import ClusterSettings
from ctxbox.config.server import Settings
from ctxbox.network.policy import parse_addresses
from ctxbox.sandbox.backend import FullError, Setup
from ctxbox.sandbox.container import Container
from ctxbox.sandbox.kubernetes.api import Api
from ctxbox.sandbox.kubernetes.pods import Pods
from ctxbox.sandbox.kubernetes.sidecar import Sidecar
from ctxbox.sandbox.languages import LANGUAGES
from ctxbox.sandbox.mounts.blueprint import Mounted, packages_for, setup_of, without_packages
from ctxbox.sandbox.mounts.egress import Egress
from ctxbox.sandbox.mounts.masks import Masks
from ctxbox.sandbox.mounts.view import View
from ctxbox.sandbox.mounts.views import Views
from ctxbox.sandbox.recipes import FETCH, custom_images, recipe
from ctxbox.sandbox.runner import Job
from ctxbox.workspace.host_paths import Folder
from ctxbox.workspace.ref import HostFolder, Mirror, WorkspaceRef

_log = logging.getLogger(__name__)

_START_SECONDS = 120
_PULL_SECONDS = 1800
_PING_SECONDS = 3
_REAP_SECONDS = 60
_FITNESS_SECONDS = 15
_CORDON_SECONDS = 5
_PRUNE_SECONDS = 600
_ABANDONED_SECONDS = 2 * _PULL_SECONDS
_OURS = ("shell", "python")  # the batch and index tools run these
_NO_PACKAGES = "on Kubernetes, the server's administrator adds packages to an image instead (CTXBOX_IMAGES)"


class KubernetesBackend:
    """The state folder is a folder of the node, mounted at its own path."""

    name = "kubernetes"

    def __init__(self, api: Api, settings: Settings, cluster: ClusterSettings) -> None:
        self.cpus = os.cpu_count() or 1
        self.is_fit = True  # false while its node cannot start even a plain sandbox
        self.is_cordoned = False
        self._api = api
        self._cluster = cluster
        self._has_runtime_class = bool(settings.runtime)
        self._images = _images(settings, cluster)
        state = Folder(str(settings.state_dir), str(settings.state_dir))
        self._passing = [state / "pods", state / "proxies"]
        self._proxy_folder = state / "proxies" / cluster.pod_uid
        self._masks = Masks(state / "masks")
        self._views = Views(settings, self._masks, state)
        self._pods = Pods(api, settings, cluster, (state / "pods").local)
        self._proxy = Sidecar(Egress(settings, self._masks), self._proxy_folder)
        self._housekeeping = Background()
        self._is_in_doubt = False

    @property
    def is_responsive(self) -> bool:
        return self._pods.is_responsive

    async def open(self) -> None:
        own = (self._cluster.node_address, self._cluster.pod_address, os.environ.get("KUBERNETES_SERVICE_HOST"))
        await self._proxy.configure(map(parse_addresses, filter(None, own)))
        self._housekeeping.repeat(self._pods.reap, every_seconds=_REAP_SECONDS)
        self._housekeeping.repeat(self.check_fitness, every_seconds=_FITNESS_SECONDS)
        self._housekeeping.repeat(self._check_cordon, every_seconds=_CORDON_SECONDS)
        self._housekeeping.repeat(lambda: asyncio.to_thread(self._prune), every_seconds=_PRUNE_SECONDS)

    async def try_images(self) -> None:
        """Start a sandbox from each, so that no call waits for a pull, and a node that cannot isolate never serves."""
        for language, image in self._images.items():
            _log.info("trying %s", image)
            await self._try(language, _PULL_SECONDS)

    async def check_fitness(self) -> None:
        """After a start has failed, tell a broken node from a bad job, a full node or a fault of the whole cluster."""
        if not self._is_in_doubt:
            return
        await self.ping()
        try:
            await self._try("shell", _START_SECONDS)
        except FullError:
            return
        except UnavailableError:
            await self.ping()
            self.is_fit = False
            raise
        self.is_fit = True
        self._is_in_doubt = False

    async def set_up(self, job: Job) -> Setup[Mounted]:
        if job.language not in self._images:
            offered = ", ".join(language for language in self._images if language != FETCH)
            raise NotFoundError(f"this server has no {job.language}; use one of {offered}")
        view = await self._view_of(job.workspace)
        if job.network:
            view = await self._proxy.connect(view, job.network)
        warning = without_packages(_NO_PACKAGES) if packages_for(job, view) else ""
        return setup_of(job, self._images[job.language], view, warning)

    async def start(self, blueprint: Mounted) -> Container:
        try:
            return await self._pods.start(blueprint, seconds=_START_SECONDS)
        except UnavailableError:
            self._is_in_doubt = True
            raise

    def retire(self, container: Container, *, has_ended: bool = False) -> None:
        self._pods.retire(container)

    async def ping(self) -> None:
        try:
            await asyncio.wait_for(self._api.status_of(self._cluster.pod), _PING_SECONDS)
        except TimeoutError:
            raise UnavailableError("the Kubernetes API does not answer") from None

    async def close(self, seconds: float) -> None:
        await self._housekeeping.finish()
        await self._pods.close(seconds)
        self._views.close()

    async def _check_cordon(self) -> None:
        """A sandbox names its node, and so passes by the scheduler, which is what obeys a cordon."""
        self.is_cordoned = await self._api.is_cordoned(self._cluster.node)

    async def _try(self, language: str, seconds: float) -> None:
        blueprint = Mounted(language, self._images[language], self._views.without_workspace())
        self.retire(await self._pods.start(blueprint, seconds=seconds))

    async def _view_of(self, workspace: WorkspaceRef | None) -> View:
        match workspace:
            case None:
                return self._views.without_workspace()
            case Mirror():
                return await self._views.of_mirror(workspace, trusting_top=self._has_runtime_class)
            case HostFolder():
                raise DeniedError("this server mounts no folders. Connect through `ctxbox mcp`, which mirrors yours")

    def _prune(self) -> None:
        """Remove what earlier servers on this node left."""
        self._masks.prune()
        os.utime(self._proxy_folder.local)
        for parent in self._passing:
            for folder in Path(parent.local).glob("*"):
                with contextlib.suppress(OSError):
                    if time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                        shutil.rmtree(folder)


def _images(settings: Settings, cluster: ClusterSettings) -> dict[str, str]:
    names = [*_OURS, *(cluster.languages or LANGUAGES)]
    if settings.network_allow or settings.fetch_public:
        names.append(FETCH)
    return {name: f"{cluster.registry}/{recipe(name).tag}" for name in names} | custom_images(settings)


@contextlib.asynccontextmanager
async def opened(backend: KubernetesBackend) -> AsyncIterator[KubernetesBackend]:
    """The runner that is given the backend closes it."""
    try:
        await backend.open()
        await backend.try_images()
    except BaseException:
        await backend.close(_PING_SECONDS)
        raise
    yield backend
