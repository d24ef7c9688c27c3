"""Runs several shell commands in turn in one sandbox, each with the result that it would have had alone. No I/O.

Only one command runs at a time, so it has all of the sandbox's limits to itself. The sequence stops as soon as the
sandbox is no longer as good as new. A command that it gives no result for can simply be run again, since a sandbox
without a network can change nothing outside itself.
"""

import re
import secrets
from collections.abc import Sequence
from dataclasses import replace

from ctxbox.sandbox.runner import Outcome, Result
from ctxbox.workspace.mirror.placeholders import Act

_HIGHEST_EXIT_CODE = 128  # above it, a shell cannot tell an exit from a signal
_WRITABLE = "/tmp/* /tmp/.[!.]* /tmp/..?* /tmp/.ctxbox/scrip[t] /dev/shm/* /dev/shm/.[!.]* /dev/shm/..?*"
_AFTER_A_COMMAND = (
    "kill -0 -1 2> /dev/null && exit 1",  # it left a process, which may still be printing
    "exec > /dev/stdout 2> /dev/stderr || exit 1",  # it may have made the streams non-blocking
    "printf '\\0%s %d\\0' \"$_ctxbox_mark\" $1",
    "printf '\\0%s %d\\0' \"$_ctxbox_mark\" $1 >&2",
    f"set -- {_WRITABLE}",
    '[[ $* == "$_ctxbox_files" ]] || exit 1',
)


class CommandSequence:
    def __init__(self, commands: Sequence[str]) -> None:
        self._commands = commands
        self._mark = secrets.token_hex(16)

    def script(self) -> str:
        """It is all one line, so that the line numbers in bash's errors are each command's own."""
        steps = [
            "trap 'exit 1' INT",
            f"_ctxbox_mark={self._mark}",
            f"set -- {_WRITABLE}",
            "_ctxbox_files=$*",
            "set --",
            f"_ctxbox_after() {{ {'; '.join(_AFTER_A_COMMAND)}; }}",
        ]
        for command in self._commands:
            steps += [f"(eval -- {_quoted(command)})", "_ctxbox_after $?"]
        return "; ".join([*steps, "exit 1"])  # only of a failure does the supervisor say whether memory ran out

    def results(self, whole: Result) -> dict[int, Result]:
        """The results that can be trusted, by the number of the command. None of them has the mirror's accesses."""
        ending = re.compile(rb"\x00%s (\d{1,3})\x00" % self._mark.encode())
        stdout = ending.split(whole.stdout)
        stderr = ending.split(whole.stderr)
        # A failure may come of a lack of memory or of an unmirrored file, which only a run of its own can tell.
        has_missed_files = any(access.act in (Act.OPENED, Act.FOLLOWED) for access in whole.accesses)
        trusts_failures = whole.outcome is Outcome.EXITED and not has_missed_files
        results = {}
        for number in range(min(len(stdout) // 2, len(stderr) // 2, len(self._commands))):
            code = int(stdout[2 * number + 1])
            if code == 0 or (trusts_failures and code <= _HIGHEST_EXIT_CODE):
                results[number] = replace(
                    whole,
                    outcome=Outcome.EXITED if code else Outcome.SUCCEEDED,
                    number=code,
                    stdout=stdout[2 * number],
                    stderr=stderr[2 * number],
                    detail="",
                    accesses=(),
                )
        return results


def _quoted(command: str) -> str:
    """The command as one word on one line. Bash reads a script alone without its NULs and its last line breaks."""
    read = command.replace("\0", "").rstrip("\n")
    escaped = read.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n")
    return f"$'{escaped}'"
