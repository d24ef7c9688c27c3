"""Runs the user's command as a shell would: with our signals, and with its exit code."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from types import FrameType

from ctxbox.client.batch_files import batch_command
from ctxbox.client.progress import say

_FORWARDED = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)]


def run_attached(words: Sequence[str], environment: Mapping[str, str]) -> int:
    """The command gets our terminal, and whatever else the shell opened for it, such as `<(...)`."""
    try:
        process = subprocess.Popen(located(words), env=environment, close_fds=False)
    except OSError as error:
        return report_failed_start(words[0], error)
    with forwarding_signals(process):
        return exit_code(process)


def located(words: Sequence[str]) -> Sequence[str] | str:
    """What to give `Popen`, so that the program gets these words as they are."""
    program = shutil.which(words[0]) if sys.platform == "win32" else None  # it finds npm.cmd
    if program and program.lower().endswith((".cmd", ".bat")):
        return batch_command(program, words[1:])
    return [program or words[0], *words[1:]]


def report_failed_start(program: str, error: OSError) -> int:
    """Says why, and returns a shell's exit code for it."""
    hint = "; for a pipeline, use `-- sh -c '...'`" if " " in program else ""
    say(f"ctxbox: cannot run {program!r}: {error.strerror}{hint}")
    return 127 if isinstance(error, FileNotFoundError) else 126


def exit_code(process: "subprocess.Popen[bytes]") -> int:
    """Waits for it."""
    code = process.wait()
    return code if code >= 0 else 128 - code


@contextlib.contextmanager
def forwarding_signals(process: "subprocess.Popen[bytes]") -> Iterator[None]:
    def forward(number: int, frame: FrameType | None) -> None:
        if not _came_from_terminal(number):
            process.send_signal(number)

    earlier = {n: signal.signal(n, forward) for n in _FORWARDED if signal.getsignal(n) is not signal.SIG_IGN}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _came_from_terminal(number: int) -> bool:
    """A terminal signals the command as well, and a second Ctrl-C would make many programs skip their clean-up."""
    if sys.platform == "win32":
        return number == signal.SIGINT
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return number in (signal.SIGINT, signal.SIGQUIT) and os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
