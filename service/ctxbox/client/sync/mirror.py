"""Brings one mirror up to date, whatever state the server is in."""

import io
import itertools
import json
import os
import posixpath
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import zstandard

from ctxbox.base.errors import InvalidInputError, UnavailableError
from ctxbox.base.path_patterns import literal, rebased_lines
from ctxbox.client.http.connection import Cancellation, Server, workspace_headers
from ctxbox.client.sync.listing import NOTHING, Listing
from ctxbox.client.sync.progress import Progress
from ctxbox.client.sync.selection import Rules, key_of
from ctxbox.client.sync.state import Summary, SyncState
from ctxbox.client.sync.surroundings import Surroundings
from ctxbox.client.sync.upload import ShrankError, Upload
from ctxbox.client.sync.walk import Change, Walk
from ctxbox.git.gaps import GitGap, borrowed_object_folders, gaps_in_config
from ctxbox.git.marker import has_git
from ctxbox.git.project import project_id
from ctxbox.git.repository import find_repository
from ctxbox.workspace.mirror.manifest import BLOCK_BYTES, Entry
from ctxbox.workspace.mirror.wire import MAX_ENTRIES, RecordKind, shown
from ctxbox.workspace.rule_files import MalformedRulesError

INCLUDED_SECONDS = 3600  # so that parallel calls do not remove each other's files, nor later ones send them again
MAX_GUESSED_BYTES = 256 * 2**20  # of the changes that travel before any call has asked for them
_MAX_INCLUDED = 500
_ATTEMPTS = 4
_REPLICA_TRIES = 4  # a balancer may send each request to another replica, with another copy of the mirror
_SILENCE_SECONDS = 90  # a proxy may hold a request for much longer, if the server behind it has been lost
_LARGE_SILENCE_SECONDS = 600  # a large upload waits for its turn, and takes time to unpack
_FEW_CHANGES = 1000


@dataclass(frozen=True, kw_only=True)
class SyncRequest:
    """What one call needs of a sync. `include` and `paths` are relative to the top of the checkout."""

    around: Surroundings
    quota_bytes: int
    secrets: Sequence[str] = ()
    include: Sequence[str] = ()
    paths: Sequence[str] = ()
    is_behind: bool = False  # a server has said that it lacks the last version
    is_prewarm: bool = field(default=False, compare=False)  # no call has asked for it yet
    report: Callable[[str], None] = field(default=lambda _: None, compare=False)
    cancellation: Cancellation = field(default_factory=Cancellation, compare=False)


@dataclass(frozen=True)
class Synced:
    """A version of the mirror that has every edit made before the sync began."""

    mirror_id: str
    version: str
    subfolder: str  # where the workspace lies in the mirror
    hidden: list[str]  # relative to the workspace
    git_gaps: list[GitGap]
    faults: list[str]  # of files of rules, whose folders are hidden whole
    listings: Mapping[str, Listing]

    def lacks(self, path: str) -> bool:
        """Whether a file of the workspace has been left out, other than for being hidden."""
        folder, name = posixpath.split(posixpath.join(self.subfolder, path))
        if name in self.listings.get(posixpath.join(folder, ""), NOTHING).files:
            return False
        return not any(f"{path}/".startswith(f"{hidden}/") for hidden in self.hidden)


class _ConflictError(Exception):
    """The server's mirror is not what the saved state says."""


