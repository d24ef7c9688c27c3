"""Keeps a current list of the paths in a folder that a sandbox must not see as they are."""

import os
import re
from dataclasses import dataclass, field
from enum import Enum, auto

import psutil

from ctxbox.base.errors import InvalidInputError
from ctxbox.git.files import holds_copies_of_files
from ctxbox.workspace.hidden import HiddenRules
from ctxbox.workspace.host_paths import is_within
from ctxbox.workspace.rule_files import RULE_NAMES
from ctxbox.workspace.watch import OutOfWatchesError, PollingWatcher, Watcher, best_watcher

_MAX_LINKS = 1000
_TOOLS_OWN = re.compile(r"(^|/)(\.[^/]*|node_modules|venv)/")  # these hold many links, and no data


class PathKind(Enum):
    HIDDEN = auto()  # a secret, a socket or pipe, or a folder that the server cannot look into
    PEM = auto()  # hidden, unless it holds only certificates
    HIDDEN_LINK = auto()  # a symbolic link with a secret's name: its target is the secret
    GIT_CONFIG = auto()
    GIT_COPIES = auto()  # where git keeps the plain content of files, hidden ones included
    GIT_LINK = auto()  # a `.git` file, which names a git folder elsewhere


@dataclass
class _Listing:
    subfolders: dict[str, int] = field(default_factory=dict)  # path: inode
    findings: dict[str, PathKind] = field(default_factory=dict)
    rule_names: tuple[str, ...] = ()
    links: dict[str, str] = field(default_factory=dict)


class Scan:
    """Lists everything once, then only the folders that changed. Not safe for two threads at a time."""

    def __init__(self, root: str, rules: HiddenRules, max_folders: int, watcher: Watcher | None = None) -> None:
        self._root = root
        self.rules = rules
        self._max_folders = max_folders
        filesystems = {mount.mountpoint: mount.fstype for mount in psutil.disk_partitions(all=True)}
        holder = max((point for point in filesystems if is_within(root, point)), key=len, default="")
        self._watcher = watcher or best_watcher(filesystems.get(holder, ""))
        self._mount_points = filesystems.keys() - {root}  # a sandbox does not get what is mounted inside a workspace
        self._listings: dict[str, _Listing] = {}
        self.findings: dict[str, PathKind] = {}
        self.rule_names: dict[str, tuple[str, ...]] = {}  # by each folder below the root that may have rules of its own
        self.links: dict[str, str] = {}  # the target of each symbolic link that may lead out of its own folder

    @property
    def folder_count(self) -> int:
        return len(self._listings)

    def is_current(self) -> bool:
        return bool(self._listings) and self._watcher.is_quiet()

    def refresh(self) -> None:
        try:
            self._update()
        except OutOfWatchesError:
            self.close()
            self._watcher = PollingWatcher()
            self.refresh()
        except BaseException:
            self._forget(self._root)  # half a scan must not pass for a whole one
            raise

    def close(self) -> None:
        self._watcher.close()
        self._listings.clear()
        self.findings.clear()
        self.rule_names.clear()
        self.links.clear()

    def _update(self) -> None:
        unlisted = [] if self._listings else [self._root]
        for folder in sorted(self._watcher.changed()):  # parents first: they may make a child's entry moot
            if folder in self._listings:
                unlisted += self._relist(folder)
        while unlisted:
            unlisted += self._relist(unlisted.pop())
            if len(self._listings) > self._max_folders:
                raise InvalidInputError(
                    f"the workspace has over {self._max_folders:,} folders (CTXBOX_MAX_WORKSPACE_FOLDERS); "
                    "use a project's own folder, or hide some in .ctxbox.toml"
                )

    def _relist(self, folder: str) -> list[str]:
        """Returns the subfolders that are new."""
        self._watcher.watch(folder)
        before, after = self._listings.get(folder, _Listing()), self._list(folder)
        for path, inode in before.subfolders.items():
            if after.subfolders.get(path) != inode:
                self._forget(path)
        self._drop(folder, before)
        self._listings[folder] = after
        self.findings.update(after.findings)
        if len(self.links) < _MAX_LINKS:
            self.links.update(after.links)
        if after.rule_names and folder != self._root:
            self.rule_names[folder] = after.rule_names
        return [path for path in after.subfolders if path not in self._listings]

    def _forget(self, top: str) -> None:
        folders = [top]
        while folders:
            folder = folders.pop()
            self._watcher.forget(folder)
            listing = self._listings.pop(folder, _Listing())
            folders += listing.subfolders
            self._drop(folder, listing)

    def _drop(self, folder: str, listing: _Listing) -> None:
        self.rule_names.pop(folder, None)
        for relative in listing.findings:
            self.findings.pop(relative, None)
        for relative in listing.links:
            self.links.pop(relative, None)

    def _list(self, folder: str) -> _Listing:
        listing, start = _Listing(), len(self._root) + 1
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.path in self._mount_points:
                        continue
                    if entry.name in RULE_NAMES:
                        listing.rule_names += (entry.name,)
                    if kind := self._classify(entry, entry.path[start:]):
                        listing.findings[entry.path[start:]] = kind
                    elif entry.is_dir(follow_symlinks=False):
                        listing.subfolders[entry.path] = entry.inode()
                    elif entry.is_symlink() and len(listing.links) < _MAX_LINKS:
                        listing.links |= _link_upwards(entry.path, entry.path[start:])
        except (FileNotFoundError, NotADirectoryError):
            return _Listing()
        except OSError as error:
            if folder == self._root:
                raise InvalidInputError(f"the server cannot read the workspace: {error.strerror}") from error
            return _Listing(findings={folder[start:]: PathKind.HIDDEN})
        return listing

    def _classify(self, entry: os.DirEntry[str], relative: str) -> PathKind | None:
        is_folder = entry.is_dir(follow_symlinks=False)
        if self.rules.hides(relative, is_folder=is_folder):
            if entry.is_symlink():
                return PathKind.HIDDEN_LINK
            return PathKind.PEM if entry.is_file() and self.rules.spares_if_public(relative) else PathKind.HIDDEN
        if holds_copies_of_files(entry.path):
            return PathKind.GIT_COPIES
        if is_folder or entry.is_symlink():
            return None
        if not entry.is_file():
            return PathKind.HIDDEN
        if entry.name == ".git":
            return PathKind.GIT_LINK
        if entry.name in ("config", "config.worktree") and os.path.exists(os.path.dirname(entry.path) + "/HEAD"):
            return PathKind.GIT_CONFIG
        return None


def _link_upwards(path: str, relative: str) -> dict[str, str]:
    """The link with its target, unless it cannot lead out of its folder or belongs to a tool."""
    try:
        target = "" if _TOOLS_OWN.search(relative) else os.readlink(path)
    except OSError:  # it has just been replaced
        return {}
    return {relative: target} if target.startswith("/") or ".." in target else {}
