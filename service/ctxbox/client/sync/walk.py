"""Finds what may have changed since the last sync, with one `lstat` for each name that no watch vouches for."""

import os
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from ctxbox.base.stamps import settled_stamp, stamp_of
from ctxbox.client.sync.history import History
from ctxbox.client.sync.history_policy import history_policy
from ctxbox.client.sync.listing import NOTHING, Listing, names_in, statuses_in
from ctxbox.client.sync.selection import HIDDEN, PLAIN, SAMPLED, SEARCHED, Rules, Scope, has_rules_elsewhere, key_of
from ctxbox.client.sync.tree_watch import TreeWatch
from ctxbox.git.repository import Repository
from ctxbox.workspace.certificates import holds_only_certificates
from ctxbox.workspace.hidden import HiddenRules
from ctxbox.workspace.mirror.wire import MAX_PLACEHOLDERS_PER_FOLDER, RecordKind, check_path

# In place of a file's stamp.
_FOLDER, _WITHHELD, _IMMUTABLE, _TRAP = range(1, 5)
_KINDS = {_FOLDER: RecordKind.FOLDER, _WITHHELD: RecordKind.WITHHELD, _TRAP: RecordKind.TRAP, None: RecordKind.REMOVED}
_SECOND_NS = 10**9
_PENDING = "ctxbox-pending"  # tells images/supervisor/git that the objects are still to come


class GitAtWorkError(Exception):
    """Git is changing this checkout's files, as it does when it switches branches."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository


class Change(NamedTuple):
    """A file's kind is a guess until it is read, from `source` unless `content` is given."""

    path: bytes
    kind: RecordKind
    source: str = ""
    size: int = 0
    shift_ns: int = 0
    content: bytes | None = None


