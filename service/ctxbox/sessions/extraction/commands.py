"""What a shell command does to the work, and what makes two runs the same."""

import re
from dataclasses import dataclass
from functools import cached_property

from ctxbox import shell
from ctxbox.base.file_printers import FILE_PRINTERS
from ctxbox.shell import Program

_COSMETIC = re.compile(r"-[qvxs]{1,4}|--(?:quiet|verbose|silent|no-color|color(?:=\w+)?|tb=\w+|no-header)?")
_SET_UP = frozenset(["cd", "echo", "true", "source", ".", "export", "sleep", "set", "pwd", "printf"])
_READERS = FILE_PRINTERS | {"ls", "find", "fd", "tree", "wc", "cmp", "which", "stat", "file", "test", "["}
_GIT_READERS = frozenset(["log", "diff", "show", "status", "blame", "grep", "ls-files", "rev-parse"])


@dataclass(frozen=True)
class Command:
    programs: tuple[Program, ...]
    hides_status: bool

    @cached_property
    def folder(self) -> str:
        return next((p.words[-1].rstrip("/") for p in reversed(self.programs) if p.words[0] == "cd"), "")

    @property
    def only_looks(self) -> bool:
        return all(_only_looks(program) for program in self.programs if not program.piped)

    @property
    def key(self) -> str:
        """The folder, then one line for each program that does work, without filters or flags for verbosity."""
        main = [program for program in self.programs if not program.piped or not _only_looks(program)]
        working = [program for program in main if not _only_looks(program) and program.words[0] != "tee"] or main
        lines = (" ".join(word for word in p.words if not _COSMETIC.fullmatch(word)) for p in working)
        return "\n".join([self.folder, *(" ".join(line.replace("npm run ", "npm ").split()) for line in lines)])


def parse(line: str) -> Command:
    command = shell.parse(line)
    return Command(tuple(program for program in command.programs if not program.captured), command.hides_status)


def _only_looks(program: Program) -> bool:
    if program.name == "git":
        return bool(program.arguments) and program.arguments[0] in _GIT_READERS
    return program.name in _READERS or program.name in _SET_UP
