"""What a mirror needs to know of an MCP message: whether it uses the workspace, and which files it names."""

import itertools
import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from ctxbox.client.http.connection import Cancellation
from ctxbox.client.sync.workspaces import Workspaces
from ctxbox.protocol.workspace import CLAIM_KEY, DEMAND_KEY, Claim, Demand

Message = dict[str, Any]

_DEFAULT_WAIT_SECONDS = 30  # the default of `timeout`


def uses_workspace(request: Message) -> bool:
    match request:
        case {"method": "tools/call", "params": {"name": str(name), "arguments": dict(arguments)} as params}:
            runs = name in ("ctx_execute", "ctx_execute_file", "ctx_batch_execute") or "path" in arguments
            return runs and isinstance(params.get("_meta") or {}, dict)
    return False


def send_with_workspace(
    workspaces: Workspaces,
    request: Message,
    exchange: Callable[[bytes], Demand | None],
    notify: Callable[[Message], None],
    cancellation: Cancellation,
) -> None:
    """For a request that `uses_workspace`. Arguments of the wrong type are left for the server to refuse."""
    params = request["params"]
    meta = params.get("_meta") or {}
    arguments = params["arguments"]
    steps = itertools.count(1)

    def send(claim: Claim) -> Demand | None:
        with_claim = params | {"_meta": meta | {CLAIM_KEY: asdict(claim)}}
        return exchange(json.dumps(request | {"params": with_claim}).encode())

    def report(words: str) -> None:
        if "progressToken" in meta:  # progress must rise, and the server's own starts above 1
            progress = {"progressToken": meta["progressToken"], "progress": 1 - 1 / next(steps), "message": words}
            notify({"method": "notifications/progress", "params": progress})

    workspaces.call(
        send,
        script="\n".join(_texts([arguments.get("code"), arguments.get("commands")])),
        include=_texts(arguments.get("include")),
        paths=_texts(arguments.get("path")),
        report=report,
        cancellation=cancellation,
        wait_seconds=_wait_seconds(arguments.get("timeout")),
    )


def demand_in(answer: Message) -> Demand | None:
    match answer:
        case {"result": {"_meta": dict(meta)}}:
            return Demand.from_json(meta.get(DEMAND_KEY))
    return None


def _wait_seconds(timeout_ms: Any) -> float:
    try:
        return float(timeout_ms) / 1000
    except (TypeError, ValueError, OverflowError):
        return _DEFAULT_WAIT_SECONDS


def _texts(value: object) -> list[str]:
    match value:
        case list():
            return [text for item in value for text in _texts(item)]
        case {"command": command}:
            return _texts(command)
    return [value] if isinstance(value, str) and value else []
