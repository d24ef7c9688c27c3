"""A checkout's git folders and index, as a mirror needs to know them before every call."""

import contextlib
import functools
import os
import time
import unicodedata
import zlib
from collections import Counter
from collections.abc import Callable, Iterator

from ctxbox.base.errors import UnavailableError
from ctxbox.base.small_files import read_bytes
from ctxbox.base.stamps import UNSETTLED, read_text, settled_stamp, stamp_of
from ctxbox.git.config import config_for_sandbox, config_text, setting
from ctxbox.git.files import read_small_file
from ctxbox.git.folders import git_folder, shared_folder_if_own
from ctxbox.git.gaps import borrowed_object_folders
from ctxbox.git.index import Times, id_length, parse_index, times_of
from ctxbox.git.settings import Settings, settings_of, user_folder
from ctxbox.protocol.git_settings import SHARED_SETTINGS

_SECOND_NS = 10**9
_MAX_INDEX_BYTES = 2**30
# A mirror's files keep their times and sizes but not their inodes, and git could not save a refreshed index there.
_MIRROR_CONFIG = "[core]\n\tbare = false\n\tcheckstat = minimal\n\ttrustctime = false\n\tsafecrlf = false\n"
_STALE_LOCK_SECONDS = 60  # a git that crashed leaves its lock behind
WAIT_SECONDS = _STALE_LOCK_SECONDS + 5
_POLL_SECONDS = 0.01


