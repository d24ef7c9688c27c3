"""Finds the blobs that git must not show: those that history or the index has at a hidden path.

The laptop does this for a mirror, and a sandbox for a host folder, so it needs only the standard library.
"""

import hashlib
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from ctxbox.base.small_files import read_bytes
from ctxbox.git.program import Git, GitError

Judge = Callable[[Collection[str]], set[str]]  # given paths in the repository, returns the hidden ones

_COMMITS_AT_ONCE = 2000
_MAX_PATHSPEC_CHARS = 20_000  # Windows allows a command little more
_SUBMODULE_MODE = "160000"
_RAW_DIFF = ("-r", "-z", "--raw", "--no-renames", "--no-abbrev", "--ignore-submodules")
_ID = re.compile(r"\b[0-9a-f]{40}(?:[0-9a-f]{24})?\b")
# Files that name commits while a merge, a rebase or the like is under way.
_STATE_FILES = ("MERGE_HEAD", "rebase-merge/onto", "rebase-merge/orig-head", "rebase-apply/orig-head")
_STATE_REFS = ("HEAD", "main-worktree/HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD")


class Survey(NamedTuple):
    """What is known of the history up to `heads`, so that the next survey reads only newer commits."""

    heads: Collection[str] = ()
    hidden_blobs: Collection[str] = ()
    former_paths: Collection[str] = ()  # of files that were moved to a hidden path
    unread_paths: Collection[str] = ()  # those of them whose older versions are still to be found


class Edit(NamedTuple):
    """One line of a raw diff. A side on which the path holds no blob is empty."""

    path: str
    old: str
    new: str


def object_id(kind: str, content: bytes, object_format: str) -> str:
    return hashlib.new(object_format, b"%s %d\0%s" % (kind.encode(), len(content), content)).hexdigest()


def ids_in_file(path: str) -> list[str]:
    return _ID.findall(read_bytes(path, follow=False).decode("latin-1"))


def tips_of(git: Git) -> list[str]:
    """The objects that the refs, the stash and any operation under way point to."""
    names = [*git.output("for-each-ref", "--format=%(objectname)").split(), *_STATE_REFS]
    for file in _STATE_FILES:
        names += ids_in_file(os.path.join(git.folder, file))
    names += git.output("rev-list", "--walk-reflogs", "--glob=refs/stas[h]").split()
    return [found for (found,) in git.describe(dict.fromkeys(names), "%(objectname)")]


def staged_edits(git: Git, object_format: str) -> list[Edit]:
    """How the index differs from HEAD, with every side of a conflict."""
    head = git.describe(["HEAD^{tree}"], "%(objectname)")
    tree = head[0][0] if head else object_id("tree", b"", object_format)
    diff = git.output("diff-index", "--cached", *_RAW_DIFF, tree)
    edits = [edit for commit in _commits_in(diff) for edit in commit]
    return edits + [Edit(path, "", blob) for path, blob in _index_entries(git, "--unmerged")]


