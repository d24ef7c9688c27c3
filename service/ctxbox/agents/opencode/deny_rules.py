"""The paths that OpenCode's `read` permission denies. As in gitignore syntax, the last rule that matches wins."""

from __future__ import annotations

import re

from ctxbox.agents.deny_rules import Anchors, DenyRules, PatternList
from ctxbox.base.path_patterns import rebased
from ctxbox.base.settings_files import parse_json, setting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

_NAMES = ("opencode.json", "opencode.jsonc")


def _user_config(home: str, environment: Mapping[str, str]) -> list[str]:
    folder = environment.get("XDG_CONFIG_HOME") or f"{home}/.config"
    return [f"{folder}/opencode/{name}" for name in _NAMES]


def _parse(text: str, anchors: Anchors) -> Iterator[PatternList]:
    if "deny" not in text:
        return
    lines: list[str] = []
    for wildcard, effect in _read_rules(parse_json(text)):
        if not wildcard.strip("*"):  # the tool's default, which overrides the rules before it and names no path
            continue
        sign = "" if effect == "deny" else "!"
        lines += (sign + pattern for pattern in _as_gitignore(wildcard, anchors))
    yield anchors.project, tuple(lines)


def _read_rules(config: object) -> Iterator[tuple[str, object]]:
    """Version 1 has a table for each tool, and version 2 one list of rules."""
    table = setting(config, "permission", "read")
    if isinstance(table, dict):
        yield from table.items()
    rules = setting(config, "permissions")
    for rule in rules if isinstance(rules, list) else ():
        if setting(rule, "action") in ("read", "*"):
            yield str(rule.get("resource", "*")), rule.get("effect")


def _as_gitignore(wildcard: str, anchors: Anchors) -> list[str]:
    """OpenCode's `*` also matches a slash."""
    base = "/" if wildcard.startswith("/") else anchors.project
    if found := re.match(r"(~|\$HOME)/", wildcard):
        base = anchors.home
        wildcard = wildcard[found.end() :]
    pattern = "/" + wildcard.removeprefix("./").lstrip("/")
    pattern = re.sub(r"/\*+(?=/)", "/**", pattern)
    pattern = re.sub(r"/\*+(?=[^/*])", "/**/*", pattern)
    return rebased(pattern, base, anchors.project)


DENY_RULES = DenyRules(
    parse=_parse,
    project_files=(*_NAMES, *(f".opencode/{name}" for name in _NAMES)),
    personal_files=_user_config,
)
