"""`ctx_execute` and `ctx_execute_file`."""

from collections.abc import AsyncIterator
from dataclasses import replace

from pydantic import Field

from ctxbox.app.call import Call
from ctxbox.app.offload import Offload
from ctxbox.app.runs.endings import Note, Run, ending_of, stderr_of
from ctxbox.app.runs.execute import Executor
from ctxbox.app.tools.reply import Reply
from ctxbox.app.tools.script_request import Encoding, NetworkScript, Script
from ctxbox.base import text
from ctxbox.base.errors import InvalidInputError
from ctxbox.compressor.digest.for_hook import grouped_hits
from ctxbox.outputs.handles import is_handle
from ctxbox.outputs.output_store import OutputStore
from ctxbox.redaction import REDACTION_NOTE
from ctxbox.sandbox import report
from ctxbox.sandbox.runner import Input, InputPath, InputStream, Outcome

_CLIENT_PATIENCE_SECONDS = 55  # some clients stop listening after a minute, so a longer run's output is kept


class _Asking(Script):
    intent: str | None = Field(None, description="What to find in long output")


class ExecuteRequest(NetworkScript, _Asking):
    # The bridge acts on this before the call arrives.
    include: list[str] | None = Field(None, description="Git-ignored paths or globs it needs")


class ExecuteFileRequest(_Asking):
    path: str = Field(description="A file or a handle")
    encoding: Encoding = None


class Scripts:
    def __init__(self, executor: Executor, offload: Offload, output_store: OutputStore) -> None:
        self._executor = executor
        self._offload = offload
        self._output_store = output_store

    async def execute(self, call: Call, script: ExecuteRequest) -> Reply:
        async with self._executor.execute(call, script, tool="ctx_execute", policy=script.policy) as run:
            return await self._word(call, run, f"{script.language}: {script.code[:8192]}", script.intent)

    async def execute_file(self, call: Call, script: ExecuteFileRequest) -> Reply:
        given = await self._input(call, script.path, script.encoding)
        async with self._executor.execute(call, script, tool="ctx_execute_file", input=given) as run:
            if await self._is_redacted(call, script.path):
                run.notes.append(Note(REDACTION_NOTE))
            reply = await self._word(call, run, f"{script.language} on {script.path}", script.intent)
        # Reading the file is the alternative. A stored output earned its credit already.
        earned = 0 if reply.is_error else await call.would_see(run.result.input_bytes)
        return replace(reply, baseline_bytes=earned, baseline_file=script.path)

    async def _is_redacted(self, call: Call, path: str) -> bool:
        if not is_handle(path):
            return False
        return await self._output_store.is_redacted(await call.owner(), path, session_id=await call.session_id())

    async def _input(self, call: Call, path: str, encoding: str | None) -> Input:
        if not is_handle(path):
            return InputPath(path, encoding=encoding)
        if encoding not in (None, "utf-8"):
            raise InvalidInputError("a stored output is UTF-8 already; `encoding` is for files")
        owner = await call.owner()
        record = await self._output_store.open(owner, path, session_id=await call.session_id())

        async def chunks() -> AsyncIterator[bytes]:
            async for piece in self._output_store.stream(record):
                yield piece.encode()

        return InputStream(record.stored.size_bytes, chunks)

    async def _word(self, call: Call, run: Run, source: str, intent: str | None) -> Reply:
        failed = run.result.outcome is not Outcome.SUCCEEDED
        ending = ending_of(run, await stderr_of(run, source, call, self._offload))
        room = text.RESULT_LIMIT_BYTES - text.size(ending) - bool(ending)
        stdout = report.decode(run.result.stdout)
        stdout_bytes = text.size(stdout)
        printed_bytes = stdout_bytes + len(run.result.stderr)
        baseline = await call.would_see(printed_bytes, failed=failed)
        shows_whole = baseline == printed_bytes > text.RESULT_LIMIT_BYTES
        if stdout_bytes > room or (stdout and run.seconds > _CLIENT_PATIENCE_SECONDS):
            owner = await call.storing_owner()
            kept = await self._offload.keep(owner, source, stdout, digest_for_bytes=None if intent else room)
            queries = [intent] if intent else []
            stdout = await self._offload.shorten(
                owner, kept, limit_bytes=room, queries=queries, shows_whole=shows_whole
            )
        else:
            stdout = grouped_hits(stdout)
        words = "\n".join(filter(None, (stdout, ending))) if ending or stdout.strip() else report.NO_OUTPUT
        run.returned_bytes = text.size(words)
        limit_bytes = text.RESULT_LIMIT_BYTES + (stdout_bytes if shows_whole else 0)
        return Reply(words, is_error=failed, baseline_bytes=baseline, limit_bytes=limit_bytes)