class Mirror:
    """For one thread at a time. Other processes are kept out by the saved state's transaction."""

    def __init__(self, server: Server, folder: str) -> None:
        self._server = server
        self._folder = folder
        self._headers = workspace_headers(folder) | {"Content-Type": "application/zstd"}
        self._state = SyncState(project_id(folder), key_of(server.url, folder).hex())
        self._checkout_is_too_big = False
        self._is_tracked = False  # kept once it is true, since asking reads the whole index
        self._has_extras = False  # whether the last walk took files that only earlier calls had named

    def sync(self, request: SyncRequest) -> Synced:
        """If it is refused, tries again with less: without what earlier calls named, then without the checkout.

        A guess is not tried again, since what is given up here stays given up for later calls.
        """
        keeps_earlier = True
        while True:
            root = self._root(request)
            try:
                return self._sync_until_settled(request, root, keeps_earlier)
            except InvalidInputError as error:
                if request.is_prewarm or isinstance(error, MalformedRulesError):
                    raise
                if keeps_earlier and self._has_extras:
                    keeps_earlier = False
                elif root != self._folder and not (request.include or request.paths):
                    self._checkout_is_too_big = True
                elif root != self._folder:  # what this call names may be the cause
                    return self._sync_until_settled(request, self._folder, keeps_earlier)
                else:
                    raise

    def _root(self, request: SyncRequest) -> str:
        """For git to work in a subfolder, the whole checkout is mirrored."""
        around = request.around
        if not (around.subfolder and around.history) or self._checkout_is_too_big:
            return self._folder
        self._is_tracked = self._is_tracked or _tracks_way_down(around)
        is_left_out = not self._is_tracked or _rules(request, around.top).leaves_out(around.subfolder)
        return self._folder if is_left_out else around.top

    def _sync_until_settled(self, request: SyncRequest, root: str, keeps_earlier: bool) -> Synced:
        for _ in range(_ATTEMPTS):
            try:
                with self._state.transaction() as summary:
                    if not keeps_earlier:
                        summary.included = {}
                    walk = self._sync(summary, request, root)
                subfolder = request.around.subfolder if root != self._folder else ""
                hidden = [posixpath.relpath(f"/{path}", f"/{subfolder}") for path in walk.hidden]
                gaps = _git_gaps(request.around, root)
                return Synced(summary.mirror_id, summary.version, subfolder, hidden, gaps, walk.faults, walk.listings)
            except _ConflictError:
                request = replace(request, is_behind=True)
            except ShrankError:
                continue
            except sqlite3.DatabaseError as error:
                if not self._state.discard_if_damaged(error):
                    raise UnavailableError(f"cannot keep track of the mirror under CTXBOX_HOME: {error}") from error
            except OSError as error:
                raise InvalidInputError(f"cannot mirror {self._folder}: {error}") from error
        raise UnavailableError(f"{self._folder} or its mirror kept changing during the sync; try again")

    def _sync(self, summary: Summary, request: SyncRequest, root: str) -> Walk:
        if request.is_prewarm and not _may_sync_ahead(request.around, was_mirrored=bool(summary.version)):
            raise InvalidInputError(f"{self._folder} is mirrored only when a call needs it")
        base = summary.version
        uncertain = set(map(os.fsencode, summary.uncertain))
        is_unsure = not base or self._state.last_sent() != base
        if request.is_behind and (found := self._fetch_manifest(summary, request)):
            base, entries = found
            uncertain |= self._state.adopt(entries)
        walk = self._walk(summary, request, root, uncertain)
        must_send = is_unsure or base != summary.version
        if walk.changes or must_send:
            limit_bytes = min(request.quota_bytes, MAX_GUESSED_BYTES) if request.is_prewarm else request.quota_bytes
            _check_size(walk.changes, limit_bytes)
            # A replica that merely catches up gets the version that the others have.
            is_news = is_unsure or walk.found_edits or summary.uncertain or base == summary.version
            version = os.urandom(16).hex() if is_news else summary.version
            self._send(walk.changes, summary, request, base, version, must_send=must_send)
        self._state.save_listings(summary, walk.listings)
        return walk

    def _walk(self, summary: Summary, request: SyncRequest, root: str, uncertain: set[bytes]) -> Walk:
        now = time.time()
        named = [*request.include, *_ignored_among_paths(request)]
        earlier = [pair for pair in summary.included.items() if now - pair[1] < INCLUDED_SECONDS]
        earlier = [pair for pair in earlier if pair[0] not in named][-_MAX_INCLUDED:]
        self._has_extras = bool(earlier)
        summary.included = dict(earlier) | dict.fromkeys(named, now)
        included = rebased_lines(sorted(summary.included), request.around.top, root)
        rules = replace(_rules(request, root), include=(*request.around.always_included(root), *included))
        listings = self._state.listings(summary)
        walk = Walk(replace(rules, linked_secrets=summary.linked_secrets), listings, uncertain)
        if walk.linked_secrets != set(summary.linked_secrets):  # a link can be found after its target was passed
            summary.linked_secrets = sorted(walk.linked_secrets)
            walk = Walk(replace(rules, linked_secrets=summary.linked_secrets), listings, uncertain)
        return walk

    def _send(
        self, changes: list[Change], summary: Summary, request: SyncRequest, base: str, version: str, *, must_send: bool
    ) -> None:
        for _ in range(_REPLICA_TRIES if request.is_behind else 1):
            upload = Upload(changes, self._state, is_first=not base)
            progress = Progress(changes, request.report, is_first=not base)
            chunks = upload.chunks(progress.advance)
            start = list(itertools.islice(chunks, 2))
            if len(start) == 1 and not upload.entries and not must_send:
                break  # they were only too recent to trust
            self._state.note_sending(version)
            body = start[0] if len(start) == 1 else itertools.chain(start, chunks)
            query = f"base={base}&version={version}" + ("&guess=1" if request.is_prewarm else "")
            is_large = len(start) > 1 or len(changes) > _FEW_CHANGES
            status, _ = self._request("POST", f"{summary.mirror_id}?{query}", body, request, is_large=is_large)
            if status != 409:
                summary.version = version
                progress.finish()
                break
        else:
            raise _ConflictError
        self._state.record(dict.fromkeys(upload.emptied, Entry(RecordKind.REMOVED)))
        self._state.record(upload.entries)
        summary.uncertain = list(map(os.fsdecode, upload.vanished))

    def _fetch_manifest(self, summary: Summary, request: SyncRequest) -> tuple[str, dict[bytes, Entry]] | None:
        for _ in range(_REPLICA_TRIES):
            status, content = self._request("GET", f"{summary.mirror_id}?unless={summary.version}", None, request)
            if status != 204:
                try:
                    text = zstandard.ZstdDecompressor().stream_reader(io.BytesIO(content)).read()
                    version, *rows = json.loads(b"[" + text.replace(b"\n", b",") + b"]")
                    return version, {
                        path.encode("latin-1"): Entry(kind, size, mtime_ns, bytes.fromhex(digest))
                        for path, kind, size, mtime_ns, digest in rows
                    }
                except (ValueError, TypeError, zstandard.ZstdError):
                    raise UnavailableError(f"{self._server.url} sent a manifest that cannot be read") from None
        return None

    def _request(
        self,
        method: str,
        path: str,
        body: bytes | Iterator[bytes] | None,
        request: SyncRequest,
        *,
        is_large: bool = False,
    ) -> tuple[int, bytes]:
        with self._server.request(
            method,
            f"/v1/mirrors/{path}",
            body,
            self._headers,
            seconds=_LARGE_SILENCE_SECONDS if is_large else _SILENCE_SECONDS,
            cancellation=request.cancellation,
        ) as response:
            content = response.read()
        if response.status_code >= 300 and response.status_code != 409:
            raise self._server.failure(response.status_code, content)
        return response.status_code, content


