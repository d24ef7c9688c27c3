"""Tells which folders have had entries added, removed or renamed since they were last listed."""

import atexit
import contextlib
import errno
import functools
import os
import sys
import threading
import time
from typing import Protocol

# Here every change passes through this kernel, which queues its event before the change's system call returns.
# On network and shared filesystems it does not.
LOCAL_FILESYSTEMS = frozenset({"btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"})
_COARSEST_CLOCK_NS = 2 * 10**9


class OutOfWatchesError(Exception):
    """The kernel's limit on watches was reached."""


class Watcher(Protocol):
    def watch(self, folder: str) -> None:
        """Call just before listing the folder."""

    def forget(self, folder: str) -> None: ...

    def changed(self) -> set[str]: ...

    def is_quiet(self) -> bool:
        """True only if nothing changed, and that is known without any waiting."""

    def close(self) -> None: ...


def best_watcher(filesystem: str) -> Watcher:
    if sys.platform == "linux" and filesystem in LOCAL_FILESYSTEMS:
        with contextlib.suppress(OSError):
            return KernelWatcher()
    return PollingWatcher()


class PollingWatcher:
    """One `stat` per folder. A folder changed within the clock's last tick could change again unseen, so it counts."""

    def __init__(self) -> None:
        self._stamps: dict[str, tuple[int, int] | None] = {}

    def watch(self, folder: str) -> None:
        stamp = _stamp(folder)
        self._stamps[folder] = stamp if stamp and time.time_ns() - stamp[1] > _COARSEST_CLOCK_NS else None

    def forget(self, folder: str) -> None:
        self._stamps.pop(folder, None)

    def changed(self) -> set[str]:
        return {folder for folder, stamp in self._stamps.items() if stamp is None or stamp != _stamp(folder)}

    def is_quiet(self) -> bool:
        return False

    def close(self) -> None:
        self._stamps.clear()


def _stamp(folder: str) -> tuple[int, int] | None:
    try:
        status = os.lstat(folder)
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns


class KernelWatcher:
    """Inotify: the cost of a check does not grow with the workspace."""

    def __init__(self, *, sees_edits: bool = False) -> None:
        """With `sees_edits`, a write to a file changes its folder too."""
        self.sees_edits = sees_edits
        self._events = _shared_events()
        self._watches: dict[str, int] = {}
        self.pending: set[str] = set()  # folders that have changed; guarded by the events' lock

    def watch(self, folder: str) -> None:
        with self._events.lock:
            former = self._watches.pop(folder, None)
            try:
                self._watches[folder] = self._events.subscribe(self, folder)
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.ENOMEM):
                    raise OutOfWatchesError from error
                self.pending.add(folder)  # gone or closed to us: look again next time
            finally:
                if former is not None and former != self._watches.get(folder):
                    self._events.unsubscribe(former, self, folder)

    def forget(self, folder: str) -> None:
        with self._events.lock:
            if folder in self._watches:
                self._events.unsubscribe(self._watches.pop(folder), self, folder)

    def changed(self) -> set[str]:
        with self._events.lock:
            self._events.deliver()
            changed = self.pending
            self.pending = set()
        return changed

    def is_quiet(self) -> bool:
        with self._events.lock:
            self._events.deliver()
            return not self.pending

    def close(self) -> None:
        for folder in list(self._watches):
            self.forget(folder)


class _Events:
    """One inotify instance for all watchers, since a user has only 128. Whoever calls it holds `lock`.

    A watch ends with its first event, so that one busy workspace cannot overflow the queue of all.
    """

    def __init__(self) -> None:
        from inotify_simple import INotify, flags  # installed on Linux only

        self.lock = threading.Lock()
        self._flags = flags
        self._inotify = INotify()
        atexit.register(self._inotify.close)
        self._subscribers: dict[int, set[tuple[KernelWatcher, str]]] = {}

    def subscribe(self, watcher: KernelWatcher, folder: str) -> int:
        flags = self._flags
        entries = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
        if watcher.sees_edits:
            entries |= flags.MODIFY | flags.CLOSE_WRITE  # closing is the only sign of a write through a memory map
        itself = flags.ATTRIB | flags.DELETE_SELF | flags.MOVE_SELF | flags.ONLYDIR | flags.DONT_FOLLOW
        watch: int = self._inotify.add_watch(folder, entries | itself | flags.ONESHOT | flags.MASK_ADD)
        self._subscribers.setdefault(watch, set()).add((watcher, folder))
        return watch

    def unsubscribe(self, watch: int, watcher: KernelWatcher, folder: str) -> None:
        subscribers = self._subscribers.get(watch, set())
        subscribers.discard((watcher, folder))
        if not subscribers and self._subscribers.pop(watch, None) is not None:
            with contextlib.suppress(OSError):  # it may have just ended
                self._inotify.rm_watch(watch)

    def deliver(self) -> None:
        for event in self._inotify.read(timeout=0):
            overflowed = event.mask & self._flags.Q_OVERFLOW
            for watch in list(self._subscribers) if overflowed else [event.wd]:
                for watcher, folder in self._subscribers.pop(watch, ()):
                    watcher.pending.add(folder)


@functools.cache
def _shared_events() -> _Events:
    return _Events()
