"""What `ctxbox mcp` answers to an agent that starts while the server is away.

An agent asks for the tools only once, so a failure then would leave its whole session without them.
"""

import json
from collections.abc import Callable
from pathlib import Path

from ctxbox import __version__
from ctxbox.client.sync.calls import Message
from ctxbox.routing.instructions import INSTRUCTIONS

TOOL_LIST = Path(__file__).with_name("tool_list.json")  # scripts/write-reference generates it from server/tools.py

_VERSIONS_WITH_INITIALIZE = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_VERSIONS_WITH_DISCOVER = ("2026-07-28",)
_SERVER_INFO = {"name": "ctxbox", "version": __version__}
_OFFER = {"capabilities": {"tools": {"listChanged": False}}, "instructions": INSTRUCTIONS}
_NOT_TO_BE_CACHED = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}


def _initialize(request: Message) -> Message:
    match request:
        case {"params": {"protocolVersion": asked}} if asked in _VERSIONS_WITH_INITIALIZE:
            version = asked
        case _:
            version = _VERSIONS_WITH_INITIALIZE[-1]
    return {"protocolVersion": version, "serverInfo": _SERVER_INFO, **_OFFER}


def _discover(request: Message) -> Message:
    meta = {"io.modelcontextprotocol/serverInfo": _SERVER_INFO}
    return {"supportedVersions": _VERSIONS_WITH_DISCOVER, "_meta": meta, **_OFFER, **_NOT_TO_BE_CACHED}


def _list_tools(request: Message) -> Message:
    return {"tools": json.loads(TOOL_LIST.read_bytes()), **_NOT_TO_BE_CACHED}


ANSWERS: dict[str, Callable[[Message], Message]] = {
    "initialize": _initialize,
    "server/discover": _discover,
    "tools/list": _list_tools,
    "ping": lambda request: {},  # an agent may drop a server that fails one
}


def with_nothing_on_offer(request: Message) -> Message:
    """The answer in a project that has opted out. The agent then has no tool, no instructions and no error to show."""
    answer = ANSWERS[request["method"]](request)
    answer.pop("instructions", None)
    if "tools" in answer:
        answer["tools"] = []
    return answer
