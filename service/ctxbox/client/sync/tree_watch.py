"""Tells a walk which folders it may pass over, because the kernel vouches that nothing in them has changed.

Inotify queues a change's event before the change's system call returns, and `begin` reads the queue to its end. So no
edit made before a call can be missed by arriving late. Wherever that promise does not hold, every walk is whole.
"""

import contextlib
import math
import os
import posixpath
import sys
import time
import weakref
from collections.abc import Container, Iterable
from pathlib import Path
from typing import NamedTuple

import psutil

from ctxbox.workspace.watch import LOCAL_FILESYSTEMS, KernelWatcher, OutOfWatchesError

# Inotify tells nothing of a write through a memory map, or through a hard link that was made after the last look.
_TRUSTED_SECONDS = 300
_SHARE_OF_WATCHES = 4  # the user's editor and other agents need some too
_abandoned: list[KernelWatcher] = []  # the garbage collector must not take their lock, so a later sync closes them


class _Ground(NamedTuple):
    """Where a tree lies. If any of this changes, the watches may be on other folders than the walk's."""

    top: str  # its real path
    identity: tuple[int, ...] | None
    filesystem: str
    inner_mounts: frozenset[str]


class TreeWatch:
    """For one thread at a time. Folders are named by their places, as in a walk."""

    def __init__(self, *, is_wanted: bool) -> None:
        self._is_possible = is_wanted and sys.platform == "linux"
        self._kernel: KernelWatcher | None = None
        self._ground = _Ground("", None, "", frozenset())
        self._max_watches = 0
        self._identities: dict[str, tuple[int, ...] | None] = {}  # of the watched folders
        self._changed: set[str] = set()  # their watches have ended, as each does with its first event
        self._restless: set[str] = set()  # their files can change without an event
        self._ruling: set[str] = set()  # every walk must read their rules
        self._due: set[str] = set()
        self._ways: set[str] = set()  # the folders that this walk must reach, and all above them
        self._revision: str | None = None  # of the listings that the watches vouch for
        self._walked_whole_at = -math.inf
        self.is_trusted = False

    def begin(self, root: str, revision: str, suspects: Iterable[str]) -> None:
        """Starts a sync from that revision of the listings. `suspects` must be looked at, changed or not."""
        while _abandoned:
            _abandoned.pop().close()
        if self._is_possible and (ground := _ground_of(root)) != self._ground:
            self._start(ground)
        is_recent = time.monotonic() - self._walked_whole_at < _TRUSTED_SECONDS
        self.is_trusted = revision == self._revision and is_recent
        self._revision = None  # a sync that fails has used up its events
        if self._kernel is None:
            self.is_trusted = False
            return
        places = (f"{folder}/"[len(self._ground.top) + 1 :] for folder in self._kernel.changed())
        self._changed.update(place for place in places if place in self._identities)
        self._due = {*self._changed, *self._restless, *suspects}
        self._ways = {""}
        for place in self._due | self._ruling:
            while place not in self._ways:
                self._ways.add(place)
                place = place[: place.rfind("/", 0, -1) + 1]

    def finish(self, revision: str, places: Container[str], gone: Iterable[str]) -> None:
        """The sync has saved that revision. It has listings of `places`, and no longer of those that are `gone`."""
        if not self.is_trusted:
            self._walked_whole_at = time.monotonic()
            gone = [place for place in {*self._identities, *self._restless, *self._ruling} if place not in places]
        for place in gone:
            self._forget(place)
        self._revision = revision

    def is_quiet(self, place: str) -> bool:
        """Whether the folder's names and files are as they were. That says nothing of the folders in it."""
        return place in self._identities and place not in self._due

    def may_skip(self, place: str) -> bool:
        """Whether the same holds for all below it too."""
        return place in self._identities and place not in self._ways

    def is_same(self, place: str) -> bool:
        """Whether the folder is the one that is watched, and not another that has taken its name."""
        return place in self._identities and self._identities[place] == _identity(self._folder(place))

    def watch(self, place: str) -> bool:
        """Call just before listing a folder. Returns what `is_same` would have."""
        if self._kernel is None:
            return False
        folder = self._folder(place)
        mounts = self._ground.inner_mounts
        if any(f"{folder}/".startswith(f"{mount}/") for mount in mounts):
            self.leave_unwatched(place)
            return False
        self._restless.discard(place)
        if any(posixpath.dirname(mount) == folder for mount in mounts):  # it may be a file that is mounted
            self._restless.add(place)
        identity = _identity(folder)  # first, so that a folder which is replaced meanwhile does not pass for watched
        is_same = identity is not None and identity == self._identities.get(place)
        if is_same and place not in self._changed:
            return True
        self._identities[place] = identity
        self._changed.discard(place)
        try:
            if len(self._identities) > self._max_watches:
                raise OutOfWatchesError
            self._kernel.watch(folder)
        except OutOfWatchesError:
            self._stop()
            return False
        return is_same

    def leave_unwatched(self, place: str) -> None:
        """Every walk will look at this folder."""
        self._forget(place)
        self.note_restless(place)

    def note_restless(self, place: str) -> None:
        """A file in this folder can change without an event, so every walk will look at it."""
        if self._kernel:
            self._restless.add(place)

    def note_rules(self, place: str, *, must_be_read: bool) -> None:
        if must_be_read and self._kernel:
            self._ruling.add(place)
        else:
            self._ruling.discard(place)

    def _folder(self, place: str) -> str:
        return f"{self._ground.top}/{place}"[:-1]

    def _forget(self, place: str) -> None:
        for places in (self._changed, self._restless, self._ruling):
            places.discard(place)
        if self._kernel and place in self._identities:
            del self._identities[place]
            self._kernel.forget(self._folder(place))

    def _start(self, ground: _Ground) -> None:
        self._stop()
        self._ground = ground
        if ground.filesystem in LOCAL_FILESYSTEMS:
            with contextlib.suppress(OSError):  # the user has no inotify instance left
                self._max_watches = _watches_per_user() // _SHARE_OF_WATCHES
                self._kernel = KernelWatcher(sees_edits=True)
                weakref.finalize(self, _abandoned.append, self._kernel)

    def _stop(self) -> None:
        """Gives back all the watches. A walk that is under way looks at every folder that it has yet to reach."""
        if self._kernel:
            self._kernel.close()
        self._kernel = None
        self._revision = None
        self._identities.clear()
        for places in (self._changed, self._restless, self._ruling):
            places.clear()


def _ground_of(root: str) -> _Ground:
    top = os.path.realpath(root)
    filesystems = {mount.mountpoint: mount.fstype for mount in psutil.disk_partitions(all=True)}
    holders = (point for point in filesystems if f"{top}/".startswith(posixpath.join(point, "")))
    inner_mounts = frozenset(point for point in filesystems if point.startswith(f"{top}/"))
    return _Ground(top, _identity(top), filesystems.get(max(holders, key=len, default=""), ""), inner_mounts)


def _identity(folder: str) -> tuple[int, ...] | None:
    """Owner and mode count, since they decide whether all that lies below can be read."""
    try:
        status = os.lstat(folder)
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_mode, status.st_uid, status.st_gid


def _watches_per_user() -> int:
    return int(Path("/proc/sys/fs/inotify/max_user_watches").read_text())