class Walk:
    """One look at a tree. A folder is named by its place, which is "" or ends in "/".

    `listings` and `hidden` cover only the folders that it has visited. `gone` are the places that are no more.
    """

    def __init__(
        self,
        rules: Rules,
        history: History,
        former: Mapping[str, Listing],
        uncertain: Iterable[bytes],
        watch: TreeWatch,
    ) -> None:
        """`uncertain` are paths at which the mirror may not hold what the listings say."""
        self._watch = watch
        self._rules = rules
        self.history = history
        self._former = former
        self._nested_hide: dict[str, HiddenRules] = {}  # by folder
        self.repositories: list[Repository] = []
        self._uncertain: dict[str, set[str]] = {}
        for path in map(os.fsdecode, uncertain):
            name = path.rpartition("/")[2]
            self._uncertain.setdefault(path[: -len(name)], set()).add(name)
        self._changes: dict[bytes, Change] = {}
        self._composes_names = False
        self.listings: dict[str, Listing] = {}
        self.found_edits = False
        self.edited_hard_link = False  # its other names have changed too, and their folders got no event
        self.hidden: dict[str, list[str]] = {}  # paths, by their folder's place
        self.faults: list[str] = []
        self.linked_secrets: set[str] = set()
        self._former_indexes = former.get("", NOTHING).index_stamps
        self._visit(rules.root, "", Scope.above(rules), PLAIN, watch.is_trusted)
        indexes = {repository.top: repository.index_stamp for repository in self.repositories}
        if indexes != self.listings[""].index_stamps:
            self.listings[""] = self.listings[""]._replace(index_stamps=indexes)
        self.changes = sorted(self._changes.values())
        self.gone = set(self._places_gone())

    def _visit(self, folder: str, place: str, outer: Scope, manner: int, is_known: bool) -> bool:
        """Returns whether the mirror has the folder.

        `is_known` says that it is the very folder that the last sync listed, in this manner and under a watch.
        """
        old = self._former.get(place, NOTHING)
        is_quiet = is_known and self._watch.is_quiet(place)
        if is_quiet:
            stamp, names = old.stamp, old.verdicts
        else:
            is_known &= self._start_watching(place, manner)
            limit = MAX_PLACEHOLDERS_PER_FOLDER if manner == SAMPLED else None
            stamp, names = names_in(folder, old, follow=not place, limit=limit)
        scope = outer.inside(folder, names)
        if scope.fault and not outer.fault:
            self.faults.append(scope.fault)
        if not place:
            self._composes_names = bool(scope.repository and scope.repository.composes_names)
        if scope.repository and scope.repository not in self.repositories:
            self.repositories.append(scope.repository)
        if scope.nested_hide and manner not in (SAMPLED, SEARCHED):
            self._nested_hide.update(scope.nested_hide)
        new = self._judged(folder, place, scope, old, stamp, names)
        has_hidden_link = HIDDEN in new.verdicts.values() and self._note_hidden(folder, place, new.verdicts)
        has_own_rules = scope.nested_hide is not outer.nested_hide
        self._watch.note_rules(
            place, must_be_read=has_hidden_link or has_own_rules or has_rules_elsewhere(folder, names)
        )
        rules_stand = new.has_keys_of(old) and not self._is_reindexed(scope)
        subfolders = []
        for name, inner_manner in new.folders.items():
            below = f"{place}{name}/"
            if name not in old.held:
                check_path(os.fsencode(place + name))
            knows = is_known and old.folders.get(name) == inner_manner and (is_quiet or self._watch.is_same(below))
            if knows and rules_stand and self._watch.may_skip(below):
                subfolders.append(name)
                continue
            inner = scope if inner_manner == PLAIN else scope.ignored()
            if self._visit(f"{folder}/{name}", below, inner, inner_manner, knows):
                subfolders.append(name)
        if scope.repository is not outer.repository and self._visit_repository(place, new, scope, outer):
            subfolders.append(".git")
        if is_quiet and new is old and subfolders == [n for n in (*old.folders, ".git") if old.held.get(n) == _FOLDER]:
            self.listings[place] = old
            return True
        others = dict.fromkeys(new.withheld, _WITHHELD) | dict.fromkeys(subfolders, _FOLDER)
        if manner == SEARCHED and not (others or new.files):
            self.listings[place] = new._replace(held={}) if new.held else new
            return False
        self._compare(folder, place, old, new, dict.fromkeys(new.traps, _TRAP) | others, scope.repository)
        return True

    def _start_watching(self, place: str, manner: int) -> bool:
        """Returns whether it is the folder that was watched before."""
        if manner == SEARCHED:  # one pattern in `include` can lead through all of node_modules
            self._watch.leave_unwatched(place)
            return False
        return self._watch.watch(place)

    def _is_reindexed(self, scope: Scope) -> bool:
        repository = scope.repository
        return repository is not None and repository.index_stamp != self._former_indexes.get(repository.top)

    def _places_gone(self) -> Iterator[str]:
        gone: list[str] = []
        for place, new in self.listings.items():
            old = self._former.get(place, new)
            if old is not new:
                gone += _places_in(place, old) - _places_in(place, new)
        while gone:
            place = gone.pop()
            yield place
            gone += _places_in(place, self._former.get(place, NOTHING))

    def _judged(
        self, folder: str, place: str, scope: Scope, old: Listing, stamp: int, names: dict[str, int]
    ) -> Listing:
        """`old` itself, if the names, the rules and git's entries for the folder are all unchanged."""
        pems = old.pems if names is old.verdicts else [name for name in names if name.lower().endswith(".pem")]
        public = [name for name in pems if holds_only_certificates(f"{folder}/{name}")]
        if public:
            scope = replace(scope, verdict_key=key_of(scope.verdict_key, public))
        entries_stamp = old.entries_stamp
        if scope.repository and self._is_reindexed(scope):
            entries_stamp = scope.repository.entries_stamp(folder)
        has_same_keys = scope.verdict_key == old.verdict_key and scope.choice_key == old.choice_key
        if names is old.verdicts and has_same_keys and entries_stamp == old.entries_stamp:
            return old
        known = old.verdicts if scope.verdict_key == old.verdict_key else {}
        verdicts = {
            name: known[name] if name in known else scope.judge(folder, place, name, is_public=name in public)
            for name in names
        }
        return old._replace(
            stamp=stamp,
            verdict_key=scope.verdict_key,
            choice_key=scope.choice_key,
            entries_stamp=entries_stamp,
            verdicts=verdicts,
            pems=pems,
            **vars(scope.choose(folder, place, verdicts)),
        )

    def _visit_repository(self, place: str, listing: Listing, scope: Scope, outer: Scope) -> bool:
        repository = scope.repository
        if not (repository and self._rules.history) or HIDDEN in map(listing.verdicts.get, (".git", ".git/")):
            return False
        if outer.repository and os.path.realpath(outer.repository.common) == repository.common:
            return False  # a worktree kept inside its own checkout would double the history
        if not repository.is_steady():
            raise GitAtWorkError(repository)
        policy = history_policy(repository, self._rules, self._nested_hide)
        folder, is_pending = self.history.export(repository, policy)
        made = repository.files_for_mirror() | ({_PENDING: b"\n"} if is_pending else {})
        self._visit_git(folder, f"{place}.git/", made)
        return True

    def check_steady(self) -> None:
        """Raises if git has been changing the working files, of which the walk may then have seen half."""
        for repository in self.repositories:
            if not repository.is_steady():
                raise GitAtWorkError(repository)

    def _visit_git(self, folder: str, place: str, made: dict[str, bytes]) -> None:
        """`folder` is in an export, all of which travels. `made` are more files, by their paths from there."""
        old = new = self._former.get(place, NOTHING)
        stamp, names = names_in(folder, old)
        if names is not old.verdicts:
            files = [name for name in names if not name.endswith("/") and name not in made]
            folders = {name[:-1]: PLAIN for name in names if name.endswith("/")}
            new = old._replace(stamp=stamp, verdicts=names, files=files, folders=folders)
        made_below: dict[str, dict[str, bytes]] = {name: {} for name in new.folders}
        made_here = {}
        for path, content in made.items():
            name, _, rest = path.partition("/")
            if rest:
                made_below.setdefault(name, {})[rest] = content
            else:
                made_here[name] = content
        for name, below in made_below.items():
            self._visit_git(f"{folder}/{name}", f"{place}{name}/", below)
        others = dict.fromkeys(made_below, _FOLDER)
        others |= {name: hash((len(content), zlib.crc32(content))) for name, content in made_here.items()}
        if folder.endswith("/objects/pack"):  # a pack's name is a digest of its content
            others |= dict.fromkeys(new.files, _IMMUTABLE)
        self._compare(folder, place, old, new, others, None, made_here)

    def _compare(
        self,
        folder: str,
        place: str,
        old: Listing,
        new: Listing,
        others: dict[str, int],
        repository: Repository | None,
        made: Mapping[str, bytes] = {},
    ) -> None:
        """`others` has a stamp for each name whose status on disk does not matter."""
        on_disk = [name for name in new.files if name not in others] if others else new.files
        statuses = statuses_in(folder, on_disk + new.blanks)
        held = {name: stamp_of(status) for name, status in statuses.items()} | others
        hard_links = [name for name, status in statuses.items() if status.st_nlink > 1]
        if hard_links and "/.git/" not in f"/{place}":
            self._watch.note_restless(place)
            self.edited_hard_link |= any(held[name] != old.held.get(name) for name in hard_links)
        uncertain = self._uncertain.get(self._composed(place), set())
        is_reindexed = new.choice_key != old.choice_key or new.entries_stamp != old.entries_stamp
        if held == old.held and new.blanks == old.blanks and not uncertain and not is_reindexed:
            self.listings[place] = new
            return
        blanks = set(new.blanks)
        edited = {name for name, stamp in held.items() if stamp != old.held.get(name)}
        shifted = {name for name in old.shifted if name in statuses and name not in edited and not is_reindexed}
        if repository:
            asked = statuses.keys() if is_reindexed else statuses.keys() & edited
            shifted |= {n for n in asked if repository.looks_unchanged_wrongly(f"{folder}/{n}", statuses[n])}
        edited |= shifted.symmetric_difference(old.shifted)
        edited |= blanks.symmetric_difference(old.blanks)
        edited |= old.held.keys() - held.keys()
        self.found_edits |= bool(edited)
        if uncertain:
            edited |= uncertain | {name for name in held if self._composed(name) in uncertain}
        for name in edited:
            path = os.fsencode(self._composed(place + name))
            source = f"{folder}/{name}"
            if name in statuses:
                held[name] = settled_stamp(statuses[name])
                if name in blanks:
                    change = Change(path, RecordKind.BLANK, source)
                else:
                    change = Change(
                        path, RecordKind.FILE, source, statuses[name].st_size, _SECOND_NS * (name in shifted)
                    )
            elif name in made:
                change = Change(path, RecordKind.FILE, content=made[name])
            elif held.get(name) == _IMMUTABLE:
                size = sum(status.st_size for status in statuses_in(folder, [name]).values())
                change = Change(path, RecordKind.FILE, source, size)
            else:
                change = Change(path, _KINDS[held.get(name)])
            if change.kind is not RecordKind.REMOVED or path not in self._changes:  # two spellings can share a path
                self._changes[path] = change
        self.listings[place] = new._replace(held=held, shifted=sorted(shifted))

    def _composed(self, path: str) -> str:
        return unicodedata.normalize("NFC", path) if self._composes_names else path

    def _note_hidden(self, folder: str, place: str, verdicts: dict[str, int]) -> bool:
        """Returns whether one of the hidden names is a link."""
        has_link = False
        for name, verdict in verdicts.items():
            if verdict != HIDDEN:
                continue
            self.hidden.setdefault(place, []).append(place + name.removesuffix("/"))
            if os.path.islink(f"{folder}/{name}"):
                has_link = True
                top = os.path.join(os.path.realpath(self._rules.root), "")
                target = os.path.realpath(f"{folder}/{name}")
                if target.startswith(top):
                    self.linked_secrets.add(target[len(top) :].replace(os.sep, "/"))
        return has_link


def _places_in(place: str, listing: Listing) -> set[str]:
    """Those of the folder's subfolders that have listings."""
    names = [*listing.folders, *(name for name, stamp in listing.held.items() if stamp == _FOLDER)]
    return {f"{place}{name}/" for name in names}
