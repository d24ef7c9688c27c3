"""What a shell command would print, judged from its programs."""

import posixpath
import re
from enum import Enum, auto

from ctxbox import shell
from ctxbox.base.file_printers import SEARCHERS, VIEWERS, WHOLE_PRINTERS

_KEEPS_EVERY_LINE = re.compile(r"-[nbsvAET]{1,7}|-ba|--number|--")
_PRINTS_VERSIONS = frozenset(["diff", "show", "blame", "cat-file", "-p", "--patch"])  # as arguments of git or gh
_RUNS_ITS_ARGUMENTS = frozenset(["xargs", "find", "fd", "command", "ssh", "docker", "kubectl"])
_UNUSUAL_FOLDER = re.compile(r"^-|[*?\[]")


class Output(Enum):
    EXACT = auto()  # a file's text or a diff, which the agent needs word for word; or we cannot tell
    HITS = auto()  # lines that the agent picked out itself, so it wants every one
    OTHER = auto()  # only the text can tell


def whole_files(line: str) -> tuple[str, ...]:
    """The paths or wildcards that a command prints in full, if it certainly does that and nothing else."""
    command = shell.parse(line)
    if not command.plain:
        return ()
    match [program.typed for program in command.programs]:
        case [(name, *arguments)]:
            folder = ""
        case [("cd", folder), (name, *arguments)] if not _UNUSUAL_FOLDER.search(folder):
            pass
        case _:
            return ()
    paths = [argument for argument in arguments if not _KEEPS_EVERY_LINE.fullmatch(argument)]
    if name not in WHOLE_PRINTERS or any(not path or path.startswith(("-", "+")) for path in paths):
        return ()
    return tuple(posixpath.join(folder, path) for path in paths)


def output_of(line: str) -> Output:
    """The kind that must be kept most exactly, of all that a command may print."""
    command = shell.parse(line)
    printing = [program for program in command.programs if not program.captured and not program.writes]
    if not command.understood or any(map(_prints_files, printing)) or any(map(_is_ctxbox, printing)):
        return Output.EXACT
    return Output.HITS if any(map(_searches, printing)) else Output.OTHER


def _prints_files(program: shell.Program) -> bool:
    name = program.name
    if name in ("git", "gh"):
        return not _PRINTS_VERSIONS.isdisjoint(program.arguments)
    if name in _RUNS_ITS_ARGUMENTS:
        return not VIEWERS.isdisjoint(_names_in(program))
    if program.piped:  # it filters, unless it names a file as well
        return name in WHOLE_PRINTERS | {"diff"} and bool(program.operands)
    return name in VIEWERS


def _searches(program: shell.Program) -> bool:
    if program.name == "git" or program.name in _RUNS_ITS_ARGUMENTS:
        return not SEARCHERS.isdisjoint(_names_in(program))
    return program.name in SEARCHERS


def _is_ctxbox(program: shell.Program) -> bool:
    """Its output has been shortened already."""
    return posixpath.basename(program.typed[0]) == "ctxbox"


def _names_in(program: shell.Program) -> list[str]:
    """Whatever in its arguments may be the name of another program."""
    return [posixpath.basename(word) for word in " ".join(program.arguments).lower().split()]
