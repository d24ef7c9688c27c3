"""Events that wait for the server: one private file each, in a folder for each server and token.

A file's name gives its place in the order, its size and its rank, so that bounding the spool needs one listing.
"""

import os
import time
from contextlib import suppress

from ctxbox.base.home import home, write_private
from ctxbox.client.credentials import Login
from ctxbox.client.hook.markers import Markers, short_digest

LIMIT_EVENTS = 5000
LIMIT_BYTES = 16 * 1024 * 1024
LIMIT_AGE_SECONDS = 7 * 86_400
BACK_OFF_SECONDS = 30

_SUFFIXES = (".routine", ".event")  # in the order in which a full spool gives them up
_REJECTION_KEPT_SECONDS = 86_400


class Spool:
    def __init__(self, login: Login | None) -> None:
        owner = f"{login.url}\n{login.token}" if login else ""
        self.folder = os.path.join(spools_folder(), short_digest(owner))
        self._url = login.url if login else ""
        self._markers = Markers(self.folder)
        self._refusal = f"not-for-{short_digest(owner)}"  # marks other users' spools
        with suppress(OSError):
            for folder in (home(), spools_folder(), self.folder):
                os.makedirs(folder, mode=0o700, exist_ok=True)
            if login and not self._markers.has("login"):
                write_private(self._path("login"), f"{login.url}\n{_token_id(login.token)}".encode())

    def add(self, envelope: bytes, *, routine: bool) -> str | None:
        """The event's name, or None if the disk refuses it."""
        names = self.pending()
        stamp = max(time.time_ns(), int(names[-1][:20]) + 1 if names else 0)  # the clock may step back
        name = f"{stamp:020}-{os.urandom(4).hex()}-{len(envelope)}{_SUFFIXES[not routine]}"
        try:
            write_private(self._path(name), envelope)
        except OSError:
            return None
        count, total = len(names) + 1, sum(map(size_of, names)) + len(envelope)
        for old in (old for suffix in _SUFFIXES for old in names if old.endswith(suffix)):
            if count <= LIMIT_EVENTS and total <= LIMIT_BYTES:
                break
            self.remove(old)
            count, total = count - 1, total - size_of(old)
        return name

    def pending(self) -> list[str]:
        """Oldest first."""
        return _events_in(self.folder)

    def read(self, name: str) -> bytes:
        """Nothing, if another hook has delivered it meanwhile."""
        return _read(self._path(name))

    def remove(self, name: str) -> None:
        with suppress(OSError):
            os.unlink(self._path(name))

    def strays(self) -> dict[str, str]:
        """The folders with events for this server under another token that may be this user's, and that token's id."""
        found = {}
        for folder in _spool_folders():
            if folder == self.folder or Markers(folder).has(self._refusal):
                continue
            url, _, token_id = _read(os.path.join(folder, "login")).decode(errors="replace").partition("\n")
            if url == self._url and token_id and _events_in(folder):
                found[folder] = token_id
        return found

    def adopt(self, own_token_ids: list[str]) -> None:
        """Takes over the strays that are this user's. Their names keep them in order."""
        for folder, token_id in self.strays().items():
            if token_id not in own_token_ids:
                Markers(folder).make(self._refusal)
                continue
            for name in _events_in(folder):
                with suppress(OSError):
                    os.rename(os.path.join(folder, name), self._path(name))

    def note_trouble(self, message: str, *, silent: bool = False) -> None:
        with suppress(OSError):
            write_private(self._path("trouble"), message.encode())
            if silent:
                write_private(self._path("silent"), b"")
            else:
                self.remove("silent")

    def clear_trouble(self) -> None:
        for name in ("trouble", "silent", "warned"):
            self.remove(name)

    def trouble(self) -> str:
        """Why the last delivery failed, if it did."""
        return self.read("trouble").decode(errors="replace")

    def was_silent_recently(self) -> bool:
        """A refusal costs no time, so only silence earns a back-off."""
        return self._markers.age_seconds("silent") < BACK_OFF_SECONDS

    def note_rejection(self, message: str) -> None:
        if message != self.rejection():
            with suppress(OSError):
                write_private(self._path("rejection"), message.encode(errors="replace"))
            self._markers.make("rejection-unseen")

    def rejection(self) -> str:
        """Why the server dropped an event in the last day, if it did."""
        is_recent = self._markers.age_seconds("rejection") < _REJECTION_KEPT_SECONDS
        return self.read("rejection").decode(errors="replace") if is_recent else ""

    def claim_warning(self) -> str:
        """What the user has yet to be told: each outage once, and each cause of rejection once a day."""
        if self.trouble() and self._markers.make("warned"):
            return self.trouble()
        return self.rejection() if self._markers.take("rejection-unseen") else ""

    def lock(self) -> bool:
        """Keeps background senders from piling up. Order and exactly-once do not depend on it."""
        return self._markers.lock("lock")

    def unlock(self) -> None:
        self._markers.take("lock")

    def _path(self, name: str) -> str:
        return os.path.join(self.folder, name)


def size_of(name: str) -> int:
    return int(name.partition(".")[0].rpartition("-")[2])


def spools_folder() -> str:
    return os.path.join(home(), "spool")


def spooled_files() -> list[str]:
    """The path of every event on this machine, half-written ones too, whichever login it waits for."""
    paths = (os.path.join(folder, name) for folder in _spool_folders() for name in _listing(folder))
    return [path for path in paths if os.path.basename(path)[:20].isdigit()]


def remove_expired() -> None:
    oldest = time.time_ns() - LIMIT_AGE_SECONDS * 10**9
    for path in spooled_files():
        if int(os.path.basename(path)[:20]) < oldest:
            with suppress(OSError):
                os.unlink(path)


def _token_id(token: str) -> str:
    """The part of a token that names it, and is no secret."""
    parts = token.split("_")
    return parts[1] if len(parts) == 3 else ""


def _spool_folders() -> list[str]:
    return [os.path.join(spools_folder(), name) for name in _listing(spools_folder())]


def _events_in(folder: str) -> list[str]:
    return sorted(name for name in _listing(folder) if name.endswith(_SUFFIXES))


def _listing(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""
