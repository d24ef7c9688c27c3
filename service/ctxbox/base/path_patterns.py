"""Writes gitignore patterns, and restates them for a folder above or below their own."""

import fnmatch
import functools
import os
import re
from collections.abc import Iterable


def as_gitignore(pattern: str) -> str:
    """People write `./a.txt` or `a//b`, and gitignore syntax would match nothing with those."""
    sign = "!" if pattern.startswith("!") else ""
    path = re.sub(r"(^\.)?/(\.?/)*", "/", pattern.removeprefix("!").lstrip())
    if path in (".", "/"):
        return sign + "/*"
    return sign + ("\\" if path.startswith("#") else "") + path


def hide_patterns(written: Iterable[str]) -> tuple[str, ...]:
    """A backslash may be an escape or Windows's separator, so both readings are hidden."""
    readings = []
    for pattern in written:
        readings.append(pattern.removesuffix("\\"))
        if re.search(r"\\[\w.]", pattern):
            readings.append(pattern.replace("\\", "/"))
    return tuple(map(as_gitignore, readings))


def literal(relative: str) -> str:
    """The pattern that matches just this path."""
    return "/" + re.sub(r"[*?\[\]\\]| $", r"\\\g<0>", relative).replace("\n", "?")


def rebased_lines(lines: Iterable[str], base: str, folder: str) -> tuple[str, ...]:
    """`rebased` for a list, whose `!` lines keep their meaning."""
    return tuple(lines) if base == folder else _rebased_lines(tuple(lines), base, folder)


@functools.lru_cache(maxsize=1024)
def _rebased_lines(lines: tuple[str, ...], base: str, folder: str) -> tuple[str, ...]:
    found: list[str] = []
    for line in map(str.rstrip, lines):
        sign = "!" if line.startswith("!") else ""
        if line.removeprefix("!").strip("/") and not line.startswith("#"):
            found += (sign + pattern for pattern in rebased(line.removeprefix("!"), base, folder))
    return tuple(found)


def rebased(pattern: str, base: str, folder: str) -> list[str]:
    """What a pattern that belongs in `base` means inside `folder`."""
    names = [name for name in pattern.split("/") if name]
    ending = "/" if pattern.endswith("/") else ""
    if names and "/" not in pattern.rstrip("/"):
        names = ["**", *names]
    pairs = [(base, folder)]
    if base != folder:
        pairs.append((os.path.realpath(base), os.path.realpath(folder)))
    found: dict[str, None] = {}
    for theirs, ours in ((_parts(one), _parts(other)) for one, other in pairs):
        if ours[: len(theirs)] == theirs:
            for place in _places_after(names, ours[len(theirs) :]):
                found["/" + "/".join(names[place:]) + ending if names[place:] else "/*"] = None
        elif theirs[: len(ours)] == ours:
            way_down = literal("/".join(theirs[len(ours) :]))
            found["/".join([way_down, *names]) + ending] = None
    return list(found)


def _places_after(names: list[str], steps: list[str]) -> list[int]:
    """How far into the pattern a match can be once it has gone down these folders. Its end means all is matched."""
    places = {0}
    for step in steps:
        reached = set()
        for place in places:
            while names[place : place + 1] == ["**"]:
                reached.add(place)
                place += 1
            if place == len(names):
                reached.add(place)
            elif fnmatch.fnmatchcase(step.lower(), names[place].lower()):
                reached.add(place + 1)
        places = reached
    return sorted(places)


def _parts(path: str) -> list[str]:
    """Claude Code writes `C:\\x` as `/c/x`."""
    if os.name == "nt":
        path = path.lower().replace("\\", "/").replace(":", "", 1)
    return [name for name in path.split("/") if name]
