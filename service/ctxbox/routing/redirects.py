"""Before a call: whether it would flood the context with data that the sandbox could read instead."""

import json
import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase

from ctxbox.base.text import size
from ctxbox.config.project import ProjectConfig
from ctxbox.routing import printing
from ctxbox.routing.exclusions import excludes_call, excludes_path
from ctxbox.routing.instructions import REMINDER
from ctxbox.routing.memory import Memory
from ctxbox.sessions import observations as seen

FLOOD_BYTES = 32 * 1024
LONG_RUN_FILES = 12

_REMEMBERED_FILES = 1000
_MAX_REASON_BYTES = 2048
_DATA_FILE = re.compile(r"(?:\.(?:log(?:\.\d{1,8})?|out|csv|tsv|json|jsonl|ndjson|har|lock)|-lock\.yaml)\Z", re.I)
_FIRST_LOOK = "lines = FILE_CONTENT.splitlines()\nprint(len(lines), 'lines')\nfor line in lines[:5]: print(line[:200])"
_FIRST_LOOK_AT_EACH = "for path in {paths}:\n    print(path, sum(1 for _ in open(path, 'rb')), 'lines')"

Sizes = Mapping[str, int]  # bytes of each ordinary file, by its path from the checkout's root


def files_read_whole(action: seen.Action, sizes: Sizes, relative: Callable[[str], str]) -> dict[str, int]:
    """The files that a call would print in full. Empty unless all of them are in `sizes`."""
    match action:
        case seen.ReadFile(path, ranged=False):
            return {path: sizes[path]} if path in sizes else {}
        case seen.Shell(command):
            matches = [_expand(relative(word), sizes) for word in printing.whole_files(command)]
            return {path: sizes[path] for paths in matches for path in paths} if all(matches) else {}
        case _:
            return {}


def would_flood(action: seen.Action, files: Sizes, config: ProjectConfig) -> bool:
    return (
        sum(files.values()) > FLOOD_BYTES
        and all(_DATA_FILE.search(path) and not excludes_path(config, path) for path in files)
        and not excludes_call(config, action)
    )


def redirect(memory: Memory, files: Sizes) -> tuple[Memory, str]:
    """The reason to give for refusing to read these files; nothing if the agent has been told once already."""
    reason = _reason(files)
    if set(files) <= set(memory.redirected) or size(reason) > _MAX_REASON_BYTES:
        return memory, ""
    return replace(memory, redirected=tuple(dict.fromkeys((*memory.redirected, *files)))[-_REMEMBERED_FILES:]), reason


def count_reads(memory: Memory, files: Sizes) -> tuple[Memory, str]:
    """The reminder, if these reads have earned it."""
    if memory.reminded:
        return memory, ""
    reads = tuple(dict.fromkeys((*memory.reads, *files)))
    if len(reads) < LONG_RUN_FILES:
        return replace(memory, reads=reads), ""
    return replace(memory, reads=(), reminded=True), REMINDER.format(count=len(reads))


def _expand(pattern: str, sizes: Sizes) -> list[str]:
    if pattern in sizes:
        return [pattern]
    folder, name = posixpath.split(pattern)
    inside = (path for path in sizes if posixpath.dirname(path) == folder)
    return sorted(path for path in inside if fnmatchcase(posixpath.basename(path), name))


def _reason(files: Sizes) -> str:
    """A path appears only as a JSON string, which Python reads alike. It never becomes shell text."""
    arguments: dict[str, object]
    if len(files) == 1:
        tool, arguments = "ctx_execute_file", {"path": next(iter(files)), "language": "python", "code": _FIRST_LOOK}
    else:
        code = _FIRST_LOOK_AT_EACH.format(paths=json.dumps(list(files), ensure_ascii=False))
        tool, arguments = "ctx_execute", {"language": "python", "code": code, "include": list(files)}
    return (
        f"ctxbox: not run, because it would read {sum(files.values()):,} bytes of data whole. Change this script to "
        f"print only what you need:\n{tool} {json.dumps(arguments, ensure_ascii=False)}\n"
        "If you need the text itself, read a range, or repeat the call and it will pass."
    )
