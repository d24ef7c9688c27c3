"""Builds on the laptop the git folder that a mirror gets: refs, the index, and the objects that those reach.

Git is run only on that copy, whose config is ours, so nothing that the repository names can be executed.
"""

import contextlib
import hashlib
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ctxbox.base.small_files import read_bytes
from ctxbox.base.stamps import UNSETTLED, read_text, settled_stamp
from ctxbox.git.config import config_text, setting
from ctxbox.git.notices import replace_with_notices
from ctxbox.git.packs import Packed, Packs, open_packs
from ctxbox.git.program import Git
from ctxbox.git.repository import Repository
from ctxbox.git.settings import git_program
from ctxbox.git.survey import Judge, Surveyor, blobs_to_withhold, staged_edits, tips_of

_MAX_FILE_BYTES = 2**30
# What log, diff, status and `stash list` read. Hooks, other reflogs, FETCH_HEAD and the config stay behind: they can
# hold credentials. A folder's name ends in "/".
_COPIED = re.compile(
    r"(ORIG_|MERGE_|CHERRY_PICK_|REVERT_|REBASE_)?HEAD|BISECT_(START|LOG)|index|sharedindex\.[0-9a-f]+"
    r"|packed-refs|shallow|info/(attributes|sparse-checkout)?|(refs|reftable)/.*(?<!\.lock)|logs/(refs/(stash)?)?"
    r"|rebase-(merge|apply)/(head-name|onto|orig-head|interactive|done|git-rebase-todo|msgnum|end|stopped-sha|amend"
    r"|rebasing|applying|next|last)?|sequencer/(head|todo)?"
)


@dataclass(frozen=True)
class Policy:
    """Which of a repository's paths are hidden. Policies with equal keys judge alike."""

    key: str
    judge: Judge
    is_readable: Callable[[str, str], bool]  # see `blobs_to_withhold`


