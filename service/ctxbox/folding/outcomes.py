"""What came of a command, in one line, whichever agent ran it."""

import contextlib
import json
import re
from dataclasses import dataclass

from ctxbox.base.tallies import last_tally
from ctxbox.folding import tools
from ctxbox.folding.lines import one_line
from ctxbox.sessions.extraction import failures
from ctxbox.sessions.extraction.commands import Command

_HEADER_CHARS = 6000  # Codex repeats the command before it says how that ended
_EDGE_CHARS = 6000  # of a long output, the start and the end are judged
_CAUSE_BYTES = 170
_LAST_LINE_BYTES = 70
_REMINDER = re.compile(r"<system-reminder>.*?</system-reminder>", re.DOTALL)


@dataclass(frozen=True)
class Run:
    """A command's result, without what the agent put around it."""

    output: str
    failed: bool | None  # None if the result does not say
    task: str = ""  # its id, if it goes on in the background


@dataclass(frozen=True)
class Outcome:
    failed: bool
    text: str


def unwrap(result: str, failed: bool | None) -> Run:
    """`failed` is what the agent said of the call, if anything. An exit code in the result's header counts too."""
    header = result[:_HEADER_CHARS].partition("\n")[0]
    output = result
    if result.startswith(("Async agent", "<retrieval_status>")):
        header = result[:_HEADER_CHARS]
    elif failed is not False and (heading := tools.OUTPUT_HEADING.search(result, 0, _HEADER_CHARS)):
        header = result[: heading.end()]
        output = result[heading.end() :]
    codes = [int(code) for code in tools.EXIT_CODE.findall(header)[-1:]]
    started = tools.STARTED.search(header)
    task = started[1] if started else ""
    is_unsettled = failed is not False and not codes and not task  # else such JSON is only what the command printed
    if is_unsettled and (printed := _printed_runs(output)):
        output = "\n".join(text for text, _, _ in printed)
        codes = [code for _, code, _ in printed if code is not None]
        task = printed[-1][2]
    if header.startswith(tools.SCRIPT_FAILED):
        failed = True
    if codes and not failed:
        failed = any(codes)
    if len(output) > 2 * _EDGE_CHARS:
        output = f"{output[:_EDGE_CHARS]}\n{output[-_EDGE_CHARS:]}"
    return Run(failures.plain(_REMINDER.sub("", output)), failed, task)


def outcome_of(command: Command, run: Run, *, quoting: bool) -> Outcome:
    """Such as `FAILED, 1 failed, 9 passed: "removes an item"`. Without `quoting`, it has no text of the output."""
    if run.task:
        return Outcome(False, f"running as task {run.task}")
    if failures.interrupted(run.output):
        return Outcome(False, "interrupted")
    if run.failed and command.programs and command.only_looks and failures.says_nothing(run.output):
        return Outcome(False, "nothing found")
    only_looks = bool(command.programs) and command.only_looks
    tally = "" if only_looks else last_tally(run.output)
    if command.programs:
        failed = failures.has_failed(command, run.output, run.failed)
    else:
        failed = run.failed or failures.looks_failed(run.output, only_looks=False)
    if failed:
        verdict = f"FAILED, {tally}" if tally else "FAILED"
        cause = one_line(failures.headline(run.output), _CAUSE_BYTES) if quoting else ""
        return Outcome(True, f'{verdict}: "{cause}"' if cause else verdict)
    if only_looks or tally:
        return Outcome(False, tally)
    verdict = "ok" if run.failed is False and not command.hides_status else "ended"
    last_line = (
        one_line(run.output.removesuffix("</persisted-output>").strip().rpartition("\n")[2], _LAST_LINE_BYTES)
        if quoting
        else ""
    )
    return Outcome(False, f'{verdict}: "{last_line}"' if last_line else verdict)


def _printed_runs(output: str) -> list[tuple[str, int | None, str]]:
    """The output, exit code and task of each run that Codex printed as a line of JSON."""
    runs: list[tuple[str, int | None, str]] = []
    for line in output.split("\n") if '"output":' in output else ():
        with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
            run = json.loads(line)
            code = run.get("metadata", run).get("exit_code")
            if isinstance(code, int):
                runs.append((str(run["output"]), code, ""))
            elif isinstance(run["session_id"], int):
                runs.append((str(run["output"]), None, str(run["session_id"])))
    return runs
