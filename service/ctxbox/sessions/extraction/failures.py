"""Recognising a failure from a command's output alone, and naming it in one line."""

import re

from ctxbox.base.text import TERMINAL_CODE, shorten
from ctxbox.sessions.extraction.commands import Command

DECLINED = re.compile(r"The user doesn't want to proceed|(?:exec command |patch )?rejected by user")
_ESCAPE = re.compile(TERMINAL_CODE)
_EXIT = re.compile(r"^(?:Exit code:?|Process exited with code|Command exited with code) (\d{1,3})$", re.MULTILINE)
_CANNOT_RUN = re.compile(
    r"^(?:fatal: |[\w./():-]{1,40}: .{0,200}(?:command not found|: not found|No such file or directory"
    r"|Permission denied)).*",
    re.IGNORECASE,
)
_CAUSE = re.compile(
    r"""^(?:E\ {2,8})?(?:Uncaught\ )?[\w.]{0,80}(?:Error|Exception)(?:\ \[\w{1,40}\])?(?::\ |$)
    | ^(?:error|fatal|panic|ERROR|FATAL|错误)(?:\[\w{1,9}\]|\ TS\d{1,6})?[:：]
    | ^\S{1,200}(?:\ -)?\ (?:fatal\ )?error(?:\ [A-Z]{1,4}\d{1,6})?:
    | ^(?:FAILED|FAIL|---\ FAIL:|\[ERROR\]|CONFLICT|not\ ok)[ \t]
    | ^(?:thread\ .{1,80}\ panicked|Exception\ in\ thread|Segmentation\ fault|curl:\ \(\d|!\ \[rejected\]|E\ {3}assert)
    | ^\S{1,200}\.go:\d{1,6}:\d{1,4}:\ | ^\S{1,80}:\ No\ module\ named
    | ^(?:\S{1,200}:\d{1,6}:\d{1,4}:\ )?[A-Z]{1,4}\d{3,4}\ (?:\[\*\]\ )?[A-Z`] (?=.{0,300}`)""",
    re.VERBOSE,
)
_VERDICT = re.compile(
    r"""^(?:Traceback\ \(most|npm\ (?:ERR!|error)|g?make(?:\[\d\])?:\ \*\*\*)
    | ^(?:[#ℹ]\ fail\ [1-9]|ELIFECYCLE|BUILD\ FAIL|Build\ failed|Failed\ to\ compile)
    | (?<![\w.])[1-9]\d{0,5}\ (?:tests?\ )?(?:failed|failing|failures?)(?:[,;.]|$|\ in\ |\ [|(])
    | (?:Found|with|,|\(|=)\ ?[1-9]\d{0,5}\ errors?\b(?!\ \(\d{1,5}\ fixed,\ 0)
    | \b(?:Failures|Errors|Failed):\ {1,6}[1-9] | [1-9]\d{0,5}\ ?个?(?:测试|用例)?失败""",
    re.VERBOSE,
)
_INTERRUPTED = re.compile(r"Command aborted|aborted by user|\[Request interrupted|Interrupted by user")
_ALL_PASSED = re.compile(r"\b[1-9]\d{0,5} pass(?:ed|ing)\b|^OK(?: \(|$)|\bBUILD SUCCESS")


def plain(output: str) -> str:
    return _ESCAPE.sub("", output).replace("\r\n", "\n").strip()


def has_failed(command: Command, output: str, failed: bool | None) -> bool:
    """Whether a command failed. Its output decides if its exit status is unknown, or if a pipe may have hidden it."""
    if failed is None or (not failed and command.hides_status):
        return looks_failed(output, only_looks=command.only_looks)
    return failed


def looks_failed(output: str, *, only_looks: bool) -> bool:
    """A command that prints files or history shows other people's errors; only its own complaint counts."""
    if code := _EXIT.search(output[:200]):
        return code[1] != "0"
    if only_looks:
        return output.count("\n") < 3 and bool(_CANNOT_RUN.match(output))
    lines = _lines(output)
    if any(map(_VERDICT.search, lines[-8:])):
        return True
    # Passing tests often log the errors that they provoke.
    passed = max((number for number, line in enumerate(lines) if _ALL_PASSED.search(line)), default=None)
    if passed is not None:
        lines = lines[passed + 1 :]
    return any(_CAUSE.match(line) or _VERDICT.search(line) or _CANNOT_RUN.match(line) for line in lines)


def headline(output: str) -> str:
    """The first causes and the last verdict, or else the last lines."""
    lines = [line for line in _lines(output) if not _EXIT.match(line)]
    causes = list(dict.fromkeys(line for line in lines if _CAUSE.match(line) or _CANNOT_RUN.match(line)))
    verdicts = [line for line in lines if _VERDICT.search(line) and not line.startswith("Traceback")]
    chosen = dict.fromkeys(causes[:2] + verdicts[-1:] or lines[-3:])
    return " | ".join(shorten(" ".join(line.strip("= ").split()), 240) for line in chosen) or shorten(output, 40)


def interrupted(output: str) -> bool:
    """The user stopped the call, so it says nothing about the code."""
    return bool(_INTERRUPTED.match(output[-200:].rpartition("\n")[2]))


def says_nothing(output: str) -> bool:
    return not _EXIT.sub("", output).strip()


def _lines(output: str) -> list[str]:
    return [line.strip()[:400] for line in output.splitlines() if line.strip()]
