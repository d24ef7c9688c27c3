"""The Kubernetes API, for pods of one namespace: the one place where lightkube's errors become ours."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, cast

import httpx2
from lightkube import ApiError, AsyncClient, ConfigError
from lightkube.resources.core_v1 import Pod
from lightkube.types import PatchType

from ctxbox.base.errors import UnavailableError

Manifest = dict[str, Any]

_ANSWER_SECONDS = 10


class NoSuchPodError(UnavailableError):
    """It has been deleted."""


class Api:
    """Found as `kubectl` finds it: the pod's service account, or else KUBECONFIG."""

    def __init__(self) -> None:
        try:
            self._client = AsyncClient(timeout=httpx2.Timeout(_ANSWER_SECONDS))
        except ConfigError as error:
            raise UnavailableError(f"there are no credentials for Kubernetes: {error}") from error

    async def create(self, pod: Manifest) -> None:
        with _translating():
            await self._client.create(cast(Pod, Pod.from_dict(pod)))

    async def status_of(self, name: str) -> Manifest:
        with _translating():
            pod = await self._client.get(Pod, name)
        return pod.status.to_dict() if pod.status else {}

    async def names(self, labels: Mapping[str, str]) -> list[str]:
        with _translating():
            pods = self._client.list(Pod, labels=dict(labels))
            return [pod.metadata.name async for pod in pods if pod.metadata and pod.metadata.name]

    async def delete(self, name: str) -> None:
        with suppress(NoSuchPodError), _translating():
            await self._client.delete(Pod, name, grace_period=0)

    async def mark_unready(self, name: str) -> None:
        """Take a pod out of its Service, as Kubernetes does a minute after it loses a node.

        The pod's kubelet undoes this as soon as it sees it, so a mistake costs only a moment.
        """
        change = {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
        with suppress(NoSuchPodError), _translating():
            await self._client.patch(Pod.Status, name, change, patch_type=PatchType.STRATEGIC)

    async def aclose(self) -> None:
        await self._client.aclose()


@contextmanager
def _translating() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        kind = NoSuchPodError if error.status.code == 404 else UnavailableError
        raise kind(f"Kubernetes says: {error.status.message}") from error
    except httpx2.HTTPError as error:
        raise UnavailableError(f"cannot reach the Kubernetes API ({str(error) or 'no answer'})") from error