class Surveyor:
    """Adds to an earlier survey."""

    def __init__(self, git: Git, judge: Judge, earlier: Survey, object_format: str) -> None:
        self._git = git
        self._judge = judge
        self._empty_tree = object_id("tree", b"", object_format)
        self._empty_blob = object_id("blob", b"", object_format)
        self._heads, self._blobs, self._former_paths, self._unread_paths = map(set, earlier)
        self._hidden_paths = set(self._former_paths)
        self._judged_paths = set(self._former_paths)

    def survey(self, tips: Iterable[str], on_progress: Callable[[Survey], None] = lambda _: None) -> Survey:
        """Reads all that `tips` reach, oldest first. `on_progress` is given surveys from which another can go on."""
        peeled = self._git.describe((f"{tip}^{{}}" for tip in tips), "%(objectname) %(objecttype)")
        trees = [f"{self._empty_tree} {name}" for name, kind in peeled if kind == "tree"]
        commits = [name for name, kind in peeled if kind == "commit"]
        self._read(trees)
        is_whole = True
        for families in self._batches([*commits, *(f"^{head}" for head in self._heads)]):
            is_whole &= self._read_commits(families)
            if is_whole:
                self._heads.update(family[0] for family in families)
                self._heads.difference_update(parent for family in families for parent in family[1:])
                on_progress(self._so_far())
        while paths := sorted(self._unread_paths):
            self._read(trees)
            for families in self._batches([*commits, *self._heads]):
                self._read_commits(self._touching(paths, families))
            self._unread_paths.difference_update(paths)
        return self._so_far()

    def survey_of_head(self) -> Survey:
        """Reads only HEAD's files. The earlier survey must be of this kind too: its one head is a tree."""
        known = self._git.describe(self._heads, "%(objectname)") or [[self._empty_tree]]
        for (tree,) in self._git.describe(["HEAD^{tree}"], "%(objectname)"):
            self._read([f"{known[0][0]} {tree}"])
            self._heads = {tree}
        return self._so_far()

    def _so_far(self) -> Survey:
        return Survey(*map(sorted, (self._heads, self._blobs, self._former_paths, self._unread_paths)))

    def _batches(self, revisions: list[str]) -> Iterator[list[list[str]]]:
        """Each commit with its parents, none of which comes after it."""
        command = ("rev-list", "--ignore-missing", "--topo-order", "--reverse", "--parents", "--stdin")
        families = [line.split() for line in self._git.output(*command, lines=revisions).splitlines()]
        for start in range(0, len(families), _COMMITS_AT_ONCE):
            yield families[start : start + _COMMITS_AT_ONCE]

    def _touching(self, paths: list[str], families: list[list[str]]) -> list[list[str]]:
        """The commits that change one of the paths, or all of them if that cannot be told."""
        if sum(map(len, paths)) > _MAX_PATHSPEC_CHARS:
            return families
        command = ("--literal-pathspecs", "diff-tree", "--stdin", "--root", "-m", "-r", "--no-patch", "--", *paths)
        try:
            found = set(self._git.output(*command, lines=(family[0] for family in families)).split())
        except GitError:
            return families
        return [family for family in families if family[0] in found]

    def _read_commits(self, families: list[list[str]]) -> bool:
        """Returns whether all could be read. A partial clone may have the trees of only some, and fetch more later."""
        try:
            self._read([family[0] for family in families])
        except GitError:
            held = self._git.describe((f"{family[0]}^{{tree}}" for family in families), "%(objectname)")
            self._read([f"{self._empty_tree} {tree}" for (tree,) in held])
            return False
        return True

    def _read(self, lines: list[str]) -> None:
        """Notes what these commits, or pairs of trees, bring to hidden paths. A merge brings what no parent has."""
        if not lines:
            return
        command = ("diff-tree", "--stdin", "--root", "-c", *_RAW_DIFF)
        diffs = list(_commits_in(self._git.output(*command, lines=lines)))
        unjudged = {edit.path for edits in diffs for edit in edits} - self._judged_paths
        self._hidden_paths |= self._judge(unjudged)
        self._judged_paths |= unjudged
        for edits in diffs:
            arrived = {edit.new for edit in edits if edit.path in self._hidden_paths} - {"", self._empty_blob}
            if arrived:
                moved = {edit.path for edit in edits if edit.old in arrived and not edit.new} - self._hidden_paths
                self._blobs |= arrived
                self._hidden_paths |= moved
                self._former_paths |= moved
                self._unread_paths |= moved


def blobs_to_withhold(
    git: Git, survey: Survey, staged: list[Edit], judge: Judge, is_readable: Callable[[str, str], bool], top: str
) -> set[str]:
    """The hidden blobs, but for those that a visible file has too: a copy of `.env.example` does not hide it.

    `is_readable` says whether a script can read that blob in the working file at a path that has a hidden name.
    """
    hidden_paths = judge({edit.path for edit in staged})
    blobs = {*survey.hidden_blobs, *(edit.new for edit in staged if edit.path in hidden_paths)} - {""}
    if not blobs:
        return blobs
    current = [*_index_entries(git, "--stage"), *((edit.path, edit.old) for edit in staged)]
    sharing = [(path, blob) for path, blob in current if blob in blobs]
    hidden_paths = judge({path for path, _ in sharing})
    for path, blob in sharing:
        if is_readable(path, blob) if path in hidden_paths else os.path.lexists(os.path.join(top, path)):
            blobs.discard(blob)
    return blobs - {object_id("blob", b"", object_format) for object_format in ("sha1", "sha256")}


def is_content_of(file: str, blob: str) -> bool:
    return object_id("blob", read_bytes(file, follow=False), "sha1" if len(blob) == 40 else "sha256") == blob


def _commits_in(raw_diff: str) -> Iterator[list[Edit]]:
    """Parses `--raw -z`, in which a line has a colon, a mode and an id for each parent, and then the result's."""
    edits: list[Edit] = []
    fields = iter(raw_diff.split("\0"))
    for field in fields:
        line = field.rpartition("\n")[2]  # a pair of trees is announced on a line of its own
        if line != field or not line.startswith(":"):
            yield edits
            edits = []
        if line.startswith(":"):
            words = line.lstrip(":").split()
            sides = len(words) // 2
            old = _blob(words[0], words[sides])
            new = _blob(words[sides - 1], words[-2])
            edits.append(Edit(next(fields), old, new))
    yield edits


def _blob(mode: str, name: str) -> str:
    return name if mode != _SUBMODULE_MODE and name.strip("0") else ""


def _index_entries(git: Git, which: str) -> Iterator[tuple[str, str]]:
    for entry in git.output("ls-files", "-z", which).split("\0")[:-1]:
        details, _, path = entry.partition("\t")
        mode, name, _ = details.split()
        if mode != _SUBMODULE_MODE:
            yield path, name