class Export:
    """One checkout's copy, at `folder`. `cache` holds the packs, which all the repository's worktrees share."""

    def __init__(self, repository: Repository, cache: str, name: str) -> None:
        self._repository = repository
        self._cache = cache
        self._name = name
        self.folder = f"{cache}/{name}"
        self._common = f"{self.folder}/{repository.common_place}"

    def update(self, policy: Policy) -> None:
        """Runs git only if the repository or the policy has changed. Raises `GitError` if git fails."""
        if self._is_current(policy.key):
            return
        with open_packs(f"{self._cache}/packs") as packs:
            if not self._is_current(policy.key):
                stamp = self._copy_files(policy.key)
                self._link(self._pack(packs, policy))
                Path(f"{self.folder}.stamp").write_text(stamp)

    def update_without_objects(self) -> None:
        if not self._is_current(""):
            stamp = self._copy_files("")
            self._link([])
            Path(f"{self.folder}.stamp").write_text(stamp)

    def pack_files(self) -> list[Path]:
        return sorted(Path(self._common, "objects/pack").iterdir())

    def _is_current(self, key: str) -> bool:
        return read_text(f"{self.folder}.stamp") == self._stamp(key, self._sources())

    def _sources(self) -> dict[str, os.DirEntry[str]]:
        """The repository's files and folders, by their paths in the copy."""
        repository = self._repository
        sources = dict(_entries(repository.git, _COPIED.fullmatch))
        if repository.common_place:  # that index is another worktree's
            shared = _entries(repository.common, lambda path: _COPIED.fullmatch(path) and not _is_index(path))
            sources |= {repository.common_place + path: entry for path, entry in shared}
        return sources

    def _stamp(self, key: str, sources: Mapping[str, os.DirEntry[str]]) -> str:
        """Differs whenever the copy would. A change that is too recent to trust gives one that never recurs."""
        stamps = {}
        for path, entry in sources.items():
            with contextlib.suppress(FileNotFoundError):
                stamps[path] = 1 if path.endswith("/") else settled_stamp(entry.stat(follow_symlinks=False))
        if UNSETTLED in stamps.values():
            return os.urandom(16).hex()
        return _digest(key, sorted(stamps.items()), self._fetched_later())

    def _fetched_later(self) -> list[str]:
        """A partial clone gains objects with no change to its refs. Each fetch leaves one of these files."""
        return sorted(path.name for path in Path(self._repository.common, "objects/pack").glob("*.promisor"))

    def _copy_files(self, key: str) -> str:
        """Makes the copy's refs and index equal the repository's. Returns their stamp."""
        Path(f"{self.folder}.stamp").unlink(missing_ok=True)
        sources = self._sources()
        stamp = self._stamp(key, sources)
        place = self._repository.common_place
        own = {f"{place}config": self._config(), **({"commondir": place} if place else {})}
        for folder in ("refs", "objects/pack"):
            os.makedirs(f"{self._common}{folder}", exist_ok=True)
        for path, entry in list(_entries(self.folder, lambda path: not path.startswith(f"{place}objects/")))[::-1]:
            if path not in sources and path not in (*own, place, f"{place}refs/"):
                os.rmdir(entry.path) if path.endswith("/") else os.unlink(entry.path)
        for path, text in own.items():
            _write(f"{self.folder}/{path}", text.encode(), 0)
        for path, entry in sources.items():
            if path.endswith("/"):
                os.makedirs(f"{self.folder}/{path}", exist_ok=True)
            else:
                content = read_bytes(entry.path, _MAX_FILE_BYTES, follow=False)
                _write(f"{self.folder}/{path}", content, entry.stat(follow_symlinks=False).st_mtime_ns)
        return stamp

    def _config(self) -> str:
        """Only how the repository is stored. A mirror gets another."""
        names = ("extensions.objectformat", "extensions.refstorage")
        formats = [(name, value) for name in names if (value := setting(self._repository.common, name))]
        return config_text([("core.repositoryformatversion", "1"), *formats])

    def _pack(self, packs: Packs, policy: Policy) -> list[str]:
        """Packs what is new, and adds the notices. Returns the files of all the packs that the copy needs."""
        repository = self._repository
        objects = f"{self._cache}/objects"  # git writes here, and reads the repository's as well
        os.makedirs(f"{objects}/pack", exist_ok=True)
        os.makedirs(f"{objects}/info", exist_ok=True)
        _write(f"{objects}/info/alternates", os.fsencode(f"{repository.common}/objects\n"), 0)
        git = Git(git_program(), self.folder, objects)
        basis = _digest(policy.key, read_bytes(f"{self._common}shallow", _MAX_FILE_BYTES), self._fetched_later())
        earlier = packs.progress(self._name, basis, policy.judge)
        tips = tips_of(git)
        staged = staged_edits(git, repository.object_format)
        survey = Surveyor(git, policy.judge, earlier.survey, repository.object_format).survey(tips)
        withheld = blobs_to_withhold(git, survey, staged, policy.judge, policy.is_readable, repository.top)
        notices = replace_with_notices(git, withheld, self._common)
        more = dict.fromkeys(notices, "") | {edit.new: edit.path for edit in staged if edit.new}
        packed = packs.bring_up_to(git, earlier, Packed(survey, tips, sorted(withheld)), more)
        packs.save(self._name, basis, packed)
        return packs.files(set(packed.packs))

    def _link(self, files: list[str]) -> None:
        wanted = {os.path.basename(file): file for file in files}
        for link in self.pack_files():
            if wanted.pop(link.name, None) is None:
                link.unlink()
        for name, file in wanted.items():
            os.link(file, f"{self._common}objects/pack/{name}")
        if self._fetched_later():  # tells git that what these packs lack is not damage
            for link in self.pack_files():
                link.with_suffix(".promisor").touch()


def _entries(top: str, is_wanted: Callable[[str], object], inner: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """The wanted files and folders, each folder before its contents. A link is neither: it could lead anywhere."""
    try:
        with os.scandir(f"{top}/{inner}") as listing:
            entries = list(listing)
    except FileNotFoundError:
        return
    for entry in entries:
        path = inner + entry.name
        if entry.is_dir(follow_symlinks=False) and is_wanted(f"{path}/"):
            yield f"{path}/", entry
            yield from _entries(top, is_wanted, f"{path}/")
        elif entry.is_file(follow_symlinks=False) and is_wanted(path):
            yield path, entry


def _is_index(path: str) -> bool:
    return path.startswith(("index", "sharedindex."))


def _write(file: str, content: bytes, mtime_ns: int) -> None:
    """Leaves a file alone if it is as wanted. Git compares the index's time with those of the working files."""
    with contextlib.suppress(FileNotFoundError):
        if os.stat(file).st_mtime_ns == mtime_ns and read_bytes(file, _MAX_FILE_BYTES) == content:
            return
    Path(file).write_bytes(content)
    os.utime(file, ns=(mtime_ns, mtime_ns))


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
