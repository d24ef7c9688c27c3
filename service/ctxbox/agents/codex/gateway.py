"""Where Codex would send its requests."""

import re
import sys
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ctxbox.agents.codex.home import codex_home
from ctxbox.agents.codex.sign_in import require_general_host
from ctxbox.agents.wrapping import (
    CannotWrapError,
    Command,
    Launch,
    Route,
    ThreadHeaders,
    checked_address,
    host_of,
    option_values,
)

_BUILT_IN = "openai"
_BUILT_IN_ADDRESS = "openai_base_url"
_SYSTEM_FOLDER = Path("C:/ProgramData/OpenAI/Codex" if sys.platform == "win32" else "/etc/codex")
_ELSEWHERE = ("--oss", "--remote", "--ignore-user-config")
THREAD_HEADERS = ThreadHeaders("codex", "session-id", "thread-id")


def default_upstream(headers: Mapping[str, str]) -> str:
    """Codex chooses by the kind of sign-in. Its requests show which."""
    return "https://chatgpt.com/backend-api/codex" if "chatgpt-account-id" in headers else "https://api.openai.com/v1"


def route(command: Command) -> Route:
    """Raises `CannotWrapError` where Codex's address cannot be told, or cannot be taken over."""
    words = command.words
    program = command.program
    environment = command.environment
    for flag in _ELSEWHERE:
        if any(word.partition("=")[0] == flag for word in words):
            raise CannotWrapError(f"with {flag}, the model's address cannot be told from Codex's config")
    home = Path(codex_home(environment))
    # A project's own config cannot name a provider.
    config = _read(_SYSTEM_FOLDER / "config.toml") | _read(home / "config.toml")
    own_words = words[program + 1 :]
    for _, profile in option_values(own_words, "--profile", "-p"):
        config |= _read(home / f"{profile}.config.toml")
    overrides = option_values(own_words, "--config", "-c")
    for _, override in overrides:
        config |= _override(override)

    provider = str(config.get("model_provider", _BUILT_IN))
    key = _BUILT_IN_ADDRESS if provider == _BUILT_IN else f"model_providers.{provider}.base_url"
    managed = _read(_SYSTEM_FOLDER / "managed_config.toml") | _read(home / "managed_config.toml")
    if key in managed or "model_provider" in managed:
        raise CannotWrapError("managed_config.toml chooses Codex's provider")
    if provider != _BUILT_IN and (key not in config or not re.fullmatch(r"[\w-]+", provider)):
        raise CannotWrapError(f"Codex's provider {provider!r} has no base_url that can be overridden")
    if any(name.startswith(f"model_providers.{provider}.aws.") for name in config):
        raise CannotWrapError("requests that are signed for AWS cannot be rewritten")
    if key not in config and (environment.get("OPENAI_BASE_URL") or "chatgpt_base_url" in config):
        raise CannotWrapError(f"OPENAI_BASE_URL or chatgpt_base_url may move Codex's address; set {key} in its config")
    upstream = checked_address(config[key], key) if key in config else None
    uses_key = environment.get("CODEX_API_KEY") and not (home / "auth.json").exists()
    if upstream is None and not uses_key:
        require_general_host(home)

    def launch(url: str) -> Launch:
        # Beside the user's last override, since those after a subcommand displace those before it.
        at = program + 1 + (overrides[-1][0] if overrides else 0)
        return Launch([*words[:at], "-c", f"{key}={url}", *words[at:]])

    moved_to = option_values(own_words, "--cd", "-C")
    return Route(
        launch=launch,
        upstream=lambda headers: upstream or default_upstream(headers),
        notice=f"folding requests to {host_of(upstream) if upstream else 'OpenAI'}",
        thread_headers=THREAD_HEADERS,
        # Without it, Codex counts the reasoning that a fold has dropped, and compacts early.
        folded_answer_headers={"x-reasoning-included": "true"},
        address_is_public=True,
        ca_file=environment.get("CODEX_CA_CERTIFICATE"),
        folder=str(command.folder / moved_to[-1][1]) if moved_to else None,
    )


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(_flattened(tomllib.loads(path.read_text(encoding="utf-8-sig"))))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise CannotWrapError(f"{path} cannot be read ({error})") from None


def _override(text: str) -> dict[str, Any]:
    """As Codex reads `-c key=value`: a value that is no TOML is a string."""
    key, _, value = (part.strip() for part in text.partition("="))
    try:
        return dict(_flattened({key: tomllib.loads(f"value = {value}")["value"]}))
    except ValueError:
        return {key: value.strip("\"'")}


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
