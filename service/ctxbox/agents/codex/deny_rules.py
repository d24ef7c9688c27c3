"""The paths that Codex's permission profiles deny reading. A flag can choose any profile, so all of them count."""

from __future__ import annotations

import os
import sys

from ctxbox.agents.codex.home import codex_home
from ctxbox.agents.deny_rules import Anchors, DenyRules, PatternList, denied_path, program_data
from ctxbox.base.settings_files import parse_toml, setting, strings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

_DENIALS = ("deny", "none")
_PROJECT_KEYS = (":workspace_roots", ":project_roots")


def _user_config(home: str, environment: Mapping[str, str]) -> list[str]:
    folder = codex_home(environment, home)
    try:
        profiles = sorted(name for name in os.listdir(folder) if name.endswith(".config.toml"))
    except OSError:
        profiles = []
    return [f"{folder}/{name}" for name in ("config.toml", "managed_config.toml", *profiles)]


def _machine_config() -> list[str]:
    folder = f"{program_data()}/OpenAI/Codex" if sys.platform == "win32" else "/etc/codex"
    return [f"{folder}/{name}.toml" for name in ("config", "managed_config", "requirements")]


def _parse(text: str, anchors: Anchors) -> Iterator[PatternList]:
    if "filesystem" not in text or not any(word in text for word in _DENIALS):
        return
    permissions = parse_toml(text).get("permissions")
    paths = strings(setting(permissions, "filesystem", "deny_read"))
    for profile in _table(permissions).values():
        paths += _denied_in(setting(profile, "filesystem"))
    for path in paths:
        yield from denied_path(path, anchors)


def _denied_in(filesystem: object) -> Iterator[str]:
    """An entry gives a path its access, or has a table of paths below it. Keys with a colon name special places."""
    for key, access in _table(filesystem).items():
        folder = "." if key in _PROJECT_KEYS else key
        if folder.startswith(":"):
            continue
        if access in _DENIALS:
            yield folder
        yield from (f"{folder}/{path}" for path, inner in _table(access).items() if inner in _DENIALS)


def _table(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}


DENY_RULES = DenyRules(
    parse=_parse,
    project_files=(".codex/config.toml",),
    personal_files=_user_config,
    machine_files=_machine_config,
)
