"""What a mirror holds in place of the files that git ignores, so that a script's reach for one can be noticed.

A *blank* is an ignored file in a folder that is mirrored: it has the true size and time, but a notice for content.
A *trap* is a name in an ignored folder: a link that leads nowhere, by way of a link that the sandbox makes for itself.
The sandbox reports opening a blank, listing a folder that has traps, and following a trap (images/supervisor/watch.h).
"""

import functools
import hashlib
import itertools
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from ctxbox.workspace.mirror.manifest import Manifest
from ctxbox.workspace.mirror.wire import RecordKind

BLANK_NOTICE = b"# Not mirrored: git ignores this file. Name it in ctxbox's `include`.\n"
_TRAPS = b"/tmp/.ctxbox/not-mirrored/"
_MAX_WATCHED = 10_000


class Act(Enum):
    OPENED = auto()  # a blank
    LISTED = auto()  # a folder of traps
    FOLLOWED = auto()  # one of a folder's traps
    UNSEEN = auto()  # not all could be watched


class PlaceholderAccess(NamedTuple):
    act: Act
    path: str


@dataclass(frozen=True, eq=False)
class Placeholders:
    """Paths are relative to the top of the mirror."""

    blanks: Sequence[str] = ()
    traps: Mapping[str, Sequence[str]] = field(default_factory=dict)  # folder: the names in it


NO_PLACEHOLDERS = Placeholders()


@functools.lru_cache(maxsize=128)
def watch_list(placeholders: Placeholders, top: str) -> Mapping[bytes, PlaceholderAccess]:
    """The supervisor's entries for a mirror that is mounted at `top`, each with what its report would mean."""
    entries = {}
    for folder in placeholders.traps:
        entries[b"l" + _trap_name(os.fsencode(folder)).encode()] = PlaceholderAccess(Act.FOLLOWED, folder)
        entries[os.fsencode(f"o{top}/{folder}")] = PlaceholderAccess(Act.LISTED, folder)
    for blank in placeholders.blanks:
        entries[os.fsencode(f"o{top}/{blank}")] = PlaceholderAccess(Act.OPENED, blank)
    return dict(itertools.islice(entries.items(), _MAX_WATCHED))


def accesses_in(report: bytes, watched: Mapping[bytes, PlaceholderAccess]) -> tuple[PlaceholderAccess, ...]:
    entries = report.split(b"\0")[:-1]
    if len(watched) == _MAX_WATCHED:
        entries.append(b"?")
    return tuple(watched.get(entry, PlaceholderAccess(Act.UNSEEN, "")) for entry in dict.fromkeys(entries))


def _trap_name(folder: bytes) -> str:
    """A folder's traps share one link in the sandbox, which has to make each anew for every run."""
    return hashlib.sha256(folder).hexdigest()[:12]


def is_trap(target: str) -> bool:
    """Whether a link with this target is one of ours."""
    return os.fsencode(target).startswith(_TRAPS)


def trap_target(path: bytes) -> bytes:
    return _TRAPS + _trap_name(os.path.dirname(path)).encode()


def save_placeholders(manifest: Manifest, path: str) -> None:
    traps: dict[str, list[str]] = {}
    for trap in manifest.paths_of(RecordKind.TRAP):
        folder, name = os.path.split(os.fsdecode(trap))
        traps.setdefault(folder, []).append(name)
    blanks = list(map(os.fsdecode, manifest.paths_of(RecordKind.BLANK)))
    with open(f"{path}.new", "w") as file:
        file.write(json.dumps({"blanks": blanks, "traps": traps}))
    os.replace(file.name, path)


def load_placeholders(path: str) -> Placeholders:
    """The same object for as long as the file stays the same."""
    try:
        status = os.stat(path)
        return _load(path, status.st_ino, status.st_mtime_ns, status.st_size)
    except FileNotFoundError:
        return NO_PLACEHOLDERS


@functools.lru_cache(maxsize=128)
def _load(path: str, *_version: int) -> Placeholders:
    with open(path, "rb") as file:
        return Placeholders(**json.load(file))
