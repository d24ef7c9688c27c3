"""The Kubernetes API, for one namespace: the one place where lightkube's errors become ours."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, cast

import httpx2
from lightkube import ApiError, AsyncClient, ConfigError, KubeConfig
from lightkube.config.client_adapter import verify_cluster
from lightkube.resources.core_v1 import Node, Pod
from lightkube.types import PatchType

from ctxbox.base.errors import UnavailableError
from ctxbox.base.tls import accepting_ordinary_authorities

Manifest = dict[str, Any]

_ANSWER_SECONDS = 10
_RETRIES_WHEN_THROTTLED = 5


class NoSuchPodError(UnavailableError):
    """It has been deleted."""


class _PatientTransport(httpx2.AsyncHTTPTransport):
    """Asks again when the API answers 429, which means that it has not acted on the request."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        for _ in range(_RETRIES_WHEN_THROTTLED):
            response = await super().handle_async_request(request)
            if response.status_code != httpx2.codes.TOO_MANY_REQUESTS:
                return response
            await response.aclose()
            seconds = response.headers.get("retry-after", "")
            await asyncio.sleep(min(int(seconds), _ANSWER_SECONDS) if seconds.isdecimal() else 1)
        return await super().handle_async_request(request)


class Api:
    """Found as `kubectl` finds it: the pod's service account, or else KUBECONFIG."""

    def __init__(self) -> None:
        try:
            config = KubeConfig.from_env().get()
            if config is None or config.user is None:
                raise ConfigError("the configuration names no user")
            tls = accepting_ordinary_authorities(verify_cluster(config.cluster, config.user, config.abs_file))
            transport = _PatientTransport(verify=tls)
            self._client = AsyncClient(config, timeout=httpx2.Timeout(_ANSWER_SECONDS), transport=transport)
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

    async def is_cordoned(self, name: str) -> bool:
        """Tells whether a node is closed to new pods, as it is before a drain."""
        with _translating():
            node = await self._client.get(Node, name)
        return bool(node.spec and node.spec.unschedulable)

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
