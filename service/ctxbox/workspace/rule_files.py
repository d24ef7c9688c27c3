"""Reads every file that can hide a path: `.ctxbox.toml`, the agents' deny rules, and git's encryption filters.

Mounts, mirrors, git's history, the hook and folds all take their patterns from here, and match them with `hidden.py`.
A folder has two names below, since a server in a container finds it at `local`, while its rules know it as `name`.
"""

from __future__ import annotations

import functools
import os

from ctxbox.agents.deny_rules import Anchors, DenyRules, PatternList
from ctxbox.agents.table import load_deny_rules
from ctxbox.base.errors import InvalidInputError
from ctxbox.base.path_patterns import rebased_lines
from ctxbox.base.settings_files import read_settings
from ctxbox.base.text import clean, shorten
from ctxbox.config.hide import checked_hide, parse_table, read_config_text
from ctxbox.protocol.project_config import CONFIG_FILE
from ctxbox.workspace.encrypted import ENCRYPTED_FILES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable, Mapping, Sequence

    from ctxbox.protocol.workspace import HideLists

_FAULT_BYTES = 500
_DENY_RULES = load_deny_rules()
_PROJECT_FILES = [(path, rules) for rules in (*_DENY_RULES, ENCRYPTED_FILES) for path in rules.project_files]
# A folder has rules of its own only if it holds one of these names.
RULE_NAMES = frozenset({CONFIG_FILE, *(path.partition("/")[0] for path, _ in _PROJECT_FILES)})


class MalformedRulesError(InvalidInputError):
    """An agent's file of rules cannot be parsed. Its rules may name any path, so no call can go ahead."""


class SubfolderRules:
    """What a folder beside or below the workspace hides in itself. With a `fault`, that is all of it."""

    def __init__(self, lists: HideLists, fault: str = "") -> None:
        self.lists = lists
        self.fault = fault


def config_rules(local: str, name: str) -> list[PatternList]:
    """Reads the `hide` of the folder's `.ctxbox.toml`. A folder that has opted out is hidden whole."""
    try:
        text = read_config_text(local)
        patterns = _hide_in(text) if text else ()
    except InvalidInputError as error:
        raise InvalidInputError(f"{name}/{error}") from error
    # Gitignore syntax would take a whole path for one below the folder.
    whole_paths = tuple(pattern[len(name) :] for pattern in patterns if pattern.startswith(f"{name}/"))
    return [(name, patterns + whole_paths)]


def project_rules(
    local: str, name: str, home: str, *, present: Container[str] = RULE_NAMES, within: str = ""
) -> list[PatternList]:
    """The agents' rules and git's filters in one folder. With `within`, no link is followed out of that folder."""
    anchors = Anchors(project=name, home=home, source=name)
    found = []
    for path, rules in _PROJECT_FILES:
        if path.partition("/")[0] not in present:
            continue
        if within and _leads_out(local, path, within):
            raise InvalidInputError(
                f"{name}/{path} is behind a link that the server will not follow out of the project"
            )
        found += _parse(rules, f"{local}/{path}", f"{name}/{path}", anchors)
    return found


def personal_rules(local_home: str, home: str, project: str, environment: Mapping[str, str]) -> list[PatternList]:
    """The rules that a user has for all projects, as they apply to this one."""
    found = []
    for rules in _DENY_RULES:
        for local in rules.personal_files(local_home, environment):
            name = home + local.removeprefix(local_home) if local.startswith(f"{local_home}/") else local
            found += _parse(rules, local, name, Anchors(project=project, home=home, source=os.path.dirname(name)))
    return found


def machine_rules(home: str, project: str) -> list[PatternList]:
    """The rules that an organization has put on this machine, as they apply to this project."""
    anchors = Anchors(project=project, home=home, source=project)
    files = [(rules, path) for rules in _DENY_RULES for path in rules.machine_files()]
    return [found for rules, path in files for found in _parse(rules, path, path, anchors)]


def subfolder_rules(
    local: str, name: str, home: str, *, present: Container[str] = RULE_NAMES, within: str = ""
) -> SubfolderRules:
    """All the rules of a folder that does not hold the workspace. They reach nothing outside it."""
    try:
        lists = config_rules(local, name) if CONFIG_FILE in present else []
        lists += project_rules(local, name, home, present=present, within=within)
    except MalformedRulesError:
        raise
    except InvalidInputError as error:
        return SubfolderRules((("*",),), str(error))
    return SubfolderRules(restated(lists, name))


def fault_note(faults: Sequence[str]) -> str:
    """Tells an agent of the subfolders that are hidden whole."""
    more = f" The same goes for {len(faults) - 1} more." if len(faults) > 1 else ""
    return f"A whole folder is hidden until its rules are fixed: {shorten(clean(faults[0]), _FAULT_BYTES)}.{more}"


def restated(lists: Iterable[PatternList], root: str) -> HideLists:
    """What the lists mean inside `root`."""
    inside = (rebased_lines(lines, base, root) for base, lines in lists if lines)
    return tuple(dict.fromkeys(filter(None, inside)))


@functools.lru_cache(maxsize=256)  # it is asked before every call
def _hide_in(text: str) -> tuple[str, ...]:
    table = parse_table(text)
    patterns = checked_hide(table.get("hide", []))
    return patterns if table.get("enabled", True) is True else ("*",)


def _parse(rules: DenyRules, local: str, name: str, anchors: Anchors) -> list[PatternList]:
    try:
        text = read_settings(local)
    except ValueError as error:
        raise InvalidInputError(f"{name} {error}") from error
    if not text:
        return []
    try:
        # A name that was saved in another encoding must still match.
        return list(rules.parse(text.replace("\ufffd", "*"), anchors))
    except (ValueError, RecursionError) as error:
        raise MalformedRulesError(
            f"{name} has deny rules that cannot be parsed ({error}); fix it, or hide its folder in {CONFIG_FILE}"
        ) from error


def _leads_out(folder: str, path: str, within: str) -> bool:
    steps = {path, path.partition("/")[0]}
    if not any(os.path.islink(f"{folder}/{step}") for step in steps):  # much quicker than resolving it
        return False
    return not os.path.realpath(f"{folder}/{path}").startswith(os.path.join(os.path.realpath(within), ""))
