"""A checkout's git folders and index, read directly: its config could make git itself run commands."""

import functools
import os
import re
import unicodedata
from collections.abc import Iterable

from ctxbox.base.small_files import read_bytes
from ctxbox.base.stamps import UNSETTLED, read_text, settled_stamp
from ctxbox.git.config import machine_settings, own_settings, user_folder
from ctxbox.git.files import config_for_sandbox, read_small_file
from ctxbox.git.folders import git_folder, shared_folder_if_own
from ctxbox.git.index import Times, id_length, parse_index, times_of

_SECOND_NS = 10**9
_MAX_INDEX_BYTES = 2**30
# A mirror's files keep their times and sizes but not their inodes, and git could not save a refreshed index there.
_MIRROR_CONFIG = "[core]\n\tbare = false\n\tcheckstat = minimal\n\ttrustctime = false\n\tsafecrlf = false\n"
_LINE_ENDING_SETTINGS = ("autocrlf", "eol")  # often set for the whole machine

# What log, diff, status and `stash list` read. Hooks, other reflogs, FETCH_HEAD and the config stay behind: they can
# hold credentials.
_MIRRORED = re.compile(
    r"((ORIG_|MERGE_|CHERRY_PICK_|REVERT_|REBASE_)?HEAD|BISECT_(START|LOG)|index|sharedindex\.[0-9a-f]+"
    r"|packed-refs|shallow|info/(attributes|sparse-checkout)?|(refs|reftable)/.*(?<!\.lock)|logs/(refs/(stash)?)?"
    r"|rebase-(merge|apply)/(head-name|onto|orig-head|interactive|done|git-rebase-todo|msgnum|end|stopped-sha|amend"
    r"|rebasing|applying|next|last)?|sequencer/(head|todo)?"
    r"|objects/([0-9a-f]{2}/[0-9a-f]*|pack/([a-z]+-[0-9a-f]+\.(pack|idx|promisor))?)?)"
)


class Repository:
    """`git` has this checkout's own HEAD and index. `common` has the objects, and differs in a linked worktree."""

    def __init__(self, top: str, git: str, common: str) -> None:
        self.top = top
        self.git = git
        self.common = common
        try:
            status = os.stat(f"{git}/index")
            self.index_stamp, self._indexed_at = settled_stamp(status), status.st_mtime_ns // _SECOND_NS
        except OSError:
            self.index_stamp, self._indexed_at = 1, 0
        if self.index_stamp == UNSETTLED:
            self.index_stamp = int.from_bytes(os.urandom(7))

    def tracks(self, path: str) -> bool:
        """That file, or anything in that folder."""
        relative = self._as_indexed(path)
        return relative in self._index or relative in self._tracked_folders

    def looks_unchanged_wrongly(self, path: str, status: os.stat_result) -> bool:
        """Whether a git that compares only sizes and whole seconds would miss a change to the file."""
        seconds = status.st_mtime_ns // _SECOND_NS
        if seconds >= self._indexed_at:
            return False  # git compares the content of whatever is no older than the index
        times = self._index.get(self._as_indexed(path))
        return times is not None and times[2] in (seconds, -1) and times != times_of(status)

    @property
    def composes_names(self) -> bool:
        """Git on a Mac records `é` as one character, though the disk may spell it as two."""
        return self._settings.get("core.precomposeunicode", "").lower() == "true"

    def excludes(self) -> str:
        """The ignore rules that lie outside the tree, weakest first."""
        personal = self._named_file(self._settings, "excludesfile", "ignore")
        return f"{personal}\n{read_text(f'{self.common}/info/exclude')}"

    def files_for_mirror(self, place: str) -> dict[str, bytes]:
        """What stands in for this machine's settings. `place` is where `common` is mirrored, from the top."""
        config = config_for_sandbox(read_text(f"{self.common}/config")) + _MIRROR_CONFIG
        for key in _LINE_ENDING_SETTINGS:
            if (value := self._settings.get(f"core.{key}", "")).isalnum():
                config += f"\t{key} = {value}\n"
        # Not what the repository's own config names: that could have any file on this machine uploaded.
        excludes = self._named_file(self._machine_settings, "excludesfile", "ignore")
        files = {"info/exclude": f"{excludes}\n{read_small_file(f'{self.common}/info/exclude')}"}
        if attributes := self._named_file(self._machine_settings, "attributesfile", "attributes"):
            files["info/personal-attributes"] = attributes
            config += f"\tattributesfile = {place}info/personal-attributes\n"
        return {name: text.encode() for name, text in (files | {"config": config}).items()}

    def _named_file(self, settings: dict[str, str], key: str, default_name: str) -> str:
        named = settings.get(f"core.{key}") or f"{user_folder()}/{default_name}"
        return read_text(os.path.join(self.top, os.path.expanduser(named)))

    def _as_indexed(self, path: str) -> str:
        relative = path[len(self.top) :].replace(os.sep, "/").lstrip("/")
        return unicodedata.normalize("NFC", relative) if not relative.isascii() and self.composes_names else relative

    @functools.cached_property
    def _machine_settings(self) -> dict[str, str]:
        return machine_settings(self.common)

    @functools.cached_property
    def _settings(self) -> dict[str, str]:
        return self._machine_settings | own_settings(self.common)

    @functools.cached_property
    def _index(self) -> dict[str, Times]:
        id_bytes = id_length(self._settings.get("extensions.objectformat", ""))
        entries, rest = parse_index(read_bytes(f"{self.git}/index", _MAX_INDEX_BYTES), id_bytes)
        if (mark := rest.find(b"link", 0, 64)) >= 0:  # a split index keeps most entries in a second file
            shared = f"{self.git}/sharedindex.{rest[mark + 8 : mark + 8 + id_bytes].hex()}"
            paths, _ = parse_index(read_bytes(shared, _MAX_INDEX_BYTES), id_bytes)
            return dict.fromkeys(paths, (-1, -1, -1, -1)) | entries  # their times may have been replaced
        return entries

    @functools.cached_property
    def _tracked_folders(self) -> set[str]:
        folders: set[str] = set()
        for path in self._index:
            while (path := path.rpartition("/")[0]) and path not in folders:
                folders.add(path)
        return folders


def find_repository(top: str) -> Repository | None:
    """A `.git` file counts only if its target belongs to `top`, or a project could have any repository uploaded."""
    marker = f"{top}/.git"
    if os.path.islink(marker):
        return None
    repository = Repository(top, marker, marker) if os.path.isdir(marker) else _linked_repository(top)
    return repository if repository and os.path.isfile(f"{repository.git}/HEAD") else None


def _linked_repository(top: str) -> Repository | None:
    git = os.path.realpath(git_folder(top))
    common = shared_folder_if_own(os.path.realpath(top), git)
    return Repository(top, git, common) if common else None


def mirrored_names(inner: str, names: Iterable[str], *, is_shared: bool) -> list[str]:
    """`inner` is the folder's path in a git folder. A shared one's index belongs to another worktree."""
    wanted = [name for name in names if _MIRRORED.fullmatch(inner + name)]
    return [name for name in wanted if "index" not in name] if is_shared and not inner else wanted
