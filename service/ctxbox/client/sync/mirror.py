"""Brings one mirror up to date, whatever state the server is in."""

import itertools
import math
import os
import posixpath
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ctxbox.base.errors import InvalidInputError, UnavailableError
from ctxbox.base.path_patterns import literal, rebased_lines
from ctxbox.base.turns import HolderSuspendedError
from ctxbox.client.http.connection import Cancellation, Server, workspace_headers
from ctxbox.client.sync.history import BackgroundTransfer, History
from ctxbox.client.sync.listing import NOTHING, Listing
from ctxbox.client.sync.selection import Rules, key_of
from ctxbox.client.sync.sending import ConflictError, Update, send_changes
from ctxbox.client.sync.state import Summary, SyncState
from ctxbox.client.sync.surroundings import Surroundings, surroundings_of
from ctxbox.client.sync.transfer import Transfer
from ctxbox.client.sync.tree_watch import TreeWatch
from ctxbox.client.sync.upload import ShrankError
from ctxbox.client.sync.walk import Change, GitAtWorkError, Walk
from ctxbox.git.checkouts import was_initialised
from ctxbox.git.gaps import GitGap, gaps_in_config
from ctxbox.git.marker import has_git
from ctxbox.git.project import project_id
from ctxbox.git.repository import WAIT_SECONDS, find_repository
from ctxbox.workspace.mirror.manifest import BLOCK_BYTES
from ctxbox.workspace.mirror.wire import MAX_ENTRIES, RecordKind, shown
from ctxbox.workspace.rule_files import MalformedRulesError

INCLUDED_SECONDS = 3600  # so that parallel calls do not remove each other's files, nor later ones send them again
MAX_PREWARM_BYTES = 256 * 2**20  # of the changes that travel before any call has asked for them
_MAX_INCLUDED = 500
_ATTEMPTS = 4


@dataclass(frozen=True, kw_only=True)
class SyncRequest:
    """What one call needs of a sync. `include` and `paths` are relative to the top of the checkout."""

    around: Surroundings
    quota_bytes: int
    secrets: Sequence[str] = ()
    include: Sequence[str] = ()
    paths: Sequence[str] = ()
    needs_git: bool = True  # if not, a large history that was never sent is left for later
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


