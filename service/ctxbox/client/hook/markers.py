"""Small files by which hooks that run at once agree: exactly one can make a marker, and exactly one can take it."""

import os
import time
from contextlib import suppress

from ctxbox.base.hashing import sha256_hex
from ctxbox.base.home import home, write_private
from ctxbox.base.small_files import read_bytes

MOD_STARTED = "mod"  # a checkout's marker, which is written whenever a mod starts there
OWED_INDEX = "index"  # begins the name of a session's marker that holds an index for a subagent

_STALE_LOCK_SECONDS = 30
_SESSION_KEPT_SECONDS = 30 * 86_400


class Markers:
    def __init__(self, folder: str, prefix: str = "") -> None:
        self._folder = folder
        self._prefix = prefix

    def make(self, name: str) -> bool:
        """False if it was there already, or cannot be made."""
        try:
            for folder in (home(), self._folder):
                os.makedirs(folder, mode=0o700, exist_ok=True)
            os.close(os.open(self._path(name), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        except OSError:
            return False
        return True

    def take(self, name: str) -> bool:
        try:
            os.unlink(self._path(name))
        except OSError:
            return False
        return True

    def has(self, name: str) -> bool:
        return os.path.exists(self._path(name))

    def length(self, name: str) -> int:
        """The number that `set_length` left, or 0."""
        try:
            with open(self._path(name), "rb") as file:
                return int(file.read(20))
        except (OSError, ValueError):
            return 0

    def set_length(self, name: str, length: int) -> None:
        self.make(name)
        with suppress(OSError), open(self._path(name), "r+b") as file:
            file.write(b"%20d" % length)  # in place and at one width, so that no reader finds it empty

    def read(self, name: str) -> bytes:
        """What `write` left, or nothing."""
        return read_bytes(self._path(name))

    def write(self, name: str, text: str) -> None:
        self.make(name)
        with suppress(OSError):
            write_private(self._path(name), text.encode())

    def age_seconds(self, name: str) -> float:
        """Infinite, if it is not there."""
        try:
            return abs(time.time() - os.stat(self._path(name)).st_mtime)
        except OSError:
            return float("inf")

    def lock(self, name: str) -> bool:
        """Makes the marker, or takes it over from a holder that must have died."""
        if _STALE_LOCK_SECONDS < self.age_seconds(name) < float("inf"):
            self.take(name)
        return self.make(name)

    def _path(self, name: str) -> str:
        return os.path.join(self._folder, self._prefix + name)


def session_markers(agent: str, event: dict[str, object]) -> Markers:
    session = short_digest(f"{agent}\n{event.get('session_id')}")
    return Markers(_sessions_folder(), prefix=f"{session}.")


def checkout_markers(root: str) -> Markers:
    return Markers(_sessions_folder(), prefix=f"{short_digest(root)}.")


def remove_old_session_markers() -> None:
    oldest = time.time() - _SESSION_KEPT_SECONDS
    with suppress(OSError), os.scandir(_sessions_folder()) as markers:
        for marker in markers:
            if marker.stat().st_mtime < oldest:
                os.unlink(marker)


def remove_owed_indexes() -> None:
    """They quote the agent, and cannot be told apart by project. The next compaction makes up for one that is lost."""
    with suppress(OSError), os.scandir(_sessions_folder()) as markers:
        for marker in markers:
            if f".{OWED_INDEX}." in marker.name:
                os.unlink(marker)


def short_digest(text: str) -> str:
    return sha256_hex(text.encode(errors="replace"))[:24]


def _sessions_folder() -> str:
    return os.path.join(home(), "compactions")
