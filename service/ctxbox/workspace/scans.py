"""The scans of all workspaces in use, kept so that a folder which has not changed is not read again."""

import asyncio
import posixpath
import time
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field

from ctxbox.base.errors import InvalidInputError
from ctxbox.base.path_patterns import rebased_lines
from ctxbox.base.small_files import read_bytes
from ctxbox.protocol.project_config import CONFIG_FILE, MAX_CONFIG_BYTES
from ctxbox.workspace.hidden import HiddenRules, hide_in_config
from ctxbox.workspace.host_paths import CheckedFolder
from ctxbox.workspace.scan import PathKind, Scan

_MAX_SCANS = 2048
_MAX_FOLDERS = 250_000  # of all idle scans together; each takes about 1 KB
_IDLE_SECONDS = 3600
_MAX_CONFIGS = 100

HideLists = tuple[tuple[str, ...], ...]


@dataclass
class _Kept:
    scan: Scan
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    users: int = 0
    last_used: float = 0


class Scans:
    def __init__(self, secret_patterns: tuple[str, ...], *, max_folders: int, max_hidden_paths: int) -> None:
        self._secret_patterns = secret_patterns
        self._max_folders = max_folders
        self._max_hidden_paths = max_hidden_paths
        self._kept: OrderedDict[tuple[CheckedFolder, HideLists], _Kept] = OrderedDict()  # least recently used first

    async def findings(self, folder: CheckedFolder, name: str, hide: HideLists) -> Mapping[str, PathKind]:
        """The paths that a sandbox must not see as they are, at this moment. `name` is for errors.

        The configs further down are obeyed too. They are read anew, since editing a file does not change its folder.
        """
        findings = await self._current(folder, name, hide)
        configs = sorted(path for path, kind in findings.items() if kind is PathKind.PROJECT_CONFIG)
        if len(configs) > _MAX_CONFIGS:
            raise InvalidInputError(f"{name} has over {_MAX_CONFIGS} files named {CONFIG_FILE}; hide some of them")
        nested = [lines for path in configs if (lines := _hide_of(folder, path)) and lines not in hide]
        if nested:
            findings = await self._current(folder, name, (*hide, *nested))
        return {path: kind for path, kind in findings.items() if kind is not PathKind.PROJECT_CONFIG}

    def close(self) -> None:
        for kept in self._kept.values():
            kept.scan.close()

    async def _current(self, folder: CheckedFolder, name: str, hide: HideLists) -> dict[str, PathKind]:
        key = (folder, hide)
        if key not in self._kept:
            self._evict()
            rules = HiddenRules(self._secret_patterns, *hide)
            self._kept[key] = _Kept(Scan(folder.local, rules, self._max_folders))
        self._kept.move_to_end(key)
        kept = self._kept[key]
        kept.last_used = time.monotonic()
        if kept.users or not kept.scan.is_current():
            kept.users += 1
            # A thread cannot be cancelled, so the lock is held by a task that outlives a cancelled call.
            findings = await asyncio.shield(self._refresh(kept))
        else:
            findings = dict(kept.scan.findings)
        if len(findings) > self._max_hidden_paths:
            raise InvalidInputError(
                f"{name} has {len(findings):,} paths to hide, such as {max(findings)!a}, and the limit is "
                f"{self._max_hidden_paths:,} (CTXBOX_MAX_HIDDEN_PATHS); hide their folder in .ctxbox.toml"
            )
        return findings

    async def _refresh(self, kept: _Kept) -> dict[str, PathKind]:
        try:
            async with kept.lock:
                await asyncio.to_thread(kept.scan.refresh)
                return dict(kept.scan.findings)
        finally:
            kept.users -= 1

    def _evict(self) -> None:
        idle = [(key, kept) for key, kept in self._kept.items() if not kept.users]
        folders = sum(kept.scan.folder_count for _, kept in idle)
        for key, kept in idle:
            is_stale = time.monotonic() - kept.last_used > _IDLE_SECONDS
            if not (is_stale or folders > _MAX_FOLDERS or len(self._kept) >= _MAX_SCANS):
                return
            folders -= kept.scan.folder_count
            del self._kept[key]
            asyncio.get_running_loop().run_in_executor(None, kept.scan.close)  # a system call for each folder


def _hide_of(top: CheckedFolder, config: str) -> tuple[str, ...]:
    """A config with a mistake, such as a test's fixture, stops only the calls in its own folder."""
    folder = top / posixpath.dirname(config)
    content = read_bytes((top / config).local, MAX_CONFIG_BYTES, follow=False)
    return rebased_lines(hide_in_config(content.decode("utf-8-sig", "replace")), folder.on_host, top.on_host)
