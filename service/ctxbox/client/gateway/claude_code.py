"""Where Claude Code would send its requests, and whether they may pass through us."""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ctxbox.client.gateway.routes import (
    CannotFoldError,
    Direct,
    Launch,
    ThroughGateway,
    check_proxy,
    checked_address,
    host_of,
    option_values,
)
from ctxbox.client.init.files import read_config
from ctxbox.git.project import checkout_root

DEFAULT_UPSTREAM = "https://api.anthropic.com"
SUBSCRIPTION_TOKEN_START = "sk-ant-oat"

_ADDRESS = "ANTHROPIC_BASE_URL"
_EXTRA_BODY = "CLAUDE_CODE_EXTRA_BODY"
_OTHER_TRANSPORTS = (
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD",
    "CLAUDE_CODE_CLIENT_CERT",
)
_MANAGED_FOLDERS = {"darwin": "/Library/Application Support/ClaudeCode", "win32": "C:/Program Files/ClaudeCode"}
_MANAGED_FOLDER = Path(_MANAGED_FOLDERS.get(sys.platform, "/etc/claude-code"))
# It replaces the client's own `clear_thinking` entry in every request. That one cannot be sent along, since the API
# refuses it wherever thinking is off, as in a web search. Current models keep their thinking without it.
_CLEAR_RESULTS = {
    "type": "clear_tool_uses_20250919",
    "trigger": {"type": "input_tokens", "value": 120_000},
    "keep": {"type": "tool_uses", "value": 40},
    "clear_at_least": {"type": "input_tokens", "value": 30_000},
    "clear_tool_inputs": True,
    "exclude_tools": ["AskUserQuestion", "ExitPlanMode", "Skill", "TaskCreate", "TodoWrite", "ToolSearch"],
}


def route(
    words: Sequence[str], program: int | None, environment: Mapping[str, str], folder: Path
) -> Direct | ThroughGateway:
    """`program` is the position of `claude` among the words. Without one, only the environment can be changed."""
    own_folder = environment.get("CLAUDE_CONFIG_DIR")
    home = Path.home()
    user = _variables(_read(Path(own_folder or home / ".claude", "settings.json")))
    others = _other_variables(words[program:] if program is not None else (), folder)
    variables = {**environment, **user, **others}
    for name in _OTHER_TRANSPORTS:
        if variables.get(name, "").lower() not in ("", "0", "false"):
            raise CannotFoldError(f"{name} is set, and the gateway cannot stand in for that connection")

    if not _has_key(variables, _read(Path(own_folder or home, ".claude.json"))):
        if _EXTRA_BODY in user | others:
            raise CannotFoldError(f"there is no API key in the environment, and a settings file sets {_EXTRA_BODY}")
        return _clearing(words, variables)

    # A project's settings count only once the user trusts them, and managed ones outrank ours.
    if _ADDRESS in others:
        raise CannotFoldError(f"{_ADDRESS} is set by the project's settings, managed settings or --settings")
    for name, value in (user | others).items():
        if name.upper().endswith("_PROXY") and environment.get(name) != value:
            raise CannotFoldError(f"{name} is set in a settings file; set it in the environment instead")
    upstream = checked_address(variables.get(_ADDRESS) or DEFAULT_UPSTREAM, _ADDRESS)
    check_proxy(upstream, environment, fallback="HTTP_PROXY")
    # The client turns tool search off for any address but its own.
    added = {"ENABLE_TOOL_SEARCH": variables.get("ENABLE_TOOL_SEARCH", "true")} if upstream == DEFAULT_UPSTREAM else {}
    needs_flag = _ADDRESS in user  # settings outrank the environment
    if needs_flag and (program is None or option_values(words, "--settings", "--setting-sources")):
        raise CannotFoldError(f"{_ADDRESS} is set in your settings.json; set it in the environment instead")

    def launch(url: str) -> Launch:
        flag = ["--settings", json.dumps({"env": {_ADDRESS: url}})] if needs_flag else []
        after = (program or 0) + 1
        return Launch([*words[:after], *flag, *words[after:]], {_ADDRESS: url, **added})

    return ThroughGateway(
        launch=launch,
        upstream=lambda headers: upstream,
        notice=f"folding requests to {host_of(upstream)}",
        address_is_public=needs_flag,
        ca_file=(dict(environment) | user).get("NODE_EXTRA_CA_CERTS"),
    )


def _has_key(variables: Mapping[str, str], state: Mapping[str, Any]) -> bool:
    """A key that the user has told Claude Code not to use leaves it on the subscription."""
    key = variables.get("ANTHROPIC_API_KEY", "")
    if key[-20:] in state.get("customApiKeyResponses", {}).get("rejected", ()):
        key = ""
    credential = variables.get("ANTHROPIC_AUTH_TOKEN") or key
    return bool(credential) and not credential.startswith(SUBSCRIPTION_TOKEN_START)


def _clearing(words: Sequence[str], variables: Mapping[str, str]) -> Direct:
    extra = _parse(variables.get(_EXTRA_BODY, ""), _EXTRA_BODY)
    if "context_management" in extra or variables.get("CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS"):
        raise CannotFoldError("there is no API key in the environment, and your settings rule out Anthropic's clearing")
    return Direct(
        Launch(words, {_EXTRA_BODY: json.dumps(extra | {"context_management": {"edits": [_CLEAR_RESULTS]}})}),
        "no API key or gateway token is in the environment, and a Claude subscription may not pass through a gateway. "
        "Using Anthropic's own clearing of old tool results instead of folding",
    )


def _other_variables(words: Sequence[str], folder: Path) -> dict[str, str]:
    """From the settings that outrank the user's, weakest first."""
    folders = dict.fromkeys([Path(checkout_root(str(folder))), folder])
    names = ("settings.json", "settings.local.json")
    layers = [_read(each / ".claude" / name) for each in folders if each != Path.home() for name in names]
    for _, value in option_values(words, "--settings"):
        layers.append(_parse(value, "--settings") if value.lstrip().startswith("{") else _read(folder / value))
    layers.append(_read(_MANAGED_FOLDER / "managed-settings.json"))
    layers += map(_read, sorted(_MANAGED_FOLDER.glob("managed-settings.d/*.json")))
    return {name: value for layer in layers for name, value in _variables(layer).items()}


def _variables(settings: Mapping[str, Any]) -> dict[str, str]:
    variables = settings.get("env")
    return {name: str(value) for name, value in variables.items()} if isinstance(variables, dict) else {}


def _read(path: Path) -> dict[str, Any]:
    try:
        return _parse(read_config(path), str(path))
    except (OSError, UnicodeError) as error:
        raise CannotFoldError(f"{path} cannot be read ({error})") from None


def _parse(text: str, origin: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text.strip() or "{}"))
    except (ValueError, TypeError):
        raise CannotFoldError(f"{origin} is not a JSON object") from None
