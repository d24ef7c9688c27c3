"""Finds our two programs, for the config files that start them."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from ctxbox.agents.contract import Programs
from ctxbox.base.errors import InvalidInputError


def installations() -> list[Programs]:
    """The names that config files may give them: bare, or by their path beside this program."""
    folders = (os.path.dirname(os.path.abspath(sys.argv[0])), sysconfig.get_path("scripts"))
    pairs = ([shutil.which(program, path=folder) for program in ("ctxbox", "ctxbox-hook")] for folder in folders)
    return [Programs(), *(Programs(Path(a).as_posix(), Path(b).as_posix()) for a, b in pairs if a and b)]


def find_programs() -> Programs:
    for programs in installations():
        if shutil.which(programs.ctxbox) and shutil.which(programs.hook):
            return programs
    raise InvalidInputError("cannot find ctxbox and ctxbox-hook; install ctxbox so that both are on your PATH")


def working_programs() -> Programs:
    """The hook fails open, so a broken one would go unnoticed: it is tried here instead."""
    programs = find_programs()
    try:
        trial = subprocess.run([programs.hook], stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InvalidInputError(f"{programs.hook} does not run ({error}); reinstall ctxbox") from error
    if b"usage: ctxbox-hook" not in trial.stderr:
        raise InvalidInputError(f"{programs.hook} does not run (exit code {trial.returncode}); reinstall ctxbox")
    return programs
