"""The paths that Claude Code's settings deny reading: `Read(...)` rules, and its sandbox's lists of files."""

from __future__ import annotations

import os
import sys

from ctxbox.agents.deny_rules import Anchors, DenyRules, PatternList, climb, denied_path, whole_folder
from ctxbox.base.settings_files import parse_json, setting, strings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

_MANAGED_FOLDERS = {"darwin": "/Library/Application Support/ClaudeCode", "win32": "C:/Program Files/ClaudeCode"}


def _user_settings(home: str, environment: Mapping[str, str]) -> list[str]:
    folder = environment.get("CLAUDE_CONFIG_DIR") or f"{home}/.claude"
    return [f"{folder}/settings.json"]


def managed_settings() -> list[str]:
    folder = _MANAGED_FOLDERS.get(sys.platform, "/etc/claude-code")
    try:
        drop_ins = sorted(name for name in os.listdir(f"{folder}/managed-settings.d") if name.endswith(".json"))
    except OSError:
        drop_ins = []
    return [f"{folder}/managed-settings.json", *(f"{folder}/managed-settings.d/{name}" for name in drop_ins)]


def _parse(text: str, anchors: Anchors) -> Iterator[PatternList]:
    if "deny" not in text and "mask" not in text:  # a mistake in such a file exposes nothing
        return
    settings = parse_json(text)
    patterns: dict[str, list[str]] = {}
    for rule in strings(setting(settings, "permissions", "deny")):
        path = rule.removeprefix("Read(").removesuffix(")").strip()
        if rule.startswith("Read(") and path and not path.startswith("!"):
            base, pattern = _anchored(whole_folder(path), anchors)
            patterns.setdefault(base, []).append(pattern)
    for base, lines in patterns.items():
        yield base, tuple(lines)
    for path in _closed_to_sandbox(setting(settings, "sandbox")):
        yield from denied_path(path, anchors)


def _closed_to_sandbox(sandbox: object) -> list[str]:
    """Its `denyRead`, and its credential files, which it either denies or masks."""
    paths = strings(setting(sandbox, "filesystem", "denyRead"))
    files = setting(sandbox, "credentials", "files")
    for file in files if isinstance(files, list) else ():
        paths += strings(setting(file, "path"))
    return paths


def _anchored(path: str, anchors: Anchors) -> tuple[str, str]:
    """`//x` is absolute, `~/x` is under the home folder, `/x` under the settings' source, the rest in the project."""
    if path.startswith("//"):
        base, pattern = "/", path[1:]
    elif path.startswith("~/"):
        base, pattern = anchors.home, path[1:]
    elif path.startswith("/"):
        base, pattern = anchors.source, path
    else:
        base, pattern = anchors.project, path.removeprefix("./")
    base, pattern = climb(base, pattern)
    if not pattern.strip("/"):
        return base, "/*"
    return base, pattern.replace("#", "\\#", pattern.startswith("#"))


DENY_RULES = DenyRules(
    parse=_parse,
    project_files=(".claude/settings.json", ".claude/settings.local.json"),
    personal_files=_user_settings,
    machine_files=managed_settings,
)