class Repository:
    """`git` has this checkout's own HEAD and index. `common` has the objects, and differs in a linked worktree."""

    def __init__(self, top: str, git: str, common: str) -> None:
        self.top = top
        self.git = git
        self.common = common
        self.common_place = "" if common == git else "common/"  # where a mirror has that, inside its `.git`
        self._position = self._current_position()
        try:
            status = os.stat(f"{git}/index")
            self.index_stamp, self._indexed_at = settled_stamp(status), status.st_mtime_ns // _SECOND_NS
        except OSError:
            self.index_stamp, self._indexed_at = 1, 0
        if self.index_stamp == UNSETTLED:
            self.index_stamp = int.from_bytes(os.urandom(7))

    def is_steady(self) -> bool:
        """Whether git has left the working files alone since this object was made."""
        return self._position is not None and self._position == self._current_position()

    def wait_for_git(self, deadline: float, is_cancelled: Callable[[], bool]) -> None:
        """Returns once git is not changing the working files. `deadline` is on the monotonic clock."""
        while time.monotonic() < deadline and not is_cancelled():
            if not self._is_busy():
                return
            time.sleep(_POLL_SECONDS)
        raise UnavailableError(f"git kept changing the files in {self.top}, and nothing was run; try again")

    def _is_busy(self) -> bool:
        """Whether git is changing the working files. It then holds the index's lock, which it fills only at the end.

        A full lock that stays belongs to a commit that waits for its message.
        """
        try:
            lock = os.stat(f"{self.git}/index.lock")
        except OSError:
            return False
        return abs(time.time() - lock.st_mtime) < (1 if lock.st_size else _STALE_LOCK_SECONDS)

    def borrows_objects(self) -> bool:
        """Whether git would read objects from elsewhere, by which a project could have another one uploaded."""
        objects = f"{self.common}/objects"
        if os.path.islink(objects) or borrowed_object_folders(self.common):
            return True
        with contextlib.suppress(OSError), os.scandir(objects) as entries:
            return any(entry.is_symlink() for entry in entries)
        return False

    @functools.cached_property
    def object_format(self) -> str:
        return "sha256" if setting(self.common, "extensions.objectformat") == "sha256" else "sha1"

    def tracks(self, path: str) -> bool:
        """That file, or anything in that folder."""
        relative = self._as_indexed(path)
        return relative in self._index or relative in self._tracked_folders

    def entries_stamp(self, folder: str) -> int:
        """Changes whenever the index would change an answer of `tracks` or `looks_unchanged_wrongly` in that folder."""
        return self._entries_stamps[self._as_indexed(folder)] + 1  # 0 stands for a stamp that was never taken

    def looks_unchanged_wrongly(self, path: str, status: os.stat_result) -> bool:
        """Whether a git that compares only sizes and whole seconds would miss a change to the file."""
        seconds = status.st_mtime_ns // _SECOND_NS
        if seconds >= self._indexed_at:
            return False  # git compares the content of whatever is no older than the index
        times = self._index.get(self._as_indexed(path))
        return times is not None and times[2] in (seconds, -1) and times != times_of(status)

    def written_since_staged(self) -> Iterator[str]:
        """Finds the tracked files that were written after git last looked at them, by their paths from the top."""
        for path, (_, _, seconds, nanoseconds) in self._index.items():
            try:
                now = divmod(os.lstat(f"{self.top}/{path}").st_mtime_ns, _SECOND_NS)
            except OSError:
                continue
            # A split index gives us no times, and some builds of git record no nanoseconds.
            if seconds >= 0 and now != (seconds, nanoseconds or now[1]):
                yield path

    @property
    def composes_names(self) -> bool:
        """Git on a Mac records `é` as one character, though the disk may spell it as two."""
        return self._settings.all.get("core.precomposeunicode", "").lower() == "true"

    def excludes(self) -> str:
        """The ignore rules that lie outside the tree, weakest first."""
        personal = self._named_file(self._settings.all, "excludesfile", "ignore")
        return f"{personal}\n{read_text(f'{self.common}/info/exclude')}"

    def shared_settings(self) -> dict[str, str]:
        """Those that git in a sandbox needs to answer as it does here."""
        return {name: value for name, value in self._settings.all.items() if name in SHARED_SETTINGS}

    def personal_excludes(self) -> str:
        """The user's ignore rules. Not those that the repository's config names: that could be any file here."""
        return self._named_file(self._settings.machine, "excludesfile", "ignore")

    def files_for_mirror(self) -> dict[str, bytes]:
        """What stands in for this machine's settings, by paths inside the mirror's `.git`."""
        config = config_for_sandbox(read_text(f"{self.common}/config")) + _MIRROR_CONFIG
        settings = list(self.shared_settings().items())
        files = {"info/exclude": f"{self.personal_excludes()}\n{read_small_file(f'{self.common}/info/exclude')}"}
        if attributes := self._named_file(self._settings.machine, "attributesfile", "attributes"):
            files["info/personal-attributes"] = attributes
            settings.append(("core.attributesfile", f".git/{self.common_place}info/personal-attributes"))
        files["config"] = config + config_text(settings)
        return {self.common_place + name: text.encode(errors="replace") for name, text in files.items()}

    def _current_position(self) -> list[int] | None:
        """The stamps of the index and HEAD, or None while git is at work."""
        if self._is_busy():
            return None
        files = [f"{self.git}/{name}" for name in ("index", "HEAD")]
        return [stamp_of(os.stat(file)) for file in files if os.path.exists(file)]

    def _named_file(self, settings: dict[str, str], key: str, default_name: str) -> str:
        named = settings.get(f"core.{key}") or f"{user_folder()}/{default_name}"
        return read_text(os.path.join(self.top, os.path.expanduser(named)))

    def _as_indexed(self, path: str) -> str:
        relative = path[len(self.top) :].replace(os.sep, "/").lstrip("/")
        return unicodedata.normalize("NFC", relative) if not relative.isascii() and self.composes_names else relative

    @functools.cached_property
    def _settings(self) -> Settings:
        return settings_of(self.git, self.common)

    @functools.cached_property
    def _index(self) -> dict[str, Times]:
        id_bytes = id_length(self.object_format)
        entries, rest = parse_index(read_bytes(f"{self.git}/index", _MAX_INDEX_BYTES), id_bytes)
        if (mark := rest.find(b"link", 0, 64)) >= 0:  # a split index keeps most entries in a second file
            shared = f"{self.git}/sharedindex.{rest[mark + 8 : mark + 8 + id_bytes].hex()}"
            paths, _ = parse_index(read_bytes(shared, _MAX_INDEX_BYTES), id_bytes)
            return dict.fromkeys(paths, (-1, -1, -1, -1)) | entries  # their times may have been replaced
        return entries

    @functools.cached_property
    def _entries_stamps(self) -> Counter[str]:
        stamps: Counter[str] = Counter()
        for path, times in (dict.fromkeys(self._tracked_folders, (0, 0, 0, 0)) | self._index).items():
            recency = self._indexed_at if times[2] == -1 else times[2] >= self._indexed_at
            name = zlib.crc32(path.encode(errors="surrogateescape"))
            stamps[path.rpartition("/")[0]] += hash((name, times, recency))
        return stamps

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
