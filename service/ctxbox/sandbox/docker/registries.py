"""What a pull or a build needs to get past a company's gates: registry logins, and the proxy."""

import json
import os
from collections.abc import Callable
from typing import Any

import docker
from docker.auth import AuthConfig, load_config
from docker.credentials import StoreError
from docker.errors import DockerException

from ctxbox.base.errors import InvalidInputError

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "no_proxy")


class _Logins(AuthConfig):
    @property
    def is_empty(self) -> bool:
        """Never, or docker-py would read the config again, broken helper and all."""
        return False


def load_logins(api: docker.APIClient, warn: Callable[[str], None]) -> None:
    """Give the client every login that can be had. A credential helper that fails costs only its own."""
    config = _docker_config()
    helpers: list[tuple[str, dict[str, Any]]] = [
        (name, {"credHelpers": {registry: name}}) for registry, name in config.cred_helpers.items()
    ]
    if config.creds_store:
        helpers.insert(0, (config.creds_store, {"credsStore": config.creds_store}))
    logins = dict(config.auths)
    for name, part in helpers:
        try:
            logins |= AuthConfig(part).get_all_credentials()
        except (StoreError, DockerException, OSError, ValueError) as error:
            warn(f"docker-credential-{name}, named in Docker's config.json, failed ({error}); going on without it")
    api._auth_configs = _Logins({"auths": logins})  # type: ignore[attr-defined]  # `build` has no argument for it


def proxy_arguments() -> dict[str, str]:
    """This process's proxy as build arguments, in both cases: apt reads only the lower. Images do not keep them."""
    arguments: dict[str, str] = {}
    for name in _PROXY_VARIABLES:
        if value := os.environ.get(name) or os.environ.get(name.upper()):
            arguments |= {name: value, name.upper(): value}
    return arguments


def _docker_config() -> AuthConfig:
    """DOCKER_AUTH_CONFIG holds a config.json's text, for a server whose container has no such file."""
    try:
        return load_config(config_dict=json.loads(os.environ.get("DOCKER_AUTH_CONFIG") or "null"))
    except (ValueError, TypeError, AttributeError, DockerException):  # the error may quote a password
        raise InvalidInputError("the logins in DOCKER_AUTH_CONFIG, or in Docker's config.json, are malformed") from None
