"""One execution from request to record: its slot, its deadline, the run, and why it ended as it did."""

import asyncio
import hashlib
import posixpath
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from ctxbox.app.admission import Admission
from ctxbox.app.call import Call
from ctxbox.app.runs.blind_spots import blind_spots
from ctxbox.app.runs.endings import Note, Run
from ctxbox.app.tools.script_request import Script
from ctxbox.base import text
from ctxbox.base.errors import BusyError, CtxboxError, DeniedError
from ctxbox.config.server import MAX_TIMEOUT_MS, Settings
from ctxbox.network import squid
from ctxbox.network.policy import Policy
from ctxbox.sandbox import report
from ctxbox.sandbox.hints import caution, hint, shell_errors
from ctxbox.sandbox.languages import find_language
from ctxbox.sandbox.recipes import FETCH
from ctxbox.sandbox.runner import Input, InputPath, Job, Outcome, Result, Runner
from ctxbox.store.executions import Execution
from ctxbox.workspace.mirror.placeholders import Act
from ctxbox.workspace.ref import Mirror

_MAX_RECORDED_PATH_BYTES = 1000
_LONGEST_RESERVE_SECONDS = 10
_UNFINISHED_AFTER_SECONDS = 0.25  # most runs end sooner, and so are recorded only once

Record = Callable[[str, Execution], None]  # takes the user's name


class Executor:
    def __init__(
        self,
        runner: Runner,
        admission: Admission,
        settings: Settings,
        record: Record,
        note_job: Callable[[Job], None] = lambda _: None,
    ) -> None:
        self._runner = runner
        self._admission = admission
        self._settings = settings
        self._record = record
        self._note_job = note_job

    @asynccontextmanager
    async def execute(
        self,
        call: Call,
        script: Script,
        *,
        tool: str,
        input: Input | None = None,
        policy: Policy | None = None,
        output_mib: int = 0,
        tried: Callable[[], Awaitable[Result | None]] | None = None,
    ) -> AsyncIterator[Run]:
        """Run a script. Its output counts against the user's share of memory until the block ends.

        A command of a batch has been `tried` together with the others, and runs only if that gave it no result. It may
        queue behind its own batch, so its timeout starts when it gets a slot. Any other timeout covers that wait.
        """
        clock = asyncio.get_running_loop().time
        timeout_ms = round(script.timeout or self._settings.default_timeout_ms)
        output_mib = output_mib or self._settings.max_output_mib
        job = self._job(call, script, timeout_ms, input, policy, output_mib)
        started = clock()
        run = Run(Result(Outcome.UNFINISHED))
        unfinished = _execution(call, job, tool)
        record = partial(self._record, call.identity.user)
        timer = asyncio.get_running_loop().call_later(_UNFINISHED_AFTER_SECONDS, record, unfinished)
        try:
            async with AsyncExitStack() as memory:
                try:
                    if policy:
                        self.permit(policy)
                    result = await tried() if tried else None
                    run.result = result or await self._run_in_slot(job, memory, free_since=started if tried else None)
                except BaseException as error:
                    run.result = Result(_outcome_of(error))
                    raise
                run.seconds = clock() - started
                run.result, input_remark = report.split_input_remark(run.result)
                run.cause = self._cause(run.result, job, timeout_ms, output_mib)
                run.notes = blind_spots(call, _agents_words(script, input), run.result)
                run.notes += map(Note, filter(None, (input_remark, caution(job.script))))
                if run.result.warning:
                    run.notes.append(Note(run.result.warning, is_shared=True))
                yield run
        finally:
            timer.cancel()
            record(_finished(unfinished, run, seconds=clock() - started))

    async def try_together(self, call: Call, script: Script, *, seconds: float, output_bytes: int) -> Result:
        """Run the script that holds a batch's commands, within smaller limits. Each command has its own record."""
        timeout_ms = round(script.timeout or self._settings.default_timeout_ms)
        job = self._job(call, script, timeout_ms, None, None, self._settings.max_output_mib)
        job = replace(job, longest_seconds=seconds, max_output_bytes=min(output_bytes, job.max_output_bytes))
        return await self._run_in_slot(job, None, free_since=asyncio.get_running_loop().time())

    def permit(self, policy: Policy) -> None:
        """Refuse a policy under which nothing could be reached."""
        settings = self._settings
        if settings.network_allow:
            return
        if policy is Policy.SCRIPTS:
            raise DeniedError(
                "scripts can reach no host on this server; its administrator lists hosts in CTXBOX_NETWORK_ALLOW"
                + (". ctx_fetch_and_index can read a public page" if settings.fetch_public else "")
            )
        if not settings.fetch_public:
            raise DeniedError(
                "fetching is off on this server: CTXBOX_FETCH_PUBLIC is false, CTXBOX_NETWORK_ALLOW empty"
            )

    def _job(
        self,
        call: Call,
        script: Script,
        timeout_ms: int,
        input: Input | None,
        policy: Policy | None,
        output_mib: int,
    ) -> Job:
        is_fetch = policy is Policy.FETCH
        deadline = asyncio.get_running_loop().time() + timeout_ms / 1000
        return Job(
            user_id=call.identity.user_id,
            language=FETCH if is_fetch else find_language(script.language),
            script=script.code.encode(),
            workspace=None if is_fetch else call.workspace,
            network=policy,
            input=input,
            start_by=deadline - min(timeout_ms / 1000 / 4, _LONGEST_RESERVE_SECONDS) / 2,
            deadline=deadline,
            max_output_bytes=output_mib * 2**20,
        )

    async def _run_in_slot(self, job: Job, memory: AsyncExitStack | None, *, free_since: float | None) -> Result:
        """The time from `free_since` until a slot is free does not count against the job's deadline."""
        clock = asyncio.get_running_loop().time
        # Were a job admitted at its last moment, a long queue would run nothing but timeouts.
        time_to_start = job.deadline - job.start_by
        until = job.start_by - time_to_start if free_since is None else free_since + MAX_TIMEOUT_MS / 1000
        async with AsyncExitStack() as slot:
            try:
                await slot.enter_async_context(self._admission.run_slot(job.user_id, until=until))
            except BusyError as error:
                return Result(Outcome.BUSY, detail=str(error))
            if free_since is not None:
                waited = clock() - free_since
                job = replace(job, start_by=job.start_by + waited, deadline=job.deadline + waited)
            result = await self._runner.run(job)
            self._note_job(job)
            if memory:  # the slot is what bounds an output until then, so it is given up only afterwards
                output_bytes = len(result.stdout) + len(result.stderr)
                await memory.enter_async_context(self._admission.holding_output(job.user_id, output_bytes))
            return result

    def _cause(self, result: Result, job: Job, timeout_ms: int, output_mib: int) -> str:
        memory_mib = self._settings.memory_mib
        parts = [report.cause(result, timeout_ms=timeout_ms, memory_mib=memory_mib, output_mib=output_mib)]
        if result.outcome is Outcome.EXITED:
            parts += [result.notice or "", self._hint(result.stderr or result.stdout, result, job)]
        elif result.outcome is Outcome.SUCCEEDED and (complaint := result.stderr or shell_errors(result.stdout)):
            parts.append(self._hint(complaint, result, job))  # a pipe hides its first command's failure
        if result.proxy_notes:  # even on success: `curl -s URL | jq` hides a refusal
            parts.append(squid.explain(result.proxy_notes))
        return " ".join(filter(None, parts))

    def _hint(self, complaint: bytes, result: Result, job: Job) -> str:
        if result.warning:  # the project has listed its packages, and that says why they are not there
            return ""
        unmirrored: set[str] = set()
        if isinstance(job.workspace, Mirror):
            traps = job.workspace.placeholders.traps
            unmirrored.update(*(traps.get(each.path, ()) for each in result.accesses if each.act is Act.FOLLOWED))
        return hint(complaint, can_add_packages=self._settings.packages, unmirrored=unmirrored)


