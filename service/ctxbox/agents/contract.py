"""What an agent's module provides, and the values that pass through it."""

import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ctxbox.agents.dialect import GLOBAL_FLAG
from ctxbox.agents.limits import Limit, Limits
from ctxbox.agents.wrapping import Command, Route
from ctxbox.base.text import RESULT_LIMIT_BYTES
from ctxbox.sessions.observations import Narrated, Observation, ToolFinished

Fields = Mapping[str, Any]  # a JSON object: a hook event, or a part of one

_TIGHTEST_LIMITS = Limits(Limit(RESULT_LIMIT_BYTES))  # for an agent whose own are not known


@dataclass(frozen=True)
class Checkout:
    """Where the agent works, as its own machine spells it."""

    root: str
    folder: str

    def relative(self, path: str) -> str:
        """A path from the checkout's root if it lies inside, otherwise absolute; with forward slashes."""
        on_windows = self.root[1:2] == ":" or self.root.startswith("\\\\")
        root, folder, path = (p.replace("\\", "/") if on_windows else p for p in (self.root, self.folder, path))
        if not path:
            return ""
        whole = posixpath.normpath(path if on_windows and path[1:2] == ":" else posixpath.join(folder, path))
        prefix = root.rstrip("/") + "/"
        is_inside = whole.lower().startswith(prefix.lower()) if on_windows else whole.startswith(prefix)
        return whole[len(prefix) :] if is_inside else whole


@dataclass(frozen=True)
class ParsedEvent:
    """What one event says. Without a session, it is ignored."""

    session: str
    observations: tuple[Observation, ...] = ()
    subagent: str = ""
    restricted: bool = False  # the caller may lack our MCP tools, so nothing may send it to them
    parent: str = ""  # the session that this one is a fork of, at its start
    reuses_id: bool = True  # a new start under a known id is a new conversation, not a start that came late
    narration: tuple[Narrated, ...] = ()  # said before the observations


@dataclass(frozen=True)
class Answer:
    """What the server has to say about one event. An agent's `reply` passes on the parts that it can."""

    context: str = ""  # text for the model
    restores: bool = False  # that text holds the snapshot
    denial: str = ""  # why the call must not run. No answer can allow a call, or change it
    output: str = ""  # in place of the call's result


@dataclass(frozen=True)
class CallOrigin:
    """What an MCP call's `_meta` says of where it came from."""

    call_id: str = ""
    session: str = ""


@dataclass(frozen=True)
class Programs:
    """How a config file names our two programs: bare when they are on the PATH, otherwise by absolute path."""

    ctxbox: str = "ctxbox"
    hook: str = "ctxbox-hook"
    is_global: bool = False  # the file is the user's own, and each program is told so

    @property
    def flags(self) -> list[str]:
        return [GLOBAL_FLAG] if self.is_global else []


@dataclass(frozen=True)
class Member:
    """An object under a key of ours. One that `is_ours` rejects was written by the user, and is left alone."""

    path: tuple[str, ...]
    value: Mapping[str, object]
    is_ours: Callable[[object], bool]


@dataclass(frozen=True)
class Item:
    """An element of a list that we share with others. `inner` names a list within it where users may mix entries."""

    path: tuple[str, ...]
    value: object
    is_ours: Callable[[object], bool]
    inner: str = ""
    name: str = ""  # tells it from our other elements of the same list


@dataclass(frozen=True)
class RulesFile:
    """A Markdown file that the agent reads as its rules. `ctxbox init` keeps our instructions there, between markers.

    Only for an agent that does not pass an MCP server's instructions on, or the model would be told twice. Prefer a
    file that no other agent reads.
    """

    path: str  # from the checkout's root
    preamble: str = ""  # front matter that a new file needs


@dataclass(frozen=True)
class ConfigFile:
    path: str  # from the checkout's root; the suffix gives the format
    entries: tuple[Member | Item, ...]
    trailing_commas: bool = False  # whether the agent accepts them in this JSON file
    required: Mapping[str, object] = field(default_factory=dict)  # top-level keys without which the file is refused
    other_names: tuple[str, ...] = ()  # the agent reads these too; one that exists is edited instead of adding `path`
    retired: tuple[Item, ...] = ()  # entries that an earlier `ctxbox init` wrote, and that the next one takes out
    is_rewritten: bool = False  # the running agent keeps rewriting it, under a lock


