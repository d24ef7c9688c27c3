"""One mirror on disk. Its `head` file vouches for its tree, and is absent while the tree is changing."""

import contextlib
import json
import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import IO

import zstandard

from ctxbox.base.errors import InvalidInputError
from ctxbox.workspace.mirror.damage import is_whole
from ctxbox.workspace.mirror.fingerprint import boot_id
from ctxbox.workspace.mirror.manifest import BLOCK_BYTES, Manifest, connect
from ctxbox.workspace.mirror.placeholders import Placeholders, load_placeholders, save_placeholders
from ctxbox.workspace.mirror.staging import Staging
from ctxbox.workspace.mirror.wire import FILES, MAX_ENTRIES, Reader

_FORMAT = 2  # a mirror of another format is dropped; those of the first held hidden files in git's history
_KEPT_VERSIONS = 256
_OVERHEAD_BYTES = 2**20  # so that the quota also limits the number of mirrors
_found_whole: set[tuple[str, str]] = set()  # (mirror, boot that wrote it)


class WrongBaseError(Exception):
    """The upload was made against a version that the mirror is not at."""


@dataclass(frozen=True)
class Head:
    project: str = ""
    versions: tuple[str, ...] = ("",)  # oldest first; a call made at any of them may see the newest
    entries: int = 0
    size: int = 0
    written: float = 0
    boot: str = ""  # of the machine that wrote it
    format: int = 1

    @property
    def cost_bytes(self) -> int:
        return _OVERHEAD_BYTES + self.size + self.entries * BLOCK_BYTES


class MirrorFolder:
    """Whoever changes or exports it holds its user's lock."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.tree = f"{path}/tree"
        self._placeholders_file = f"{path}/placeholders"

    def head(self) -> Head | None:
        try:
            with open(f"{self.path}/head", "rb") as file:
                fields = json.load(file)
            head = Head(**fields | {"versions": tuple(fields["versions"])})
        except (OSError, ValueError, TypeError, KeyError):
            return None
        return head if head.format == _FORMAT and os.path.isdir(self.tree) else None

    def needs_check(self, head: Head) -> bool:
        """Another boot is another node that shares the volume, or one that may have ended in a power cut."""
        return head.boot != boot_id() and (self.path, head.boot) not in _found_whole

    def remove_if_damaged(self) -> None:
        head = self.head()
        if head is None or not self.needs_check(head):
            return
        with contextlib.suppress(WrongBaseError), self._database() as database:
            if is_whole(self.tree, Manifest(database), entries=head.entries, written=head.written):
                save_placeholders(Manifest(database), self._placeholders_file)
                _found_whole.add((self.path, head.boot))
            else:
                self.remove()

    def placeholders(self) -> Placeholders:
        return load_placeholders(self._placeholders_file)

    def exists(self) -> bool:
        return os.path.isdir(self.path)

    def touch(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.utime(self.path)

    def idle_seconds(self) -> float:
        return time.time() - os.stat(self.path).st_mtime

    def remove(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(f"{self.path}/head")
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(self.path)

    def export(self, out: IO[bytes]) -> None:
        """As zstd-compressed lines of JSON: the version, then each entry."""
        self.remove_if_damaged()
        head = self.head()
        with zstandard.ZstdCompressor(level=1).stream_writer(out, closefd=False) as lines:
            lines.write(json.dumps(head.versions[-1] if head else "").encode())
            if head:
                with self._database() as database:
                    for path, entry in Manifest(database):
                        lines.write(b"\n" + json.dumps([path.decode("latin-1"), *entry[:3], entry[3].hex()]).encode())

    def files_by_digest(self) -> dict[bytes, bytes]:
        """Where each of its files lies, by the file's digest in hexadecimal."""
        self.remove_if_damaged()
        tree = os.fsencode(os.path.realpath(self.tree))
        if self.head() is None:
            return {}
        with self._database() as database:
            files = ((path, entry) for path, entry in Manifest(database) if entry.kind in FILES)
            return {entry.digest.hex().encode(): os.path.join(tree, path) for path, entry in files}

    def update(
        self,
        upload: IO[bytes],
        *,
        base: str,
        version: str,
        project: str,
        quota_bytes: int,
        fit: Callable[[int], None],
        twin: "MirrorFolder | None",
    ) -> None:
        """All or nothing. `fit` is given what the mirror would cost, and raises if there is no room for that.

        `twin` is another of the user's mirrors, from which the upload may take files.
        """
        self.remove_if_damaged()
        former = self.head()
        head = former or Head()
        if base != head.versions[-1]:
            raise WrongBaseError
        scratch = f"{self.path}/staging"
        twin_files = twin.files_by_digest() if twin else {}
        if former is None:
            self.remove()
            os.makedirs(self.tree)
            os.chmod(self.tree, 0o755)
        shutil.rmtree(scratch, ignore_errors=True)
        os.mkdir(scratch)
        try:
            with self._database() as database:
                database.execute("BEGIN")
                staging = Staging(self.tree, scratch, Manifest(database), quota_bytes, twin_files)
                staging.unpack(Reader(upload))
                versions = (*filter(None, head.versions), version)[-_KEPT_VERSIONS:]
                head = Head(project, versions, head.entries + staging.entries, head.size + staging.size)
                if head.entries > MAX_ENTRIES:
                    raise InvalidInputError(f"a mirror holds at most {MAX_ENTRIES:,} files and folders")
                fit(head.cost_bytes)
                if former:
                    os.unlink(f"{self.path}/head")
                staging.move_in()
                if staging.changes_placeholders:
                    save_placeholders(Manifest(database), self._placeholders_file)
                database.execute("COMMIT")
            with open(f"{scratch}/head", "w") as file:
                file.write(json.dumps(asdict(replace(head, written=time.time(), boot=boot_id(), format=_FORMAT))))
            os.rename(file.name, f"{self.path}/head")
        except BaseException:
            if self.head() is None:
                self.remove()
            raise
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    @contextlib.contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with contextlib.closing(connect(f"{self.path}/manifest")) as database:
                yield database
        except sqlite3.DatabaseError as error:
            self.remove()
            raise WrongBaseError from error
