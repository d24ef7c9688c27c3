import asyncio

import pytest

from ctxbox.app.admission import Admission
from ctxbox.app.runs.execute import Executor
from ctxbox.app.tools.script_request import Script
from ctxbox.base.errors import DeniedError
from ctxbox.config.server import Settings
from ctxbox.network.policy import Policy
from ctxbox.sandbox.runner import Outcome
from ctxbox.workspace.ref import HostFolder
from tests.support.holders import Holders, settle
from tests.support.scripted_runner import ScriptedRunner, call_by
from tests.support.server import until

pytestmark = pytest.mark.anyio


class Rig:
    def __init__(self, **settings):
        settings = Settings(**settings)
        self.runner = ScriptedRunner()
        self.admission = Admission(settings)
        self.records = []
        self.executor = Executor(self.runner, self.admission, settings, lambda _, record: self.records.append(record))

    def execution(self, user_id=1, code="x", timeout=600_000, workspace=None, **options):
        script = Script(language="sh", code=code, timeout=timeout)
        return self.executor.execute(call_by(user_id, workspace), script, tool="test", **options)

    async def run(self, *arguments, **options):
        async with self.execution(*arguments, **options) as run:
            return run


async def test_a_job_names_its_workspace_and_its_policy():
    rig = Rig(network_allow=["example.com"])
    await rig.run(workspace="/srv/shop/", policy=Policy.SCRIPTS)
    (job,) = rig.runner.jobs
    assert (job.language, job.workspace, job.network) == ("shell", HostFolder("/srv/shop/", ()), Policy.SCRIPTS)
    assert (rig.records[-1].workspace, rig.records[-1].outcome) == ("/srv/shop", Outcome.SUCCEEDED)


async def test_a_policy_that_reaches_nothing_is_refused_and_recorded():
    rig = Rig()
    with pytest.raises(DeniedError, match="CTXBOX_NETWORK_ALLOW"):
        await rig.run(policy=Policy.SCRIPTS)
    assert not rig.runner.jobs and [record.outcome for record in rig.records] == [Outcome.DENIED]


async def test_a_full_queue_is_busy_for_its_user_alone():
    rig = Rig(max_runs_per_user=1, max_queued_per_user=1)
    rig.runner.held.add(1)
    async with Holders() as holders:
        for _ in range(2):
            await holders.ask(rig.execution())
        assert "CTXBOX_MAX_QUEUED_PER_USER" in (await rig.run()).cause
        assert (await rig.run(2)).result.outcome is Outcome.SUCCEEDED
    assert rig.admission.runs.held == 0


async def test_a_timeout_covers_the_queue_unless_it_is_a_batchs():
    async def no_result():
        return None

    rig = Rig(max_runs_per_user=1)
    rig.runner.held.add(1)
    first = asyncio.create_task(rig.run())
    patient = asyncio.create_task(rig.run(timeout=250, tried=no_result))
    await settle()
    assert (await rig.run(timeout=1000)).cause.startswith("Busy: no slot")
    freed = asyncio.get_running_loop().time()
    rig.runner.go.set()
    await first
    assert (await patient).result.outcome is Outcome.SUCCEEDED
    assert rig.runner.jobs[-1].deadline > freed + 0.2


async def test_a_run_is_on_record_while_it_lasts():
    rig = Rig()
    rig.runner.held.add(1)
    run = asyncio.create_task(rig.run())
    await until(lambda: rig.records)
    run.cancel()
    await asyncio.wait([run])
    assert [record.outcome for record in rig.records] == [Outcome.UNFINISHED, Outcome.CANCELLED]
    assert rig.records[0].id == rig.records[1].id


async def test_outputs_that_wait_to_be_stored_keep_more_from_being_made_but_only_for_their_user():
    rig = Rig()
    output = "x" * 2 * 2**20
    async with Holders() as holders:
        flood = [await holders.ask(rig.execution(code=output)) for _ in range(20)]
        in_hand = rig.admission.output_bytes.per_user // len(output)
        assert sum(each.holds for each in flood) == in_hand
        assert len(rig.runner.jobs) == in_hand + rig.admission.runs.per_user < 20
        assert (await holders.ask(rig.execution(2, code=output))).holds
