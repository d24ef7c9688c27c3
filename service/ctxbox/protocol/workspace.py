"""How a client and the server agree on the folder that a call sees.

The client sends a `Claim` with each call. If the server can neither mount that folder nor find its mirror, it runs
nothing and answers with a `Demand`. The client then syncs the mirror, and sends the call again.

Both travel as JSON objects with the fields below. The server checks a claim's types against these annotations.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from ctxbox.base.errors import InvalidInputError
from ctxbox.protocol.git_settings import SHARED_SETTINGS

CLAIM_KEY = "ctxbox/claim"  # in an MCP call's `_meta`
DEMAND_KEY = "ctxbox/demand"  # in its result's `_meta`

MAX_INCLUDE_PATTERNS = 200
MAX_NAMED_PATHS = 50  # paths that the script names and will not see
MAX_EXCLUDES_CHARS = 2**17
TIME_ZONE = r"[A-Za-z0-9_+,./:<>-]{0,100}"  # a name such as America/Los_Angeles, or a POSIX rule
_MAX_PATH_CHARS = 4096
_MAX_PATTERNS = 5000
_MAX_PATTERN_CHARS = 1024

HideLists = tuple[tuple[str, ...], ...]  # of gitignore patterns; a `!` undoes only lines of its own list


@dataclass(frozen=True, kw_only=True)
class MirrorClaim:
    """The version of its mirror that the client has just synced."""

    id: str
    version: str
    secrets: tuple[str, ...]  # the patterns that the client has kept back
    subfolder: str  # where the workspace lies in the mirror; empty if at its top
    hidden: tuple[str, ...] = ()  # hidden paths that the script names, or may come to in a walk
    faults: tuple[str, ...] = ()  # of files of rules, whose folders are hidden whole
    git_gaps: tuple[str, ...] = ()  # values of `GitGap`

    def __post_init__(self) -> None:
        _check_paths("subfolder", [self.subfolder])
        _check_paths("hidden paths", self.hidden)
        _check_paths("faults", self.faults)


@dataclass(frozen=True, kw_only=True)
class GitSettings:
    """The user's own, for git in a host folder. A mirror has them in its `.git`."""

    values: dict[str, str] = field(default_factory=dict, hash=False)
    excludes: str = ""  # the ignore rules that hold for all of the user's repositories

    def __post_init__(self) -> None:
        if not set(self.values) <= set(SHARED_SETTINGS):
            raise InvalidInputError(f"a call may bring only these settings of git: {', '.join(SHARED_SETTINGS)}")
        texts = [*self.values.values(), self.excludes]
        _check_sizes("git's settings", texts, len(SHARED_SETTINGS) + 1, MAX_EXCLUDES_CHARS)


@dataclass(frozen=True, kw_only=True)
class Claim:
    """Which folder the client means, and what only the client knows about it."""

    folder: str
    fingerprint: str  # tells this folder from one with the same path on another machine
    hide: HideLists = ()  # from the configs and agents' settings that govern the folder
    checkout_hide: HideLists | None = None  # the same for the checkout around it, if scripts may see one
    home: str = ""  # what `~` means in the rules that the server finds in subfolders
    elsewhere: dict[str, str] = field(default_factory=dict)  # the script's words for paths outside, and their targets
    edited_hidden: tuple[str, ...] = ()  # tracked, hidden and written since staged, if the script asks git for changes
    mirror: MirrorClaim | None = None
    git: GitSettings = field(default_factory=GitSettings)
    time_zone: str = ""  # empty for UTC

    def __post_init__(self) -> None:
        if not re.fullmatch(TIME_ZONE, self.time_zone):
            raise InvalidInputError("a time zone is a name such as America/Los_Angeles")
        _check_paths("home", [self.home])
        _check_paths("edited hidden files", self.edited_hidden)
        _check_patterns(self.hide)
        _check_patterns(self.checkout_hide or ())
        _check_paths("paths outside the workspace", self.elsewhere.keys())
        _check_paths("paths outside the workspace", self.elsewhere.values())


@dataclass(frozen=True, kw_only=True)
class Demand:
    """The folder that the client must claim or mirror before it calls again, and the terms for its mirror."""

    folder: str
    secrets: tuple[str, ...]  # patterns of the files that must not be sent
    quota_bytes: int

    @classmethod
    def from_json(cls, given: Mapping[str, Any] | None) -> "Demand | None":
        """Reads the place in an answer that holds a demand, if there is one."""
        if given is None:
            return None
        return cls(folder=given["folder"], secrets=tuple(given["secrets"]), quota_bytes=given["quota_bytes"])


def _check_paths(what: str, paths: Collection[str]) -> None:
    _check_sizes(what, paths, MAX_NAMED_PATHS, _MAX_PATH_CHARS)


def _check_patterns(lists: HideLists) -> None:
    patterns = [pattern for lines in lists for pattern in lines]
    _check_sizes("patterns to hide", patterns, _MAX_PATTERNS, _MAX_PATTERN_CHARS)


def _check_sizes(what: str, texts: Collection[str], max_count: int, max_chars: int) -> None:
    if len(texts) > max_count or max(map(len, texts), default=0) > max_chars:
        raise InvalidInputError(f"{what}: a call may have at most {max_count:,}, of {max_chars:,} characters each")
