"""What follows a run's stdout in a reply: why it failed, what it wrote to stderr, and its closing notes."""

from dataclasses import dataclass, field

from ctxbox.app.call import Call
from ctxbox.app.offload import Offload
from ctxbox.sandbox import report
from ctxbox.sandbox.runner import Outcome, Result

_SHOWN_STDERR_BYTES = 80  # about the length of the line that would point to it


@dataclass(frozen=True)
class Note:
    """Something that may make a run's answer wrong, whatever its exit code."""

    text: str
    is_shared: bool = False  # it is about the workspace, so a batch says it once


@dataclass
class Run:
    """A finished run. Whoever words the reply sets `returned_bytes`, for the record."""

    result: Result
    cause: str = ""  # why it failed, and what to do about that
    notes: list[Note] = field(default_factory=list)
    seconds: float = 0
    returned_bytes: int = 0


def ending_of(run: Run, stderr: str = "", *, with_shared: bool = True) -> str:
    """Words the end of a reply, with the cause first and the notes last. It is empty for a clean run."""
    notes = " ".join(note.text for note in run.notes if with_shared or not note.is_shared)
    return "\n".join(filter(None, (run.cause, stderr, notes)))


async def stderr_of(run: Run, source: str, call: Call, offload: Offload) -> str:
    """Words a run's stderr. A pipe hides its first command's failure, so a success's is shown or kept too."""
    stderr = run.result.stderr
    if not stderr or stderr.isspace():
        return ""
    if run.result.outcome is not Outcome.SUCCEEDED:
        return f"stderr:\n{report.stderr_excerpt(stderr)}"
    if len(stderr) <= _SHOWN_STDERR_BYTES:
        return f"[Exit 0, but stderr had: {report.stderr_excerpt(stderr)}]"
    kept = await offload.keep(await call.storing_owner(), f"stderr of {source}", report.decode(stderr))
    where = f"ctx_read {kept.stored.handle}" if kept.stored else "it could not be stored, so rerun with 2>&1"
    return f"[Exit 0, but stderr had {len(stderr):,} bytes: {where}]"
