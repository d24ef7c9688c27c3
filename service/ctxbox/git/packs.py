"""The laptop's own packs of one repository's objects, which hold what its mirrors may have and nothing else.

An object is packed once. So a server that has a pack needs none of it again, whatever `git gc` does to the repository
and however many worktrees it has.
"""

import contextlib
import itertools
import json
import os
import posixpath
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ctxbox.base.turns import turn_at
from ctxbox.git.program import Git
from ctxbox.git.survey import Judge, Survey

PACK_BYTES = 16 * 2**20  # when a blob becomes hidden, the rest of its pack has to travel again
MAX_PACKS = 400  # git slows with many, so beyond this the smaller half are made into one
_ENDINGS = (".pack", ".idx")
_TABLES = (
    "packs (number INTEGER PRIMARY KEY AUTOINCREMENT, name, size)",
    "objects (id, pack, path, PRIMARY KEY (id, pack)) WITHOUT ROWID",
    "checkouts (name PRIMARY KEY, basis, packed)",
)


class Packed(NamedTuple):
    """How far one checkout's history has been packed: `packs` hold all that `tips` reach, but for `withheld`."""

    survey: Survey
    tips: Collection[str] = ()
    withheld: Collection[str] = ()
    packs: Collection[int] = ()


class _Object(NamedTuple):
    family: tuple[bool, str, str]  # may be withheld, kind, file name: within a family, git stores differences
    id: str
    path: str
    size: int

    def blob_path(self) -> bytes:
        """The path for which it is packed. Only a blob's is recorded."""
        _, kind, _ = self.family
        return self.path.encode(errors="surrogateescape") if kind == "blob" else b""