@dataclass(frozen=True)
class OwnFile:
    """A file that is ours alone. Another file of that name is never replaced."""

    path: str  # from the checkout's root
    text: str
    mark: str  # text by which every version of it is known, even after a formatter


WiredFile = ConfigFile | RulesFile | OwnFile


@dataclass(frozen=True)
class UserSettings:
    """The agent's settings for every project of one user, which `ctxbox init --global` edits."""

    folder: str  # absolute, or from `~/`
    configs: Callable[[Programs], tuple[WiredFile, ...]]  # their paths are from that folder, or absolute
    next_step: str = "restart it."


def moved(configs: tuple[WiredFile, ...], paths: Mapping[str, str]) -> tuple[WiredFile, ...]:
    """Those of a project's files that the user's folder has too, each under its path there."""
    return tuple(replace(config, path=paths[config.path]) for config in configs if config.path in paths)


@dataclass(frozen=True)
class OffSwitch:
    """A setting with which the agent ignores our entries. It is the user's to change, so we only name it."""

    files: tuple[str, ...]  # from the checkout's root or `~/`, or absolute; the first that has the key decides
    key: tuple[str, ...]
    off: object  # the value, or an element of the list, that turns us off


@dataclass(frozen=True)
class Obstacle:
    fact: str
    fix: str


@dataclass(frozen=True, kw_only=True)
class Mod:
    """A plugin of ours that folds inside the agent, which then needs no gateway."""

    name: str
    files: Callable[[Programs, str], tuple[OwnFile, ...]]  # given the folder for them
    folders_variable: str  # lists more folders from which the agent loads plugins
    folders_forbidden: OffSwitch  # a policy under which the agent refuses to start with that variable
    off_switches: tuple[OffSwitch, ...]  # besides the agent's
    obstacle: Callable[[str, Path], Obstacle | None]  # why that program of the agent's would not load it in a project


@dataclass(frozen=True)
class Abilities:
    """What an agent's hooks can do to a call. The server asks for nothing else, and counts no other saving."""

    denies: bool = False  # a call can be refused, with a reason that the model reads
    advises: bool = True  # text for the model can be added before a call
    # The bytes of this result that the model gets if we do nothing; None if the result cannot be replaced.
    replaceable_bytes: Callable[[Fields, ToolFinished], int | None] = lambda event, call: None
    # A replacement as the model gets it, with what `reply` has to add.
    as_shown: Callable[[Fields, str], str] = lambda event, output: output


@dataclass(frozen=True, kw_only=True)
class Agent:
    title: str
    read: Callable[[Fields, Checkout], ParsedEvent]
    reply: Callable[[Fields, Answer], str]
    call_origin: Callable[[Fields], CallOrigin] = lambda meta: CallOrigin()
    configs: Callable[[Programs], tuple[WiredFile, ...]]
    user: UserSettings
    off_switches: tuple[OffSwitch, ...] = ()
    awaits_trust: Callable[[Path], str] = lambda root: ""  # says so, if the user has yet to trust our hooks there
    mod: Mod | None = None
    folding_explanation: str = ""  # for `ctxbox init`: what will change by default, and what will be stored
    route: Callable[[Command], Route] | None = None  # how `ctxbox wrap` points it at the gateway
    signs: tuple[str, ...]  # files, in the project or under `~/`, that show it to be in use; they may be globs
    program: str = ""  # on the PATH, another such sign
    next_step: str  # what the user must do after `ctxbox init`
    markup: bool = True  # whether angle brackets reach the model as they are
    cuts_instructions: bool = False  # the model gets only their first line, so a hook adds the rest
    limits: Limits = _TIGHTEST_LIMITS
    abilities: Abilities = Abilities()

    @property
    def all_off_switches(self) -> tuple[OffSwitch, ...]:
        """Those of its hooks and tools, and those of its mod."""
        return self.off_switches + (self.mod.off_switches if self.mod else ())
