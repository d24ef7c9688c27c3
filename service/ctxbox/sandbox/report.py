"""Words a result for an agent. No I/O."""

import re
import signal
from dataclasses import replace

from ctxbox.base import decoding, text
from ctxbox.sandbox.runner import Outcome, Result

STDERR_LIMIT_BYTES = 1024
NO_OUTPUT = "(The script succeeded and printed nothing. Only stdout is returned.)"

_INPUT_REMARK = re.compile(rb"\0ctxbox:([^\0-\x1f]{1,600})\0")  # from scripts/load_input.py


def decode(output: bytes) -> str:
    """Valid text whatever the bytes, or a description if they are binary."""
    decoded = decoding.decode(output, "utf-8")
    if decoded.is_binary:
        return (
            f"(Binary or non-UTF-8 output: {len(output):,} bytes, starting {output[:16].hex(' ')}. "
            "Print UTF-8 text, or encode it.)"
        )
    return text.clean(decoded.text)


def split_input_remark(result: Result) -> tuple[Result, str]:
    """Takes out of stderr what the sandbox said of how it read FILE_CONTENT."""
    found = _INPUT_REMARK.match(result.stderr)
    if not found:
        return result, ""
    return replace(result, stderr=result.stderr[found.end() :]), found[1].decode(errors="replace")


def cause(result: Result, *, timeout_ms: int, memory_mib: int, output_mib: int) -> str:
    match result.outcome:
        case Outcome.EXITED:
            return f"Exit code {result.number}."
        case Outcome.SIGNALLED:
            names = {number.value: number.name for number in signal.Signals}
            return f"Killed by signal {result.number} ({names.get(result.number or 0, 'unnamed')})."
        case Outcome.TIMED_OUT:
            return f"Timed out after {timeout_ms} ms. Do less, or raise `timeout` (milliseconds)."
        case Outcome.OUT_OF_MEMORY:
            return f"Out of memory: the limit is {memory_mib} MiB, files in /tmp included. Read the data in pieces."
        case Outcome.OUTPUT_CAP:
            return f"Stopped at the output cap of {output_mib} MiB (stdout and stderr together). Print a summary."
        case Outcome.BUSY:
            return f"Busy: {result.detail}. The script did not start; try again."
        case Outcome.FAULT:
            return f"Sandbox fault, not the script's: {result.detail}."
        case Outcome.SUCCEEDED | Outcome.CANCELLED | Outcome.DENIED | Outcome.UNFINISHED:
            return ""


def stderr_excerpt(stderr: bytes) -> str:
    """Both ends: compilers put the cause first, tracebacks last."""
    return text.head_and_tail(decode(stderr).strip(), STDERR_LIMIT_BYTES)