class Packs:
    """For use under `open_packs`, which keeps other processes out."""

    def __init__(self, folder: str, database: sqlite3.Connection) -> None:
        self._folder = folder
        self._database = database

    def progress(self, checkout: str, basis: str, judge: Judge) -> Packed:
        """Where to go on from: this checkout's last state, or another worktree's, if it has the same basis.

        Under new rules, a blob that was packed for a path that is now hidden is hidden, reachable or not.
        """
        query = "SELECT packed FROM checkouts WHERE basis = ? ORDER BY name = ? DESC, rowid DESC"
        if row := self._database.execute(query, (basis, checkout)).fetchone():
            survey, *rest = json.loads(row[0])
            return Packed(Survey(*survey), *rest)
        rows = self._database.execute("SELECT id, path FROM objects WHERE length(path)")
        blobs = [(name.hex(), path.decode(errors="surrogateescape")) for name, path in rows]
        hidden_paths = judge({path for _, path in blobs})
        return Packed(Survey(hidden_blobs=[name for name, path in blobs if path in hidden_paths]))

    def save(self, checkout: str, basis: str, packed: Packed) -> None:
        row = (checkout, basis, json.dumps(packed))
        self._database.execute("INSERT OR REPLACE INTO checkouts VALUES (?, ?, ?)", row)

    def bring_up_to(self, git: Git, earlier: Packed, wanted: Packed, more: dict[str, str]) -> Packed:
        """`wanted` with its packs, which are made as needed. `more` are blobs that no tip reaches, with their paths."""
        withheld = set(wanted.withheld)
        usable = self._usable(earlier.packs) - {pack for blob in withheld for pack in self._holders(blob)}
        packs = usable.intersection(earlier.packs)
        goes_on = len(packs) == len(earlier.packs) and withheld.issuperset(earlier.withheld)
        range_ = [*wanted.tips, *(f"^{tip}" for tip in earlier.tips if goes_on)]
        listing = git.output(
            "rev-list", "--objects", "--missing=allow-any", "--ignore-missing", "--stdin", lines=range_
        )
        paths = more | dict(line.partition(" ")[::2] for line in listing.split("\n")[:-1])
        unpacked = []
        for name in paths.keys() - withheld:
            holders = usable.intersection(self._holders(name)) if usable else usable
            if not holders:
                unpacked.append(name)
            elif holders.isdisjoint(packs):
                packs.add(max(holders))
        may_be_withheld = set(wanted.survey.hidden_blobs)
        objects = [
            _Object((name in may_be_withheld, kind, posixpath.basename(paths[name])), name, paths[name], int(size))
            for name, kind, size in git.describe(unpacked, "%(objectname) %(objecttype) %(objectsize:disk)")
        ]
        order = {name: place for place, name in enumerate(paths)}  # git reads a pack fastest in this one
        for batch in _batches(objects):
            packs.add(self._pack(git, sorted(batch, key=lambda each: order[each.id])))
        return wanted._replace(packs=sorted(packs))

    def files(self, packs: Collection[int]) -> list[str]:
        names = [name for number, name in self._database.execute("SELECT number, name FROM packs") if number in packs]
        return [f"{self._folder}/{name}{ending}" for name in names for ending in _ENDINGS]

    def _holders(self, name: str) -> list[int]:
        rows = self._database.execute("SELECT pack FROM objects WHERE id = ?", (bytes.fromhex(name),))
        return [pack for (pack,) in rows]

    def _usable(self, in_use: Collection[int]) -> set[int]:
        """The packs that are still there, once the smaller half have gone if there are too many."""
        sizes = self._database.execute("SELECT number, name FROM packs ORDER BY size").fetchall()
        if len(in_use) > MAX_PACKS:
            for number, _ in sizes[: len(sizes) // 2]:
                for file in self.files([number]):
                    Path(file).unlink(missing_ok=True)
                self._database.execute("DELETE FROM packs WHERE number = ?", (number,))
            self._database.execute("DELETE FROM objects WHERE pack NOT IN (SELECT number FROM packs)")
        present = set(os.listdir(self._folder))
        return {number for number, name in sizes if all(name + ending in present for ending in _ENDINGS)}

    def _pack(self, git: Git, objects: list[_Object]) -> int:
        command = ("-c", "pack.writeReverseIndex=false", "pack-objects", "--quiet", "--delta-base-offset")
        lines = (f"{each.id} {each.path}".partition("\n")[0] for each in objects)
        name = "pack-" + git.output(*command, f"{self._folder}/pack", lines=lines).strip()
        for ending in _ENDINGS:
            os.chmod(f"{self._folder}/{name}{ending}", 0o600)  # Windows would refuse to delete it
        size = os.path.getsize(f"{self._folder}/{name}.pack")
        number = self._database.execute("INSERT INTO packs VALUES (NULL, ?, ?)", (name, size)).lastrowid or 0
        rows = sorted((bytes.fromhex(each.id), number, each.blob_path()) for each in objects)
        self._database.executemany("INSERT INTO objects VALUES (?, ?, ?)", rows)
        return number


@contextlib.contextmanager
def open_packs(folder: str) -> Iterator[Packs]:
    """Nothing is recorded unless it ends well."""
    os.makedirs(folder, mode=0o700, exist_ok=True)
    try:
        with turn_at(f"{folder}/contents") as database:
            for table in _TABLES:
                database.execute(f"CREATE TABLE IF NOT EXISTS {table}")
            yield Packs(folder, database)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            os.unlink(f"{folder}/contents")
        raise


def _batches(objects: Iterable[_Object]) -> Iterator[list[_Object]]:
    """The objects of each pack. A blob that is at a hidden path too may soon be withheld, so those go apart."""
    for _, alike in itertools.groupby(sorted(objects), key=lambda each: each.family[0]):
        batch: list[_Object] = []
        size = 0
        for _, family in itertools.groupby(alike, key=lambda each: each.family):
            if size > PACK_BYTES:
                yield batch
                batch = []
                size = 0
            members = list(family)
            batch += members
            size += sum(each.size for each in members)
        yield batch
