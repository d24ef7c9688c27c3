"""A runner with no sandbox, for testing the use cases. A test says what each job does."""

import asyncio

from ctxbox.app.call import Call
from ctxbox.app.caller import Caller
from ctxbox.app.sessions.lookup import Attribution
from ctxbox.sandbox.runner import Outcome, PoolHealth, Result
from ctxbox.store.tokens import Identity
from ctxbox.workspace.ref import HostFolder


def caller(user_id=1, workspace=None):
    return Caller(Identity(user_id, f"user-{user_id}", "token", (), False), workspace, project="shop")


def call_by(user_id=1, workspace=None):
    asking = caller(user_id, workspace)
    folder = HostFolder(workspace, ()) if workspace else None
    return Call(asking.identity, Attribution(None, asking), folder)


class ScriptedRunner:
    """Each job prints its own script. Those of a user in `held` wait until `go` is set."""

    def __init__(self):
        self.jobs = []
        self.held = set()
        self.go = asyncio.Event()

    async def run(self, job):
        self.jobs.append(job)
        if job.user_id in self.held:
            await self.go.wait()
        return Result(Outcome.SUCCEEDED, stdout=job.script, number=0)

    def health(self):
        return PoolHealth(spares_ready={}, spares_starting=0, spare_limit=0)
