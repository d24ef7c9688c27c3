"""The server's settings. Each is read from the environment as `CTXBOX_` and its name in capitals."""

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
    model_config = SettingsConfigDict(env_prefix="CTXBOX_", env_ignore_empty=True, frozen=True)

    # Serving
    host: str = "127.0.0.1"
    port: int = Field(8765, ge=1, le=65535)
    domain: str | None = None
    allowed_hosts: Words = ()
    database_url: str | None = None
    state_dir: Path = Field(default_factory=_default_state_dir)
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    shutdown_seconds: int = Field(30, ge=1, le=120)

    # Workspaces
    workspace_roots: Paths = ()
    roots_mounted_at: Path | None = None
    secret_patterns: Words = ()
    max_hidden_paths: PositiveInt = 1000
    max_workspace_folders: PositiveInt = 200_000
    mirror_quota_mib: PositiveInt = 4096
    mirror_idle_days: float = Field(7, gt=0, le=36_500)

    # One run
    default_timeout_ms: int = Field(30_000, ge=MIN_TIMEOUT_MS, le=MAX_TIMEOUT_MS)
    memory_mib: int = Field(1024, ge=64)
    scratch_mib: PositiveInt = 256
    cpus: PositiveFloat = 2
    max_processes: int = Field(256, ge=32)
    max_output_mib: PositiveInt = 10
    runtime: str | None = None

    # Sharing the machine
    max_runs: PositiveInt = 8
    max_runs_per_user: PositiveInt = 6
    max_queued_per_user: int = Field(512, ge=0)
    requests_per_second: float = Field(200, ge=0.001)
    request_burst: PositiveInt = 5000
    body_stall_seconds: PositiveFloat = 30
    pool_size: int = Field(192, ge=0)
    pool_depth: PositiveInt = 6
    pool_idle_seconds: PositiveInt = 600

    # Network
    network_allow: Words = Field((), max_length=500)
    network_private: Words = ()
    network_ca_file: Path | None = None
    proxy_networks: Words = ()
    fetch_public: bool = True
    fetch_max_mib: PositiveInt = 5
    fetch_cache_hours: float = Field(24, ge=0)

    # Images
    base_image: str | None = None
    postgres_image: str | None = None
    caddy_image: str | None = None
    images: Words = ()
    build_network: str = "host"
    build_ca_file: Path | None = Field(default_factory=_default_ca_file)
    packages: bool = False
    packages_quota_mib: PositiveInt = 4096
    packages_idle_days: float = Field(14, gt=0, le=36_500)

    # Retention
    output_retention_days: float = Field(14, gt=0, le=36_500)
    max_outputs_mib_per_user: PositiveInt = 1024
    execution_retention_days: float = Field(90, gt=0, le=36_500)
    max_execution_records: PositiveInt = 1_000_000
    session_retention_days: float = Field(30, ge=0, le=36_500)
    abandoned_session_days: float = Field(30, gt=0, le=36_500)
    max_session_mib: PositiveInt = 64
    max_sessions_mib_per_user: PositiveInt = 1024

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
