"""`ctx_batch_execute`. Quick commands share one sandbox, in turn. The others then run at once, each in its own."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, Field, field_validator

from ctxbox.app.admission import SMALL_BYTES
from ctxbox.app.call import Call
from ctxbox.app.offload import Kept, Offload, label
from ctxbox.app.runs.blind_spots import unmirrored
from ctxbox.app.runs.endings import Note, ending_of, stderr_of
from ctxbox.app.runs.execute import Executor
from ctxbox.app.tools.reply import Reply
from ctxbox.app.tools.script_request import Code, Script, Timeout
from ctxbox.app.tools.search import Queries
from ctxbox.base import text
from ctxbox.base.documents import Document, Owner, Stored
from ctxbox.base.errors import CtxboxError
from ctxbox.compressor.digest.for_hook import grouped_hits
from ctxbox.outputs.output_store import OutputStore
from ctxbox.outputs.rendering import render
from ctxbox.sandbox import report
from ctxbox.sandbox.runner import Outcome, Result
from ctxbox.sandbox.sequence import CommandSequence

_MAX_COMMANDS = 20
_TITLE_BYTES = 60
_SHARED_SECONDS_PER_COMMAND = 0.1  # about what a sandbox of its own would take to start


class _Command(BaseModel, extra="allow"):  # so that the reply can name what it ignored
    label: str | None = None
    command: Code

    @property
    def source(self) -> str:
        return label(self.label or self.command)


class BatchRequest(BaseModel):
    commands: list[_Command] = Field(min_length=1, max_length=_MAX_COMMANDS)
    queries: Queries = Field(default_factory=list)
    timeout: Timeout = None

    @field_validator("commands", mode="before")
    @classmethod
    def _accept_looser_forms(cls, given: Any) -> Any:
        """Models also send the list as JSON in a string, one command alone, and commands as plain strings."""
        if isinstance(given, str):
            try:
                parsed = json.loads(given, strict=False)
                given = parsed if isinstance(parsed, list | dict) else given
            except (ValueError, RecursionError) as error:
                if given.lstrip().startswith(("[{", '["', '{"')):  # a shell's `[` and `{` have a space after them
                    raise ValueError(f"starts as JSON, but is not valid: {error}") from None
        commands = given if isinstance(given, list) else [given]
        return [{"command": command} if isinstance(command, str) else command for command in commands]


@dataclass(frozen=True)
class _Together:
    """What came of the shared sandbox, by the number of the command."""

    results: dict[int, Result] = field(default_factory=dict)
    kept: dict[int, Kept] = field(default_factory=dict)
    notes: Sequence[Note] = ()


@dataclass(frozen=True)
class _Done:
    section: str
    stored: Stored | None
    failed: bool
    shared_notes: list[str]
    baseline_bytes: int


class Batches:
    def __init__(self, executor: Executor, offload: Offload, output_store: OutputStore) -> None:
        self._executor = executor
        self._offload = offload
        self._output_store = output_store

    async def execute(self, call: Call, batch: BatchRequest) -> Reply:
        owner = await call.storing_owner()
        together = asyncio.create_task(self._try_together(call, owner, batch))
        runs = [
            asyncio.create_task(self._run(call, owner, batch, number, together))
            for number in range(len(batch.commands))
        ]
        try:
            done = await asyncio.gather(*runs)
        finally:
            for task in (together, *runs):
                task.cancel()
        shared_notes = dict.fromkeys(note for one in done for note in one.shared_notes)
        words = "\n\n".join([*(one.section for one in done), *shared_notes])
        handles = [one.stored.handle for one in done if one.stored]
        if batch.queries and handles:
            room = text.RESULT_LIMIT_BYTES - text.size(words) - 2
            words += "\n\n" + await self._answers(owner, batch.queries, handles, room)
        return Reply(words, any(one.failed for one in done), sum(one.baseline_bytes for one in done))

    async def _answers(self, owner: Owner, queries: list[str], handles: list[str], limit_bytes: int) -> str:
        """The commands have run, so a search that fails must not cost the agent their digests and handles."""
        try:
            return render(await self._output_store.search(owner, queries, handles=handles), limit_bytes)
        except CtxboxError as error:
            return f"[The queries were not answered: {text.shorten(str(error), 200)}. Ask them with ctx_search.]"

    async def _try_together(self, call: Call, owner: Owner, batch: BatchRequest) -> _Together:
        commands = [command.command for command in batch.commands]
        if len(commands) == 1:
            return _Together()
        sequence = CommandSequence(commands)
        whole = await self._executor.try_together(
            call,
            Script.model_construct(language="shell", code=sequence.script(), timeout=batch.timeout),
            seconds=_SHARED_SECONDS_PER_COMMAND * len(commands),
            output_bytes=SMALL_BYTES * len(commands),  # what they may hold without a share of memory
        )
        if call.mirror and call.mirror.placeholders.traps and whole.outcome is not Outcome.EXITED:
            return _Together()  # a sandbox that is cut short may not have said which ignored files were reached for
        results = sequence.results(whole)
        outputs = {
            number: Document(batch.commands[number].source, output)
            for number, result in results.items()
            if (output := _printed(result))
        }
        kept = await self._offload.keep_all(owner, list(outputs.values())) if outputs else []
        notes = []
        if call.mirror and whole.accesses:  # the sandbox does not know which command they came from
            missed = unmirrored(call.mirror, "\n".join(commands[number] for number in results), whole)
            notes = [Note(missed, is_shared=True)] if missed else []
        return _Together(results, dict(zip(outputs, kept, strict=True)), notes)

    async def _run(
        self, call: Call, owner: Owner, batch: BatchRequest, number: int, together: asyncio.Task[_Together]
    ) -> _Done:
        async def tried() -> Result | None:
            return (await together).results.get(number)

        script = Script(language="shell", code=batch.commands[number].command, timeout=batch.timeout)
        source = batch.commands[number].source
        share = _share_of_reply(batch)
        async with self._executor.execute(call, script, tool="ctx_batch_execute", tried=tried) as run:
            failed = run.result.outcome is not Outcome.SUCCEEDED
            shared = together.result()
            if number in shared.results:
                run.notes += shared.notes
            kept = shared.kept.get(number)
            if not kept:
                output = _printed(run.result)
                kept = await self._offload.keep(owner, source, output) if output else Kept("", None)
            absence = "not stored" if kept.text else "no output"
            title = f"# {text.shorten(source, _TITLE_BYTES)} ({kept.stored.handle if kept.stored else absence})"
            ending = ending_of(run, await stderr_of(run, source, call, self._offload), with_shared=False)
            ending = text.head_and_tail(ending, share // 2)
            room = max(share - text.size(title) - text.size(ending) - 2, 0)
            fits = text.size(kept.text) <= room
            digest = grouped_hits(kept.text) if fits else await self._offload.digest(kept.text, limit_bytes=room)
            section = "\n".join(filter(None, (title, digest.rstrip(), ending)))
            run.returned_bytes = text.size(section)
            printed_bytes = len(run.result.stdout) + len(run.result.stderr)
            baseline = await call.would_see(printed_bytes, failed=failed)
            shared_notes = [note.text for note in run.notes if note.is_shared]
            return _Done(section, kept.stored, failed, shared_notes, baseline)


def _share_of_reply(batch: BatchRequest) -> int:
    """The bytes that each command's section may take."""
    room = text.RESULT_LIMIT_BYTES // 2 if batch.queries else text.RESULT_LIMIT_BYTES
    return room // len(batch.commands) - 2


def _printed(result: Result) -> str:
    """A run's stdout, or nothing if it is blank."""
    output = report.decode(result.stdout)
    return "" if output.isspace() else output
