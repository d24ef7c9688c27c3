"""What `ctxbox exec` calls. A terminal is no model, so it gets all of stdout, byte for byte."""

import base64
from dataclasses import asdict
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ctxbox.app.runs.endings import ending_of, stderr_of
from ctxbox.app.runs.workspaces import UnmetClaimError
from ctxbox.app.tools.script_request import NetworkScript
from ctxbox.protocol.workspace import CLAIM_KEY
from ctxbox.sandbox import report
from ctxbox.sandbox.runner import Outcome
from ctxbox.server.requests import caller_of, read_model, services_of, while_connected


class _Exec(NetworkScript):
    claim: dict[str, Any] | None = None


async def _exec(request: Request) -> Response:
    return await while_connected(request, _run(request, await read_model(request, _Exec)))


async def _run(request: Request, script: _Exec) -> Response:
    services = services_of(request)
    caller = caller_of(request, {CLAIM_KEY: script.claim})
    try:
        call = await services.workspaces.settle(caller, services.lookup.of_request(caller))
    except UnmetClaimError as error:
        return JSONResponse({"demand": asdict(error.demand)})
    async with services.executor.execute(call, script, tool="exec", policy=script.policy) as run:
        result = run.result
        run.returned_bytes = len(result.stdout)
        succeeded = result.outcome is Outcome.SUCCEEDED
        stderr_note = await stderr_of(run, script.language, call, services.offload) if succeeded else ""
        return JSONResponse(
            {
                "outcome": result.outcome,
                "number": result.number,
                "cause": ending_of(run, stderr_note),
                "stdout_base64": base64.b64encode(result.stdout).decode(),
                "stderr": "" if succeeded else report.stderr_excerpt(result.stderr),
            }
        )


ROUTES = [Route("/v1/exec", _exec, methods=["POST"])]
