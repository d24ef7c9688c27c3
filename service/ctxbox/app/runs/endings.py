"""What follows a run's stdout in a reply: why it failed, or that it succeeded but wrote to stderr."""

from ctxbox.app.call import Call
from ctxbox.app.offload import Offload
from ctxbox.app.runs.execute import Run
from ctxbox.sandbox import report
from ctxbox.sandbox.runner import Outcome


async def ending_of(run: Run, source: str, call: Call, offload: Offload) -> str:
    """Empty for a clean run. A pipe hides its first command's failure, so a success's stderr is kept to be read."""
    stderr = run.result.stderr
    if run.result.outcome is not Outcome.SUCCEEDED:
        return report.failure(run.cause, stderr)
    if not stderr or stderr.isspace():
        return run.cause
    kept = await offload.keep(await call.owner(), f"stderr of {source}", report.decode(stderr))
    where = f"ctx_read {kept.stored.handle}" if kept.stored else "it could not be stored, so rerun with 2>&1"
    return f"{run.cause}\n[Exit 0, but stderr had {len(stderr):,} bytes: {where}]".lstrip()
