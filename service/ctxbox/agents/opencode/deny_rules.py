"""The paths that OpenCode's `read` permission denies. As in gitignore syntax, the last rule that matches wins."""

from __future__ import annotations

import re
import sys

from ctxbox.agents.deny_rules import Anchors, DenyRules, PatternList, program_data
from ctxbox.base.home import config_home
from ctxbox.base.path_patterns import rebased
from ctxbox.base.settings_files import parse_json, setting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

_NAMES = ("opencode.json", "opencode.jsonc")
_MOST_INNER_STARS = 4  # each doubles the patterns; in a longer wildcard, the rest match within one name


def _user_config(home: str, environment: Mapping[str, str]) -> list[str]:
    folder = config_home(environment, home)
    files = [f"{folder}/opencode/{name}" for name in ("config.json", *_NAMES)]
    if extra_folder := environment.get("OPENCODE_CONFIG_DIR"):
        files += [f"{extra_folder}/{name}" for name in _NAMES]
    if extra_file := environment.get("OPENCODE_CONFIG"):
        files.append(extra_file)
    return files


def _managed_config() -> list[str]:
    folder = {"darwin": "/Library/Application Support", "win32": program_data()}.get(sys.platform, "/etc")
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
    """Version 1 has a table for each tool and one for all, and version 2 one list of rules."""
    tables = setting(config, "permission")
    for tool, table in tables.items() if isinstance(tables, dict) else ():
        if tool in ("read", "*") and isinstance(table, dict):
            yield from table.items()
    rules = setting(config, "permissions")
    for rule in rules if isinstance(rules, list) else ():
        if setting(rule, "action") in ("read", "*"):
            yield str(rule.get("resource", "*")), rule.get("effect")


def _as_gitignore(wildcard: str, anchors: Anchors) -> list[str]:
    """OpenCode's `*` also matches a slash, and a bracket is only itself."""
    base = "/" if wildcard.startswith("/") else anchors.project
    if found := re.match(r"(~|\$HOME)/", wildcard):
        base = anchors.home
        wildcard = wildcard[found.end() :]
    pattern = "/" + wildcard.replace("\\", "/").removeprefix("./").lstrip("/").replace("[", r"\[")
    pattern = re.sub(r"/\*+(?=/)", "/**", pattern)
    pattern = re.sub(r"/\*+(?=[^/*])", "/**/*", pattern)
    first, *rest = re.split(r"(?<=[^/*])\*+(?=[^*])", pattern, maxsplit=_MOST_INNER_STARS)
    patterns = [first]
    for part in rest:
        across = "*/**" if part.startswith("/") else "*/**/*"
        patterns = [start + star + part for start in patterns for star in ("*", across)]
    return [found for each in patterns for found in rebased(each, base, anchors.project)]


DENY_RULES = DenyRules(
    parse=_parse,
    project_files=(*_NAMES, *(f".opencode/{name}" for name in _NAMES)),
    personal_files=_user_config,
    machine_files=_managed_config,
)
