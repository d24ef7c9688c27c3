"""Follows a shell's `cd`. Nothing is run, so the answer is every folder that the shell may be in."""

import os

from ctxbox import shell
from ctxbox.client.screening.names import FOLDER_CHANGERS, UNKNOWN_FOLDER, after_cd

_MAX_FOLDERS = 8


def folders_after(line: str, folders: tuple[str, ...], *, failed: bool) -> tuple[str, ...]:
    """Where a command line leaves a shell that was in one of `folders`."""
    programs = [program for program in shell.parse(line).programs if not (program.in_subshell or program.captured)]
    may_have_stopped = False
    for program in programs:
        if program.name not in FOLDER_CHANGERS:
            may_have_stopped = failed
            continue
        reached = destinations(program, folders)
        is_doubtful = may_have_stopped or (failed and not any(map(os.path.isdir, reached)))
        folders = tuple(dict.fromkeys((*reached, *folders))) if is_doubtful else reached
    if len(folders) > _MAX_FOLDERS:
        return (UNKNOWN_FOLDER, *folders[: _MAX_FOLDERS - 1])
    return folders


def destinations(program: shell.Program, folders: tuple[str, ...]) -> tuple[str, ...]:
    """Where one of the `FOLDER_CHANGERS` leads from these folders."""
    if program.name == "popd" or "-" in program.arguments:
        return (UNKNOWN_FOLDER,)
    target = program.operands[0] if program.operands else "~"
    target = target.replace("${HOME}", "~").replace("$HOME", "~")
    if any(mark in target for mark in "$`*?"):
        return (UNKNOWN_FOLDER,)
    return after_cd(folders, target)
