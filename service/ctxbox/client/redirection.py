"""Finds out whether a shell has sent this process's stdout into a pipeline or a file.

Agents capture a command's output in the same ways: Claude Code in a file, Codex through a pipe. The difference is
who set that up, which is the nearest ancestor whose own stdout is another.
"""

import os
import stat
import subprocess
from contextlib import suppress

import psutil

_SHELLS = frozenset({"sh", "ash", "bash", "dash", "ksh", "zsh", "fish", "csh", "tcsh", "nu", "pwsh"})
_LSOF_SECONDS = 5


def is_redirected(*, agent_captures_in_file: bool) -> bool:
    """Whether stdout, which is no terminal, goes to a pipeline or a file. When that cannot be told, it does."""
    # A shell that has nothing left to do may replace itself with its last command, and so be no ancestor any more.
    if stat.S_ISREG(os.fstat(1).st_mode) and not agent_captures_in_file:
        return True
    ours = _stdout_of(os.getpid())
    if ours is None:
        return True
    try:
        for ancestor in psutil.Process().parents():
            if _stdout_of(ancestor.pid) != ours:
                return _is_shell(ancestor)
    except psutil.Error:
        return True
    return False  # in Codex's sandbox, the agent itself is out of sight


def _is_shell(process: psutil.Process) -> bool:
    program = next(iter(process.cmdline()), "")
    return os.path.basename(program).removeprefix("-") in _SHELLS  # a login shell's name starts with a dash


def _stdout_of(pid: int) -> str | None:
    """A name for the process's stdout, which is equal for processes that share one."""
    with suppress(OSError, subprocess.SubprocessError):
        if os.path.isdir("/proc/self/fd"):
            return os.readlink(f"/proc/{pid}/fd/1")
        return stdout_by_lsof(pid)
    return None


def stdout_by_lsof(pid: int) -> str | None:
    """The device, inode and name of a process's stdout, on systems without /proc, such as macOS."""
    command = ["lsof", "-nPw", "-a", "-p", str(pid), "-d", "1", "-F", "din"]
    listing = subprocess.run(command, capture_output=True, timeout=_LSOF_SECONDS).stdout
    _process_line, _, fields = os.fsdecode(listing).partition("\n")
    return fields or None
