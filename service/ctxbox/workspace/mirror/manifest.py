"""What a mirror holds, path by path. Both ends keep one, in SQLite, so that one change costs one row."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ctxbox.workspace.mirror.wire import RecordKind

BLOCK_BYTES = 4096  # what an entry takes of the quota, beside its content
SCHEMA = "CREATE TABLE IF NOT EXISTS entries (path BLOB PRIMARY KEY, kind, size, mtime_ns, digest) WITHOUT ROWID"

_WITHIN = "path = ?1 OR (path > ?2 AND path < ?3)"


class Entry(NamedTuple):
    kind: int
    size: int = 0
    mtime_ns: int = 0
    digest: bytes = b""


def blank_entry(size: int, mtime_ns: int) -> Entry:
    """A blank takes no room, whatever size it shows."""
    return Entry(RecordKind.BLANK, 0, mtime_ns, size.to_bytes(8))


def connect(path: str) -> sqlite3.Connection:
    """With no implicit transactions, and no waiting for the disk: a manifest can always be rebuilt."""
    database = sqlite3.connect(path, isolation_level=None)
    try:
        database.execute("PRAGMA synchronous = OFF")
        database.execute(SCHEMA)
    except sqlite3.Error:
        database.close()
        raise
    return database


class Manifest:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def __iter__(self) -> Iterator[tuple[bytes, Entry]]:
        return ((row[0], Entry(*row[1:])) for row in self._database.execute("SELECT * FROM entries"))

    def get(self, path: bytes) -> Entry | None:
        row = self._database.execute("SELECT * FROM entries WHERE path = ?", (path,)).fetchone()
        return Entry(*row[1:]) if row else None

    def paths_of(self, kind: RecordKind) -> list[bytes]:
        return [path for (path,) in self._database.execute("SELECT path FROM entries WHERE kind = ?", (int(kind),))]

    def put(self, entries: Iterable[tuple[bytes, Entry]]) -> None:
        rows = ((path, int(kind), size, mtime_ns, digest) for path, (kind, size, mtime_ns, digest) in entries)
        self._database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", rows)

    def remove(self, path: bytes) -> tuple[int, int]:
        """Removes all below it too. Returns how many entries went, and their bytes."""
        bounds = (path, path + b"/", path + b"0")  # "0" is the character after "/"
        count, size = self._database.execute(
            f"SELECT count(*), total(size) FROM entries WHERE {_WITHIN}", bounds
        ).fetchone()
        self._database.execute(f"DELETE FROM entries WHERE {_WITHIN}", bounds)
        return count, int(size)
