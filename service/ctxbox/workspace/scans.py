"""The scans of all workspaces in use, kept so that a folder which has not changed is not read again."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ctxbox.base.errors import InvalidInputError
from ctxbox.base.path_patterns import literal, rebased_lines
from ctxbox.protocol.project_config import CONFIG_FILE
from ctxbox.protocol.workspace import HideLists
from ctxbox.workspace.hidden import HiddenRules
from ctxbox.workspace.host_paths import CheckedFolder, is_within
from ctxbox.workspace.host_rules import Governing
from ctxbox.workspace.rule_files import subfolder_rules
from ctxbox.workspace.scan import PathKind, Scan

_MAX_SCANS = 2048
_MAX_FOLDERS = 250_000  # of all idle scans together; each takes about 1 KB
_IDLE_SECONDS = 3600
_MAX_FOLDERS_WITH_RULES = 500
_FEW_RULE_FILES = 20  # reading these takes less time than handing them to a thread


@dataclass(frozen=True)
class Findings:
    """What a sandbox must not see in a folder, at one moment."""

    kinds: Mapping[str, PathKind]  # by relative path
    rules: HiddenRules  # they also judge paths that no longer exist
    rule_names: Mapping[str, tuple[str, ...]]  # as in `Scan`
    links: Mapping[str, str]  # as in `Scan`
    faults: tuple[str, ...] = ()  # each names a file of rules that cannot be read, whose folder is hidden whole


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

    async def findings(self, folder: CheckedFolder, name: str, hide: HideLists, governing: Governing) -> Findings:
        """Scans a folder under the rules in `hide`. `name` is for errors.

        The rules of its subfolders are obeyed too. They are read anew, since editing a file does not change its folder.
        """
        found = await self._current(folder, hide)
        unread = {local: names for local, names in found.rule_names.items() if local not in governing.folders}
        if governing.home is not None and unread:
            if len(unread) > _FEW_RULE_FILES:
                nested, faults = await asyncio.to_thread(_nested_rules, folder, unread, governing.home)
            else:
                nested, faults = _nested_rules(folder, unread, governing.home)
            if more := [lines for lines in nested if lines not in hide]:
                found = replace(await self._current(folder, (*hide, *more)), faults=faults)
        if len(found.kinds) > self._max_hidden_paths:
            raise InvalidInputError(
                f"{name} has {len(found.kinds):,} paths to hide, such as {max(found.kinds)!a}, and the limit is "
                f"{self._max_hidden_paths:,} (CTXBOX_MAX_HIDDEN_PATHS); hide their folder in {CONFIG_FILE}"
            )
        return found

    def close(self) -> None:
        for kept in self._kept.values():
            kept.scan.close()

    async def _current(self, folder: CheckedFolder, hide: HideLists) -> Findings:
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
            return await asyncio.shield(self._refresh(kept))
        return _findings_of(kept.scan)

    async def _refresh(self, kept: _Kept) -> Findings:
        try:
            async with kept.lock:
                await asyncio.to_thread(kept.scan.refresh)
                return _findings_of(kept.scan)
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


def _findings_of(scan: Scan) -> Findings:
    return Findings(dict(scan.findings), scan.rules, dict(scan.rule_names), dict(scan.links))


def _nested_rules(
    top: CheckedFolder, rule_names: Mapping[str, tuple[str, ...]], home: str
) -> tuple[HideLists, tuple[str, ...]]:
    """The subfolders' rules as patterns for `top`, and their faults. Rules in a hidden folder are not read."""
    lists: list[tuple[str, ...]] = []
    faults = []
    above: list[tuple[str, HiddenRules]] = []
    for local in sorted(rule_names):
        relative = local[len(top.local) + 1 :]
        if any(is_within(relative, base) and rules.hides(relative, is_folder=True) for base, rules in above):
            continue
        name = (top / relative).on_host
        own = subfolder_rules(local, name, home, present=rule_names[local], within=top.local)
        inside = [rebased_lines(lines, name, top.on_host) for lines in own.lists]
        if own.fault:
            faults.append(own.fault)
            inside = [(literal(relative),)]  # one cover, however many files it has
        if inside:
            above.append((relative, HiddenRules((), *inside, has_defaults=False)))
            lists += inside
        if len(above) > _MAX_FOLDERS_WITH_RULES:
            raise InvalidInputError(
                f"{top.on_host} has over {_MAX_FOLDERS_WITH_RULES} folders with rules on hidden files; "
                f"hide some of them in {CONFIG_FILE}"
            )
    return tuple(lists), tuple(faults)
