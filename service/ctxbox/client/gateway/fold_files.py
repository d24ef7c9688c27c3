"""Where the gateway's folds lie on this machine: a folder for each project, and a file for each fold of a session."""

import glob
import hashlib
import os
import time
from contextlib import suppress

from ctxbox.base.home import home

_KEPT_SECONDS = 30 * 86400


def folder_of(project: str) -> str:
    return os.path.join(home(), "folds", name_of(project))


def name_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def has_folds(session: str) -> bool:
    return bool(_paths(None, session))


def purge_folds(project: str | None, session: str | None) -> None:
    """Of one project, one session, or with neither of all."""
    for path in _paths(project, session):
        with suppress(FileNotFoundError):
            os.unlink(path)


def expire_folds() -> None:
    for path in _paths(None, None):
        with suppress(OSError):
            if time.time() - os.stat(path).st_mtime > _KEPT_SECONDS:
                os.unlink(path)


def _paths(project: str | None, session: str | None) -> list[str]:
    folder = name_of(project) if project else "*"
    owner = name_of(session) if session else ""
    return glob.glob(os.path.join(glob.escape(home()), "folds", folder, f"*.{owner}*"))
