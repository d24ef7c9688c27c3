"""The server's settings. Each is read from the environment as `CTXBOX_` and its name in capitals.

A setting's docstring is its row in the manual. Run scripts/write-reference after you change one.
"""

import json
import os
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import Field, PositiveFloat, PositiveInt, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from ctxbox.base.errors import InvalidInputError
from ctxbox.network.policy import parse_addresses, parse_entry

MIN_TIMEOUT_MS = 250  # anything less was almost surely meant as seconds
MAX_TIMEOUT_MS = 600_000
MAX_SCRIPT_BYTES = 2 * 2**20
MAX_REQUEST_BYTES = 16 * 2**20

Words = Annotated[tuple[str, ...], NoDecode]
Paths = Annotated[tuple[Path, ...], NoDecode]


def _default_state_dir() -> Path:
    return Path(os.environ.get("CTXBOX_HOME") or platformdirs.user_data_dir("ctxbox")).absolute() / "server"


def _default_ca_file() -> Path | None:
    named = os.environ.get("PIP_CERT") or os.environ.get("SSL_CERT_FILE")
    return Path(named) if named else None


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="CTXBOX_", env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    # Serving
    host: str = "127.0.0.1"
    """The address to listen on. Under Compose, set `CTXBOX_BIND`."""
    port: int = Field(8765, ge=1, le=65535)
    """The port to listen on."""
    domain: str | None = None
    """The name by which a team reaches the server. With it, `scripts/up` turns on TLS."""
    allowed_hosts: Words = ()
    """More names to accept in `Host` and `Origin`, beside the domain and loopback."""
    database_url: str | None = None
    """The URL of Postgres 16 or newer. Without it, `ctxbox serve` keeps a Postgres container."""
    state_dir: Path = Field(default_factory=_default_state_dir)
    """The folder for mirrors. The default is `server` in `CTXBOX_HOME`, or else in `~/.local/share/ctxbox`."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """`debug`, `info`, `warning` or `error`."""
    shutdown_seconds: int = Field(30, ge=1, le=120)
    """How long calls get to finish at shutdown, at most 120. Kubernetes waits for all of them."""

    # Workspaces
    workspace_roots: Paths = ()
    """Host folders that may be mounted, separated by `:`. Under Compose, pass them to `scripts/up`."""
    roots_mounted_at: Path | None = None
    """A server in a container finds root N at `N` in this folder."""
    secret_patterns: Words = ()
    """More files to hide. `!NAME` shows one that is hidden by default."""
    max_hidden_paths: PositiveInt = 1000
    """Hidden paths in one workspace. A folder counts once."""
    max_workspace_folders: PositiveInt = 200_000
    """Folders in one workspace."""
    mirror_quota_mib: PositiveInt = 4096
    """All of one user's mirrors. Each counts 1 MiB extra, and each path 4 KiB."""
    mirror_idle_days: float = Field(7, gt=0, le=36_500)
    """How long an unused mirror is kept."""

    # One run
    default_timeout_ms: int = Field(30_000, ge=MIN_TIMEOUT_MS, le=MAX_TIMEOUT_MS)
    """The time limit of a call that gives none."""
    memory_mib: int = Field(1024, ge=64)
    """A run's memory, with its `/tmp`."""
    scratch_mib: PositiveInt = 256
    """The size of a run's `/tmp`."""
    cpus: PositiveFloat = 2
    """A run's cores."""
    max_processes: int = Field(256, ge=32)
    """A run's processes and threads."""
    max_output_mib: PositiveInt = 10
    """The output at which a run is stopped."""
    runtime: str | None = None
    """Another OCI runtime, such as `runsc`. By default, crun replaces runc if the engine has it."""

    # Sharing the machine
    max_runs: PositiveInt = 8
    """Runs at a time."""
    max_runs_per_user: PositiveInt = 6
    """One user's runs at a time."""
    max_queued_per_user: int = Field(512, ge=0)
    """One user's waiting calls. Further ones are told "busy"."""
    requests_per_second: float = Field(200, ge=0.001)
    """One user's lasting request rate. Hooks have an allowance of their own."""
    request_burst: PositiveInt = 5000
    """Requests that one user may send at once."""
    body_stall_seconds: PositiveFloat = 30
    """How long a request's body may stall, or lag behind 8 KiB a second."""
    pool_size: int = Field(192, ge=0)
    """Containers that are started ahead, in all. 0 turns the pool off."""
    pool_depth: PositiveInt = 6
    """The most of those for one user, workspace and language."""
    pool_idle_seconds: PositiveInt = 600
    """How long such a container waits."""

    # Network
    network_allow: Words = Field((), max_length=500)
    """Up to 500 hosts that scripts may reach."""
    network_private: Words = ()
    """More addresses or ranges to treat as private."""
    network_ca_file: Path | None = None
    """The whole CA bundle of sandboxes that have the network. Mount it into the server's container."""
    proxy_networks: Words = ()
    """The Docker networks that the proxy joins, in place of `bridge`."""
    fetch_public: bool = True
    """Whether `ctx_fetch_and_index` may read public hosts that are not listed."""
    fetch_max_mib: PositiveInt = 5
    """A fetched page, after decompression."""
    fetch_cache_hours: float = Field(24, ge=0)
    """How long a fetched page is reused."""

    # Images
    base_image: str | None = None
    """The Debian 13 image to build on, in place of `debian:trixie-slim`."""
    postgres_image: str | None = None
    """An image in place of `postgres:17`."""
    caddy_image: str | None = None
    """An image in place of `caddy:2`."""
    images: Words = ()
    """Your own sandbox images, as `LANGUAGE=IMAGE`."""
    build_network: str = "host"
    """The network of image builds. With current buildx, Compose alone refuses it: use `scripts/up`."""
    build_ca_file: Path | None = Field(default_factory=_default_ca_file)
    """A CA that builds trust, by default `PIP_CERT` or `SSL_CERT_FILE`. Compose alone reads `.build-ca.crt`."""
    packages: bool = False
    """Whether the server builds the packages that a project lists."""
    packages_quota_mib: PositiveInt = 4096
    """One user's images with such packages. The least recently used go first."""
    packages_idle_days: float = Field(14, gt=0, le=36_500)
    """How long such an image is kept unused."""

    # Retention
    output_retention_days: float = Field(14, gt=0, le=36_500)
    """How long outputs and indexed documents are kept."""
    max_outputs_mib_per_user: PositiveInt = 1024
    """One user's stored text. The oldest goes first. Folded text may take half."""
    execution_retention_days: float = Field(90, gt=0, le=36_500)
    """How long audit records, statistics and dead tokens are kept."""
    max_execution_records: PositiveInt = 1_000_000
    """The most audit records."""
    session_retention_days: float = Field(30, ge=0, le=36_500)
    """How long an ended session is kept. 0 deletes it when the next starts."""
    abandoned_session_days: float = Field(30, gt=0, le=36_500)
    """How long a session that never ended is kept after its last event."""
    max_session_mib: PositiveInt = 64
    """One session's events. The oldest go first, tool calls before prompts."""
    max_sessions_mib_per_user: PositiveInt = 1024
    """One user's sessions. The oldest ended ones go first."""

    @field_validator("allowed_hosts", "secret_patterns", "images", mode="before")
    @classmethod
    def _split_words(cls, value: Any) -> Any:
        return _split(value, ",")

    @field_validator("allowed_hosts")
    @classmethod
    def _allow_domain(cls, hosts: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        return (*hosts, domain) if (domain := info.data.get("domain")) else hosts

    @field_validator("network_allow", "network_private", "proxy_networks", mode="before")
    @classmethod
    def _check_network(cls, value: Any, info: ValidationInfo) -> Any:
        words = _split(value, ",")
        for word in words:
            if info.field_name == "network_allow":
                parse_entry(word)
            elif info.field_name == "network_private":
                parse_addresses(word)
            elif word in ("host", "none") or word.startswith("container:"):
                raise ValueError(f"the proxy needs a network of the bridge kind, not {word!r}")
        return words

    @field_validator("workspace_roots", mode="before")
    @classmethod
    def _split_paths(cls, value: Any) -> Any:
        paths = [os.path.expanduser(path) for path in _split(value, os.pathsep)]
        if relative := [path for path in paths if not os.path.isabs(path)]:
            raise ValueError(f"{relative[0]} is not an absolute path")
        return [os.path.normpath(path) for path in paths]


def _split(value: Any, separator: str) -> Any:
    """A separated list, or a JSON array for items that hold the separator."""
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith('["'):
        return json.loads(value)
    return [item.strip() for item in value.split(separator) if item.strip()]


def load_settings(**overrides: Any) -> Settings:
    try:
        return Settings(**{name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        problems = (f"CTXBOX_{str(problem['loc'][0]).upper()}: {problem['msg']}" for problem in error.errors())
        raise InvalidInputError("; ".join(problems)) from None
