"""The Docker engine: the one place where docker-py's blocking calls cross to threads and its errors become ours."""

import asyncio
import os
import ssl
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import urlsplit

import docker
import docker.errors
from docker.context import ContextAPI
from docker.context.config import get_current_context_name
from docker.utils import kwargs_from_env
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt, stop_before_delay, wait_exponential

from ctxbox.base.background import uninterrupted
from ctxbox.base.errors import UnavailableError
from ctxbox.base.tls import accepting_ordinary_authorities

T = TypeVar("T")

_THREADS = 24
_ANSWER_SECONDS = 30
_DEFAULT_ENDPOINT = "unix:///var/run/docker.sock"


class UnreachableError(UnavailableError):
    """The engine did not answer, or failed in a way that may pass."""


class RefusedError(UnavailableError):
    """The engine understood, and said no."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def retrying() -> AsyncRetrying:
    """For steps that are safe to repeat."""
    return AsyncRetrying(
        retry=retry_if_exception_type(UnreachableError),
        stop=stop_after_attempt(4) | stop_before_delay(3),
        wait=wait_exponential(multiplier=0.1, max=1),
        reraise=True,
    )


class Engine:
    """Found as the `docker` command finds it: DOCKER_HOST, then DOCKER_CONTEXT, then the current context."""

    def __init__(self) -> None:
        self.endpoint, self._tls = _locate()
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="docker")

    @cached_property
    def api(self) -> docker.APIClient:
        """Blocking. Use it inside `translating`, or through `call`."""
        api = docker.APIClient(
            self.endpoint, version="auto", tls=self._tls or False, timeout=_ANSWER_SECONDS, max_pool_size=_THREADS
        )
        api.trust_env = False  # looking for proxy variables costs a millisecond per request
        return api

    @contextmanager
    def translating(self) -> Iterator[None]:
        try:
            yield
        except docker.errors.APIError as error:
            message = f"Docker at {self.endpoint} says: {error.explanation or error}"
            if error.is_client_error():
                raise RefusedError(message, error.status_code or 400) from error
            raise UnreachableError(message) from error
        except (docker.errors.DockerException, OSError, asyncio.IncompleteReadError) as error:
            raise UnreachableError(
                f"cannot reach Docker at {self.endpoint} ({_root_cause(error)}); start it, or set DOCKER_HOST"
            ) from error

    async def call(self, action: Callable[[docker.APIClient], T]) -> T:
        with self.translating():
            return await asyncio.get_running_loop().run_in_executor(self._threads, lambda: action(self.api))

    async def create(self, container: str, config: dict[str, Any]) -> None:
        """Even if cancelled, it waits for the engine's answer. A removal sent before that would find nothing."""
        await uninterrupted(self.call(lambda api: api.create_container_from_config(config, container)))

    async def remove(self, container: str) -> None:
        with suppress(RefusedError):  # already gone, or going
            await retrying()(self.call, lambda api: api.remove_container(container, force=True, v=True))

    async def is_gone_within(self, container: str, seconds: int) -> bool:
        """For one that the engine removes by itself."""
        try:
            await self.call(lambda api: api.wait(container, timeout=seconds, condition="removed"))
        except RefusedError as error:
            return error.status == 404
        except UnreachableError:
            return False
        return True

    async def attach(self, container: str) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        """The container's streams, on the event loop: docker-py's own would hold a thread and have no timeout."""
        request = (
            f"POST /v{self.api.api_version}/containers/{container}/attach?stream=1&stdin=1&stdout=1&stderr=1 HTTP/1.1"
            "\r\nHost: docker\r\nConnection: Upgrade\r\nUpgrade: tcp\r\nContent-Length: 0\r\n\r\n"
        )
        with self.translating():
            async with asyncio.timeout(_ANSWER_SECONDS):
                reader, writer = await self._connect()
                try:
                    writer.write(request.encode())
                    status = (await reader.readuntil(b"\r\n\r\n")).partition(b"\r\n")[0].decode("latin-1")
                    if status[9:12] not in ("101", "200"):
                        raise UnreachableError(f"Docker at {self.endpoint} would not attach: {status}")
                except BaseException:
                    writer.close()
                    raise
        return reader, writer

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        if "api" in vars(self):
            self.api.close()

    async def _connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        if self.endpoint.startswith("unix://"):
            return await asyncio.open_unix_connection("/" + self.endpoint.removeprefix("unix://").lstrip("/"))
        address, context = urlsplit(self.api.base_url), None
        if self._tls:
            context = accepting_ordinary_authorities(ssl.create_default_context(cafile=self._tls.ca_cert))
            if self._tls.cert:
                context.load_cert_chain(*self._tls.cert)
        return await asyncio.open_connection(address.hostname, address.port, ssl=context)


def _locate() -> tuple[str, Any]:
    try:
        if os.environ.get("DOCKER_HOST"):
            found = kwargs_from_env()
            endpoint, tls = str(found["base_url"]), found.get("tls")
        elif (name := os.environ.get("DOCKER_CONTEXT") or get_current_context_name()) == "default":
            endpoint, tls = _DEFAULT_ENDPOINT, None
        elif context := ContextAPI.get_context(name):
            endpoint, tls = context.Host or _DEFAULT_ENDPOINT, context.TLSConfig
        else:
            raise UnavailableError(f"there is no Docker context {name!r}; see `docker context ls`")
    except docker.errors.DockerException as error:
        raise UnavailableError(f"Docker's connection settings are wrong: {error}") from error
    if not endpoint.startswith(("unix://", "tcp://", "https://")):
        raise UnavailableError(f"Docker at {endpoint} is out of reach: use unix:// or tcp://, or run under Compose")
    return endpoint, tls


def _root_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return getattr(error, "strerror", None) or str(error) or "no answer"
