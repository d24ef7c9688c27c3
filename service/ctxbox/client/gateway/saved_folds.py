"""Folds on this machine's disk, so that they apply after a restart and while the server is away."""

import contextlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from ctxbox.base.home import write_private
from ctxbox.client.gateway.fold_files import folder_of, name_of
from ctxbox.folding.folds import UNFOLDED, Fold, latest_mark
from ctxbox.folding.history import History


@dataclass(frozen=True)
class Saved:
    fold: Fold = UNFOLDED
    is_inherited: bool = False  # from the session that this one was forked from, which holds its text
    used_at: float | None = None


class SavedFolds:
    """A file for each fold, named by its mark and its session."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def find(self, history: History, session: str) -> Saved:
        files: dict[str, str] = {}
        with contextlib.suppress(FileNotFoundError):
            for name in os.listdir(self._folder):
                mark, _, owner = name.partition(".")
                if not name.endswith(".tmp") and (mark not in files or owner == name_of(session)):
                    files[mark] = name
        while mark := latest_mark(history, files) or "":
            path = self._folder / files.pop(mark)
            with contextlib.suppress(OSError, ValueError, TypeError):  # a damaged one is passed over
                fold = Fold.from_json(json.loads(path.read_bytes()))
                used_at = path.stat().st_mtime
                os.utime(path)
                return Saved(fold, is_inherited=path != self._path(mark, session), used_at=used_at)
        return Saved()

    def save(self, fold: Fold, session: str) -> None:
        os.makedirs(self._folder, mode=0o700, exist_ok=True)
        write_private(str(self._path(fold.mark, session)), json.dumps(asdict(fold)).encode())

    def discard(self, fold: Fold, session: str) -> None:
        self._path(fold.mark, session).unlink(missing_ok=True)

    def _path(self, mark: str, session: str) -> Path:
        return self._folder / f"{mark}.{name_of(session)}"


def folds_of(project: str) -> SavedFolds:
    return SavedFolds(Path(folder_of(project)))
