"""The checkouts that this machine has seen, and the project of each.

A project keeps the id that its first checkout's path gave it. The records lie outside every repository, one file for
each path and repository, so that a known checkout costs one read. Hooks that race work out the same answer.

A checkout stays in its project if it was moved, if it stands at the same path with the same origin, or if git's own log
shows that it was cloned on this machine from the same origin. A shared history or an origin alone proves nothing, since
files can say anything. So these start a new project: a move on a file system that keeps only whole seconds, a clone
without reflogs or in the reftable format, and a clone that is older than the first record.
"""

import json
import os
import time
from contextlib import suppress

from ctxbox.base.hashing import sha256_hex
from ctxbox.git.folders import records_folder, save_record
from ctxbox.git.identity import id_of_checkout
from ctxbox.git.origin import Origin

MAX_DEPARTED_CHECKOUTS = 1000


class _Checkout:
    def __init__(
        self, path: str, mark: str, origin: str, project: str, seen_at: float, reached: bool, joined: bool
    ) -> None:
        self.path = path
        self.mark = mark
        self.origin = origin
        self.project = project
        self.seen_at = seen_at  # for the first time at this path
        self.reached = reached  # its origin, which later clones may then join it by
        self.joined = joined  # its project, as a clone

    def is_there(self) -> bool:
        return os.path.isdir(self.path) and Origin(self.path).mark == self.mark


def project_of(repository: Origin) -> str:
    checkout = _load(_file(repository.path, repository.mark))
    if checkout is None:
        checkout = _first_sight(repository)
    elif checkout.origin != repository.origin:
        _change_origin(checkout, repository)
    elif checkout.reached or not repository.has_reached_origin():
        return checkout.project
    checkout.reached = checkout.reached or repository.has_reached_origin()
    _save(checkout)
    return checkout.project


def note_initialised(project: str) -> None:
    """Records that this user ran `ctxbox init` in the project, which a clone of a wired project cannot show."""
    save_record(os.path.join(records_folder(), f"{project}.initialised"), b"")


def was_initialised(project: str) -> bool:
    return os.path.exists(os.path.join(records_folder(), f"{project}.initialised"))


def _first_sight(repository: Origin) -> _Checkout:
    known = _known()
    _forget_oldest(known)
    current = list({(each.project, each.mark): each for each in known}.values())  # without the places they left
    checkout = _Checkout(repository.path, repository.mark, repository.origin, "", time.time(), False, False)
    if earlier := _moved(repository, current) or _replaced(repository, current):
        checkout.project = earlier.project
        checkout.reached = earlier.reached and earlier.origin == repository.origin
        checkout.joined = earlier.joined
    elif sibling := _cloned_again(repository, known):
        checkout.project = sibling.project
        checkout.joined = True
    else:
        checkout.project = _new_project(repository, known)
    return checkout


def _moved(repository: Origin, known: list[_Checkout]) -> _Checkout | None:
    """Its record from another path. While the original is still there, this is a copy and a project of its own."""
    same = (each for each in known if repository.mark and each.mark == repository.mark)
    return _latest([each for each in same if not each.is_there()])


def _replaced(repository: Origin, known: list[_Checkout]) -> _Checkout | None:
    """What stood at the same path, unless that came from somewhere else."""
    at_this_path = (each for each in known if each.path == repository.path)
    return _latest([each for each in at_this_path if each.origin in ("", repository.origin)])


def _cloned_again(repository: Origin, known: list[_Checkout]) -> _Checkout | None:
    """An earlier checkout of its origin, or the origin itself; for choice, one that has gone."""
    cloned_at = repository.cloned_at() if repository.origin else None
    # A clone from before the first record may have data under its own id, which joining would hide.
    if cloned_at is None or not known or cloned_at < known[0].seen_at:
        return None
    siblings = [each for each in known if repository.origin in (each.reached and each.origin, each.path)]
    return _latest([each for each in siblings if not each.is_there()] or siblings)


def _change_origin(checkout: _Checkout, repository: Origin) -> None:
    """A clone that is pointed elsewhere, as one of a template is, leaves the checkouts that it had joined."""
    checkout.origin = repository.origin
    checkout.reached = False
    if checkout.joined:
        others = [each for each in _known() if each.mark != checkout.mark]
        if any(each.project == checkout.project and each.is_there() for each in others):
            checkout.project = _new_project(repository, others)
            checkout.joined = False


def _new_project(repository: Origin, known: list[_Checkout]) -> str:
    by_path = id_of_checkout(repository.path)
    holders = [each for each in known if each.project == by_path]
    if not holders:
        return by_path
    return id_of_checkout(repository.path, salt=f"{repository.mark} after {holders[-1].seen_at}")


def _latest(checkouts: list[_Checkout]) -> _Checkout | None:
    return checkouts[-1] if checkouts else None


def _known() -> list[_Checkout]:
    """Oldest first."""
    try:
        names = os.listdir(records_folder())
    except OSError:
        return []
    files = [os.path.join(records_folder(), name) for name in names if name.endswith(".json")]
    return sorted(filter(None, map(_load, files)), key=lambda checkout: checkout.seen_at)


def _forget_oldest(known: list[_Checkout]) -> None:
    departed = [checkout for checkout in known if not os.path.isdir(checkout.path)]
    for checkout in departed[:-MAX_DEPARTED_CHECKOUTS]:
        with suppress(OSError):
            os.unlink(_file(checkout.path, checkout.mark))


def _load(file: str) -> _Checkout | None:
    try:
        with open(file, "rb") as content:
            return _Checkout(**json.load(content))
    except (OSError, ValueError, TypeError):
        return None


def _save(checkout: _Checkout) -> None:
    save_record(_file(checkout.path, checkout.mark), json.dumps(vars(checkout)).encode())


def _file(path: str, mark: str) -> str:
    name = sha256_hex(os.fsencode(f"{os.path.normcase(path)}\n{mark}"))[:24]
    return os.path.join(records_folder(), f"{name}.json")
