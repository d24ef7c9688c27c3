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


def survey_history(git: Git, tips: Iterable[str], judge: Judge, earlier: Survey, object_format: str) -> Survey:
    """Adds to an earlier survey all that `tips` reach."""
    peeled = git.describe((f"{tip}^{{}}" for tip in tips), "%(objectname) %(objecttype)")
    trees = [name for name, kind in peeled if kind == "tree"]
    commits = [name for name, kind in peeled if kind == "commit"]
    while True:
        wanted = [*commits, *(f"^{head}" for head in earlier.heads)]
        walk = git.output("rev-list", "--ignore-missing", "--parents", "--stdin", lines=wanted)
        families = [line.split() for line in walk.splitlines()]
        new_commits = [family[0] for family in families]
        heads = {*earlier.heads, *new_commits} - {parent for family in families for parent in family[1:]}
        try:
            blobs, moved = _hidden_in(git, new_commits, trees, judge, earlier, object_format)
        except GitError:  # a partial clone may have the trees of only some commits
            held = git.describe((f"{commit}^{{tree}}" for commit in new_commits), "%(objectname)")
            blobs, moved = _hidden_in(git, [], [*trees, *(tree for (tree,) in held)], judge, earlier, object_format)
            heads = set(earlier.heads)
        if moved.issubset(earlier.former_paths):
            return Survey(sorted(heads), sorted(blobs.union(earlier.hidden_blobs)), earlier.former_paths)
        earlier = Survey((), earlier.hidden_blobs, sorted(moved.union(earlier.former_paths)))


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


def _hidden_in(
    git: Git, commits: list[str], trees: list[str], judge: Judge, earlier: Survey, object_format: str
) -> tuple[set[str], set[str]]:
    """The blobs that these bring to hidden paths, and the visible paths from which one was moved there."""
    empty_tree = object_id("tree", b"", object_format)
    empty_blob = object_id("blob", b"", object_format)
    lines = [*commits, *(f"{empty_tree} {tree}" for tree in trees)]
    hidden_paths = set(earlier.former_paths)
    judged = set(hidden_paths)
    blobs: set[str] = set()
    moved: set[str] = set()
    for start in range(0, len(lines), _COMMITS_AT_ONCE):
        # With -c, a merge lists only what none of its parents has.
        batch = lines[start : start + _COMMITS_AT_ONCE]
        diffs = list(_commits_in(git.output("diff-tree", "--stdin", "--root", "-c", *_RAW_DIFF, lines=batch)))
        unjudged = {edit.path for edits in diffs for edit in edits} - judged
        hidden_paths |= judge(unjudged)
        judged |= unjudged
        for edits in diffs:
            arrived = {edit.new for edit in edits if edit.path in hidden_paths} - {"", empty_blob}
            blobs |= arrived
            moved.update(edit.path for edit in edits if edit.old in arrived and not edit.new)
    return blobs, moved - hidden_paths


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