class Mirror:
    """For one thread at a time. Other processes are kept out by the saved state's transaction."""

    def __init__(self, server: Server, folder: str, *, stays: bool = False) -> None:
        """`stays` says that the process outlives a call, and so can watch the tree, and send history ahead."""
        self._server = server
        self._folder = folder
        self._headers = workspace_headers(folder)
        keys = (project_id(folder), key_of(server.url).hex(), key_of(folder).hex())
        self._states = (SyncState(*keys, spare) for spare in itertools.count())
        self._state = next(self._states)
        self._background = BackgroundTransfer() if stays else None
        self._watch = TreeWatch(is_wanted=stays)
        self._hidden: dict[str, list[str]] = {}  # paths, by their folder's place
        self._checkout_is_too_big = False
        self._is_tracked = False  # kept once it is true, since asking reads the whole index
        self._has_extras = False  # whether the last walk took files that only earlier calls had named

    def sync(self, request: SyncRequest) -> Synced:
        """If it is refused, tries again with less: without what earlier calls named, then without the checkout.

        If a suspended process holds the mirror, this one moves to a spare mirror.
        A prewarm is not tried again, since what is given up here stays given up for later calls.
        """
        keeps_earlier = True
        while True:
            root = self._root(request)
            try:
                return self._sync_until_settled(request, root, keeps_earlier)
            except HolderSuspendedError:
                if request.is_prewarm:
                    raise
                self._state = next(self._states)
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
        """The files travel first, and a large history after them."""
        if self._background and request.needs_git:
            self._background.stop()
        synced, history = self._attempt(request, root, keeps_earlier, may_defer=True)
        if history.deferred and request.needs_git:
            request.report("Packing git's history")
            synced, history = self._attempt(replace(request, is_behind=False), root, keeps_earlier, may_defer=False)
        history.note_sent()
        if self._background and 0 < history.deferred_bytes() <= _limit_bytes(request):
            self._background.start(history, self._transfer)
        return synced

    def _attempt(
        self, request: SyncRequest, root: str, keeps_earlier: bool, *, may_defer: bool
    ) -> tuple[Synced, History]:
        failures = 0
        deadline = math.inf
        while failures < _ATTEMPTS:
            try:
                with self._state.transaction() as summary:
                    if not keeps_earlier:
                        summary.included = {}
                    walk = self._sync(summary, request, root, may_defer)
                return self._conclude(summary, request, root, walk), walk.history
            except GitAtWorkError as error:
                deadline = min(deadline, time.monotonic() + WAIT_SECONDS)
                request = _after_git(error, deadline, request)
                continue
            except ConflictError:
                request = replace(request, is_behind=True)
            except (ShrankError, FileNotFoundError) as error:  # a file changed while it was being read
                if not os.path.isdir(root):
                    raise InvalidInputError(f"cannot mirror {self._folder}: {error}") from error
            except sqlite3.DatabaseError as error:
                if not self._state.discard_if_damaged(error):
                    raise UnavailableError(f"cannot keep track of the mirror under CTXBOX_HOME: {error}") from error
            except OSError as error:
                raise InvalidInputError(f"cannot mirror {self._folder}: {error}") from error
            failures += 1
        raise UnavailableError(f"{self._folder} or its mirror kept changing during the sync; try again")

    def _conclude(self, summary: Summary, request: SyncRequest, root: str, walk: Walk) -> Synced:
        """Adds what a walk has found to what is known of the folders that it passed over, once the state is saved."""
        listings = self._state.listings(summary)
        self._watch.finish(summary.revision, listings, walk.gone)
        passed_over = (place for place in self._hidden if place in listings and place not in walk.listings)
        self._hidden = {place: self._hidden[place] for place in passed_over} | walk.hidden
        subfolder = request.around.subfolder if root != self._folder else ""
        hidden = sorted(itertools.chain.from_iterable(self._hidden.values()))
        if subfolder:
            hidden = [posixpath.relpath(f"/{path}", f"/{subfolder}") for path in hidden]
        gaps = _git_gaps(request.around, root, walk.history)
        return Synced(summary.mirror_id, summary.version, subfolder, hidden, gaps, walk.faults, listings)

    def _sync(self, summary: Summary, request: SyncRequest, root: str, may_defer: bool) -> Walk:
        if request.is_prewarm and not _may_sync_ahead(request.around, was_mirrored=bool(summary.version)):
            raise InvalidInputError(f"{self._folder} is mirrored only when a call needs it")
        base = summary.version
        uncertain = set(map(os.fsencode, summary.uncertain))
        is_unsure = not base or self._state.last_sent() != base
        transfer = self._transfer(request.cancellation)
        if request.is_behind and (found := transfer.manifest(summary.mirror_id, summary.version)):
            base, entries = found
            uncertain |= self._state.adopt(entries)
        walk = self._walk(summary, request, root, uncertain, may_defer)
        walk.check_steady()
        must_send = is_unsure or base != summary.version
        if walk.changes or must_send:
            _check_size(walk.changes, _limit_bytes(request))
            # A replica that merely catches up gets the version that the others have.
            is_news = is_unsure or walk.found_edits or summary.uncertain or base == summary.version
            version = os.urandom(16).hex() if is_news else summary.version
            update = Update(base, version, must_send, request.is_behind, request.is_prewarm)
            send_changes(walk, update, self._state, summary, transfer, request.report)
        self._state.save_listings(summary, walk.listings, walk.gone)
        return walk

    def _walk(self, summary: Summary, request: SyncRequest, root: str, uncertain: set[bytes], may_defer: bool) -> Walk:
        now = time.time()
        named = [*request.include, *_ignored_among_paths(request)]
        earlier = [pair for pair in summary.included.items() if now - pair[1] < INCLUDED_SECONDS]
        earlier = [pair for pair in earlier if pair[0] not in named][-_MAX_INCLUDED:]
        self._has_extras = bool(earlier)
        summary.included = dict(earlier) | dict.fromkeys(named, now)
        included = rebased_lines(sorted(summary.included), request.around.top, root)
        rules = replace(_rules(request, root), include=(*request.around.always_included(root), *included))
        listings = self._state.listings(summary)
        suspects = {posixpath.join(posixpath.dirname(os.fsdecode(path)), "") for path in uncertain}
        self._watch.begin(root, summary.revision, suspects)
        if request.is_prewarm or not suspects <= listings.keys():  # nobody waits for a guess, so it checks everything
            self._watch.is_trusted = False

        def walk_anew() -> Walk:
            history = History(self._state.cache_prefix, self._folder, may_defer=may_defer)
            return Walk(
                replace(rules, linked_secrets=summary.linked_secrets), history, listings, uncertain, self._watch
            )

        walk = walk_anew()
        has_new_secrets = walk.linked_secrets != set(summary.linked_secrets)  # a link can be found after its target
        if has_new_secrets or (walk.edited_hard_link and self._watch.is_trusted):
            self._watch.is_trusted = False
            summary.linked_secrets = sorted(walk.linked_secrets)
            walk = walk_anew()
        return walk

    def _transfer(self, cancellation: Cancellation) -> Transfer:
        return Transfer(self._server, self._headers, cancellation)


def _limit_bytes(request: SyncRequest) -> int:
    return min(request.quota_bytes, MAX_PREWARM_BYTES) if request.is_prewarm else request.quota_bytes


def _after_git(error: GitAtWorkError, deadline: float, request: SyncRequest) -> SyncRequest:
    """Waits for git. The branch that it has switched to may hide more."""
    error.repository.wait_for_git(deadline, lambda: request.cancellation.is_set)
    around = surroundings_of(request.around.folder, request.around.projects)
    return replace(request, around=replace(around, rules=sorted({*around.rules, *request.around.rules})))


def _rules(request: SyncRequest, root: str) -> Rules:
    around = request.around
    hide = around.hide_lists(root)
    return Rules(root, request.secrets, hide, history=around.history)


def _may_sync_ahead(around: Surroundings, *, was_mirrored: bool) -> bool:
    """Anyone's clone can come with ctxbox wired in. So a first upload needs a call, or this user's `ctxbox init`."""
    if was_mirrored:
        return around.sync_ahead
    is_checkout = _tracks_way_down(around) if around.subfolder else has_git(around.folder)
    return around.sync_ahead and is_checkout and was_initialised(project_id(around.folder))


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


def _git_gaps(around: Surroundings, root: str, history: History) -> list[GitGap]:
    if not has_git(around.top):
        return []
    if not around.history:
        return [GitGap.HISTORY_OFF]
    if root != around.top:
        return [GitGap.CHECKOUT_LEFT_OUT]
    repository = find_repository(root)
    if repository is None:
        return [GitGap.FOREIGN_FOLDER]
    return history.gaps or [GitGap.NO_REFLOG, *gaps_in_config(repository.common)]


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
