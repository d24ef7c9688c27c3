"""What this machine knows of one mirror. Every client of the checkout shares it, and they take turns."""

import contextlib
import json
import marshal
import os
import shutil
import sqlite3
import time
from collections.abc import Collection, Container, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from ctxbox.base.home import home
from ctxbox.base.turns import turn_at
from ctxbox.client.sync.listing import Listing
from ctxbox.workspace.mirror.manifest import SCHEMA, Entry, Manifest
from ctxbox.workspace.mirror.wire import FILES, RecordKind

_FORMAT = 3  # raise it whenever a saved value, or a rule that produced one, changes its meaning
_UNUSED_SECONDS = 30 * 86400


@dataclass
class Summary:
    """All that is known beside the manifest and the listings."""

    mirror_id: str = field(default_factory=lambda: os.urandom(16).hex())
    version: str = ""
    revision: str = ""  # of the listings
    included: dict[str, float] = field(default_factory=dict)  # pattern: when a call last named it
    linked_secrets: list[str] = field(default_factory=list)
    uncertain: list[str] = field(default_factory=list)  # paths at which the mirror may not hold what the listings say


class Twin(NamedTuple):
    """Another mirror of the project on the same server, such as another worktree's."""

    mirror_id: str = ""
    digests: Container[bytes] = ()  # of its files


class SyncState:
    def __init__(self, project: str, server_key: str, folder_key: str, spare: int = 0) -> None:
        """Each `spare` number has a mirror and packs of its own, and so shares no lock with the others."""
        self._family = f"{project}.{server_key}"
        suffix = f"-{spare}" if spare else ""
        self._path = Path(home(), "mirrors", f"{self._family}.{folder_key}{suffix}.{_FORMAT}.state")
        self.cache_prefix = str(self._path.with_name(self._family + suffix))  # for what the project's mirrors share
        self._marker = self._path.with_suffix(".sending")
        self._revision = ""
        self._listings: dict[str, Listing] = {}

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Summary]:
        """Nothing is saved unless it ends well."""
        if not self._path.exists():
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            _remove_unused(self._path.parent)
        with turn_at(str(self._path), is_durable=False) as self._database:
            self._database.execute(SCHEMA)
            self._database.execute("CREATE TABLE IF NOT EXISTS listings (place BLOB PRIMARY KEY, listing)")
            self._database.execute("CREATE TABLE IF NOT EXISTS summary (id INTEGER PRIMARY KEY, summary)")
            self._database.execute("CREATE TABLE IF NOT EXISTS originals (path BLOB PRIMARY KEY, content)")
            self._database.execute("CREATE INDEX IF NOT EXISTS by_digest ON entries (digest)")
            self.manifest = Manifest(self._database)
            saved = self._database.execute("SELECT summary FROM summary").fetchone()
            summary = Summary(**json.loads(saved[0])) if saved else Summary()
            yield summary
            if (text := json.dumps(asdict(summary))) != (saved and saved[0]):
                self._database.execute("INSERT OR REPLACE INTO summary VALUES (1, ?)", (text,))

    def listings(self, summary: Summary) -> Mapping[str, Listing]:
        if summary.revision != self._revision:
            rows = self._database.execute("SELECT * FROM listings")
            self._listings = {os.fsdecode(place): Listing(*marshal.loads(listing)) for place, listing in rows}
            self._revision = summary.revision
        return self._listings

    def save_listings(self, summary: Summary, visited: Mapping[str, Listing], gone: Collection[str]) -> None:
        former = self.listings(summary)
        changed = {place: listing for place, listing in visited.items() if listing is not former.get(place)}
        if not (gone or changed):
            return
        rows = ((os.fsencode(place), marshal.dumps(tuple(listing))) for place, listing in changed.items())
        self._database.executemany("DELETE FROM listings WHERE place = ?", ((os.fsencode(place),) for place in gone))
        self._database.executemany("INSERT OR REPLACE INTO listings VALUES (?, ?)", rows)
        self._listings = self._listings | changed  # a new object, since other threads may be reading the old
        for place in gone:
            self._listings.pop(place, None)
        self._revision = summary.revision = os.urandom(8).hex()

    def file_with(self, digest: bytes) -> bytes | None:
        rows = self._database.execute("SELECT path, kind FROM entries WHERE digest = ?", (digest,))
        return next((path for path, kind in rows if kind in FILES), None)

    def twin(self) -> Twin:
        """The project's other mirror that was sent to last."""
        markers = set(self._path.parent.glob(f"{self._family}.*.{_FORMAT}.sending")) - {self._marker}
        with contextlib.suppress(OSError, sqlite3.Error):
            for marker in sorted(markers, key=os.path.getmtime, reverse=True):
                with contextlib.closing(sqlite3.connect(marker.with_suffix(".state"), timeout=1)) as database:
                    rows = database.execute("SELECT digest, kind FROM entries").fetchall()
                    if digests := {digest for digest, kind in rows if kind in FILES}:
                        (summary,) = database.execute("SELECT summary FROM summary").fetchone()
                        return Twin(json.loads(summary)["mirror_id"], digests)
        return Twin()

    def original(self, path: bytes) -> bytes:
        """What was last sent of a file that travels as patches."""
        row = self._database.execute("SELECT content FROM originals WHERE path = ?", (path,)).fetchone()
        return row[0] if row else b""

    def keep_originals(self, contents: Mapping[bytes, bytes]) -> None:
        self._database.executemany("INSERT OR REPLACE INTO originals VALUES (?, ?)", contents.items())

    def record(self, entries: Mapping[bytes, Entry]) -> None:
        for path, entry in entries.items():
            if entry.kind == RecordKind.REMOVED:
                self.manifest.remove(path)
        self.manifest.put(pair for pair in entries.items() if pair[1].kind != RecordKind.REMOVED)

    def adopt(self, theirs: Mapping[bytes, Entry]) -> set[bytes]:
        """Take the server's word for what the mirror holds. Returns the paths at which ours differed."""
        differing = {path for path, _ in dict(self.manifest).items() ^ theirs.items()}
        self._database.executemany("DELETE FROM entries WHERE path = ?", ((path,) for path in differing))
        self.manifest.put((path, theirs[path]) for path in differing if path in theirs)
        return differing

    def note_sending(self, version: str) -> None:
        """Outlasts a transaction that fails: the server may have taken an upload whose answer never came."""
        self._marker.write_text(version)

    def last_sent(self) -> str:
        try:
            return self._marker.read_text()
        except FileNotFoundError:
            return ""

    def discard_if_damaged(self, error: sqlite3.DatabaseError) -> bool:
        is_damaged = error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        if is_damaged:
            self._path.unlink(missing_ok=True)
        return is_damaged


def _remove_unused(folder: Path) -> None:
    for path in folder.iterdir():
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > _UNUSED_SECONDS:
                _remove(path)


def purge_sync_state(project: str | None) -> None:
    """Removes the names of the project's files, and the packs that were made of its history."""
    for path in Path(home(), "mirrors").glob(f"{project}.*" if project else "*"):
        _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
