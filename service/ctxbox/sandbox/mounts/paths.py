"""Turns a path that an agent names into one in the sandbox. The sandbox does the reading, so its mounts decide."""

import contextlib
import os
import posixpath

from ctxbox.base import text
from ctxbox.base.errors import DeniedError, InvalidInputError
from ctxbox.sandbox.mounts.view import WORKSPACE, View
from ctxbox.workspace.host_paths import is_within
from ctxbox.workspace.rule_files import fault_note

ELSEWHERE = "For another worktree, run `ctxbox exec LANGUAGE SCRIPT_FILE` in your own shell, from its folder."

_MAX_PATH_BYTES = 4096


def place_in(view: View, path: str) -> str:
    """`path` is relative to the workspace, or absolute under either of its names."""
    if view.name is None:
        raise InvalidInputError(view.notice)
    if not path or path != text.clean(path) or text.size(path) > _MAX_PATH_BYTES:
        raise InvalidInputError(f"a path is 1 to {_MAX_PATH_BYTES} bytes of text")
    place = posixpath.normpath(posixpath.join(view.name, path))
    top = next((top for top in (view.name, WORKSPACE) if is_within(place, top)), None)
    if top is None:
        raise DeniedError(f"{path} is outside the workspace ({view.name}); read it with your own tools. {ELSEWHERE}")
    relative = posixpath.relpath(place, top)
    if any(is_within(relative, hidden) for hidden in view.hidden):
        refusal = f"{path} is hidden from scripts: it is a secret file, or the project's or agent's settings hide it"
        raise DeniedError(f"{refusal}. {fault_note(view.faults)}" if view.faults else refusal)
    return posixpath.normpath(f"{WORKSPACE}/{relative}")


def size_at(view: View, place: str) -> int:
    """The size of the file at a path from `place_in`, or 0 if that cannot be told from inside the workspace."""
    path = os.path.realpath(f"{view.local}{place.removeprefix(WORKSPACE)}")
    with contextlib.suppress(OSError):
        if view.local and is_within(path, view.local):
            return os.path.getsize(path)
    return 0