def _rules(request: SyncRequest, root: str) -> Rules:
    around = request.around
    hide = around.hide_lists(root)
    return Rules(root, request.secrets, hide, history=around.history)


def _may_sync_ahead(around: Surroundings, *, was_mirrored: bool) -> bool:
    """An agent may be opened in any folder. Only a checkout, or one that a call has used, is taken for a project."""
    is_checkout = _tracks_way_down(around) if around.subfolder else has_git(around.folder)
    return around.sync_ahead and (was_mirrored or is_checkout)


def _tracks_way_down(around: Surroundings) -> bool:
    """A stray `git init` in a folder of projects must not have all the others uploaded."""
    repository = find_repository(around.top)
    first_step = around.subfolder.partition("/")[0]
    return repository is not None and repository.tracks(f"{around.top}/{first_step}")


def _ignored_among_paths(request: SyncRequest) -> list[str]:
    """Naming a folder that git does not ignore, such as `.`, asks for none of the ignored files in it."""
    top = request.around.top
    return [
        literal(path)
        for path in request.paths
        if path and (not _is_folder(f"{top}/{path}") or _rules(request, top).leaves_out(path))
    ]


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _git_gaps(around: Surroundings, root: str) -> list[GitGap]:
    if not has_git(around.top):
        return []
    if not around.history:
        return [GitGap.HISTORY_OFF]
    if root != around.top:
        return [GitGap.CHECKOUT_LEFT_OUT]
    repository = find_repository(root)
    if repository is None:
        return [GitGap.FOREIGN_FOLDER]
    if borrowed_object_folders(repository.common):
        return [GitGap.BORROWED_OBJECTS]
    return [GitGap.NO_REFLOG, *gaps_in_config(repository.common)]


def _check_size(changes: Sequence[Change], quota_bytes: int) -> None:
    """The server has the last word. This saves sending what it is sure to refuse, and can name the cause."""
    kept = [change for change in changes if change.kind is not RecordKind.REMOVED]
    advice = "include less, or set `hide` or `history = false` in .ctxbox.toml"
    if len(kept) > MAX_ENTRIES:
        raise InvalidInputError(f"cannot mirror {len(kept):,} paths: the limit is {MAX_ENTRIES:,}; {advice}")
    if (size := sum(change.size + BLOCK_BYTES for change in kept)) > quota_bytes:
        largest = max(kept, key=lambda change: change.size)
        raise InvalidInputError(
            f"cannot mirror {size / 2**20:,.0f} MiB: your quota is {quota_bytes / 2**20:,.0f} MiB "
            f"(CTXBOX_MIRROR_QUOTA_MIB), and the largest file is {shown(largest.path)}; {advice}"
        )
