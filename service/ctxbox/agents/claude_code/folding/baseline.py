"""What the server needs to know of a conversation, to estimate what its folds gain."""

from ctxbox.folding.gain.conversations import Baseline
from ctxbox.folding.history import Json
from ctxbox.folding.policy import CLAUDE_CODE
from ctxbox.folding.replay.steps import CLAUDE_CODE_CLIENT


def baseline_of(request: Json, *, with_summary: bool) -> Baseline:
    """From the mod's request for a fold."""
    used = {each["id"]: int(each["tokens"]) for each in request["categories"] if each["kind"] == "used"}
    responses = [message["content"] for message in request["messages"] if message["role"] == "assistant"]
    calls = [sum(block["type"] == "tool_use" for block in response) for response in responses]
    own_limit = int(request.get("ownWindow") or request["window"]) - CLAUDE_CODE.reserved_tokens
    return Baseline(
        fixed_tokens=sum(used.values()) - used.get("messages", 0),
        limit_tokens=min(own_limit, CLAUDE_CODE_CLIENT.compacts_at_tokens),
        calls_per_request=max(sum(calls), 1) / max(sum(map(bool, calls)), 1),
        requests=max(len(responses), 1),
        has_summary=with_summary,
    )
