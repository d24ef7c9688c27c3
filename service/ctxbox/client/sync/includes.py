"""Turns what a call names, in `include` or `path`, into gitignore patterns for the top of its checkout."""

import os
import re
from collections.abc import Sequence

from ctxbox.base.errors import InvalidInputError
from ctxbox.base.path_patterns import literal, rebased_lines
from ctxbox.base.paths import holds, way_down
from ctxbox.workspace.toolchains import USE_CTXBOX_RUN

_SANDBOX_PATH = "/workspace/"


def include_patterns(include: Sequence[str], folder: str, top: str) -> list[str]:
    """What names an existing path is that path, even with brackets in its name."""
    patterns: list[str] = []
    for text in include:
        _refuse_environment(text, folder)
        if named := named_places([text], folder, top):
            patterns += (literal(place) if place else "/*" for place in named)
        elif text.isprintable() and not text.startswith("!"):
            is_path = text.startswith(("./", "../")) or os.path.isabs(text)
            if is_path and (inside := _from_top(_whole(text, folder), top)):
                patterns.append(f"/{inside}")
            else:
                patterns += rebased_lines([text], folder, top)
    return patterns


def named_places(paths: Sequence[str], folder: str, top: str) -> list[str]:
    """Each path that exists, every link on the way to it, and where those lead, relative to `top`."""
    steps = []
    for path in paths:
        whole = _whole(path, folder)
        if _from_top(whole, top) is None or not os.path.lexists(whole):
            continue
        steps += [os.path.realpath(whole), whole]
        while len(whole) > len(top):
            whole = os.path.dirname(whole)
            if len(whole) > len(top) and os.path.islink(whole):
                steps.append(whole)
    places = (_from_top(step, top) for step in steps)
    return list(dict.fromkeys(place for place in places if place is not None))


def _refuse_environment(text: str, folder: str) -> None:
    """A Python environment is large, and was built for this machine's own interpreter."""
    named = re.sub(r"(/(bin|Scripts)(/.*)?|[/*]+)$", "", text)
    if os.path.isfile(os.path.join(_whole(named, folder), "pyvenv.cfg")):
        raise InvalidInputError(
            f"include: {named} is this machine's Python environment, and cannot run in the sandbox. "
            f"{USE_CTXBOX_RUN} To read one package's source, include only its folder."
        )


def _whole(path: str, folder: str) -> str:
    if not f"{path}/".startswith(f"{folder}/") and f"{path}/".startswith(_SANDBOX_PATH):
        path = path[len(_SANDBOX_PATH) :]
    return os.path.normpath(os.path.join(folder, path))


def _from_top(whole: str, top: str) -> str | None:
    for name in (top, os.path.realpath(top)):
        if holds(name, whole):
            return way_down(name, whole)
    return None
