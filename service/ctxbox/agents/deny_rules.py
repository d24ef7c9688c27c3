"""How an agent's folder describes the files in which users forbid that agent to read a path.

The classes are plain ones, since importing `dataclasses` would slow every hook.
"""

from __future__ import annotations

import os

from ctxbox.base.path_patterns import hide_patterns, rebased

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping

# Gitignore patterns, and the folder that they are relative to. A `!` undoes only lines of its own list.
PatternList = tuple[str, tuple[str, ...]]


class Anchors:
    """The folders that the paths in one file of rules may be relative to."""

    def __init__(self, *, project: str, home: str, source: str) -> None:
        self.project = project
        self.home = home
        self.source = source  # the project for its own file, and the file's folder for a personal one


class DenyRules:
    """Where one agent keeps its rules, and how to read them."""

    def __init__(
        self,
        *,
        parse: Callable[[str, Anchors], Iterable[PatternList]],
        project_files: tuple[str, ...],
        personal_files: Callable[[str, Mapping[str, str]], list[str]] = lambda home, environment: [],
        machine_files: Callable[[], list[str]] = list,
    ) -> None:
        self.parse = parse  # takes a file's text, and raises ValueError if it is malformed
        self.project_files = project_files  # relative to any folder that the agent may be started in
        self.personal_files = personal_files  # for all of a user's projects
        self.machine_files = machine_files  # an organization's, for all users


def program_data() -> str:
    """Where Windows keeps settings for all users."""
    return os.environ.get("PROGRAMDATA", "C:/ProgramData").replace("\\", "/")


def parse_ignore_file(text: str, anchors: Anchors) -> list[PatternList]:
    """Reads a file in gitignore syntax."""
    lines = (line.rstrip() for line in text.splitlines() if not line.startswith("#"))
    return [(anchors.project, hide_patterns(line for line in lines if line.strip("!/")))]


def denied_path(path: str, anchors: Anchors) -> list[PatternList]:
    """Reads one path or glob of an agent's own sandbox: absolute, under `~/`, or relative to the project.

    Such a sandbox often closes the whole home folder and opens the project again, so a rule for a folder that holds
    the project is passed over.
    """
    base = anchors.project
    if path == "~" or path.startswith("~/"):
        base = anchors.home
        path = path[1:]
    elif path.startswith("/") or os.path.isabs(path):
        base = "/"
    base, pattern = climb(base, path.replace("\\", "/").replace(":/", "/", 1).removeprefix("./"))
    pattern = "/" + whole_folder(pattern).lstrip("/")
    if pattern in ("/", "/.") or "/*" in rebased(pattern, base, anchors.project):
        return []
    return [(base, (pattern,))]


def climb(base: str, pattern: str) -> tuple[str, str]:
    """Moves each leading `../` of a pattern into its folder, since gitignore syntax has none."""
    while pattern.lstrip("/").startswith("../"):
        base = os.path.dirname(base)
        pattern = pattern.lstrip("/")[2:]
    return base, pattern


def whole_folder(pattern: str) -> str:
    """Turns `x/**` into `x/`, so that a mount covers the folder once, however many files it has."""
    if pattern.endswith("/**") and not pattern.endswith("*/**"):
        return pattern[:-2]
    return pattern