def _agents_words(script: Script, input: Input | None) -> str:
    """Where the agent may have named a path. A script that is only told a path is ours, and runs ripgrep on it."""
    if not isinstance(input, InputPath):
        return script.code
    return f'"{input.path}" {script.code}' if input.load else f'rg "{input.path}"'


def _outcome_of(error: BaseException) -> Outcome:
    if isinstance(error, asyncio.CancelledError):
        return Outcome.CANCELLED
    return Outcome.DENIED if isinstance(error, CtxboxError) else Outcome.FAULT


def _execution(call: Call, job: Job, tool: str) -> Execution:
    workspace = None
    if job.workspace:
        workspace = text.shorten(text.clean(posixpath.normpath(job.workspace.name)), _MAX_RECORDED_PATH_BYTES)
    return Execution(
        user_id=job.user_id,
        token_id=call.identity.token_id,
        started_at=datetime.now(UTC),
        tool=tool,
        workspace=workspace,
        language=job.language,
        network=job.network,
        outcome=Outcome.UNFINISHED,
        script_sha256=hashlib.sha256(job.script).hexdigest(),
        script_bytes=len(job.script),
    )


def _finished(unfinished: Execution, run: Run, *, seconds: float) -> Execution:
    return replace(
        unfinished,
        outcome=run.result.outcome,
        exit_code=run.result.number,
        warm=run.result.warm,
        duration_ms=seconds * 1000,
        output_bytes=len(run.result.stdout),
        returned_bytes=run.returned_bytes,
    )
