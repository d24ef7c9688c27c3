"""Whether the model could read back what a fold takes. If it could not, a summary serves it better."""

import re

from ctxbox.agents.claude_code.folding import READ_TOOL
from ctxbox.folding.history import History, Json

_EQUIPPED_SUBAGENTS = ("general-purpose", "claude", "fork", "Explore", "Plan")  # these get every MCP tool
# Claude Code's words for a call that it did not pass on. Our own errors, as for a wrong handle, are no refusal.
_REFUSAL = re.compile(
    r"requested permissions to use|Permission (?:to use|for this)|doesn't want to (?:proceed|take)"
    r"|No such tool available|PreToolUse:\S+ hook"
)
_REFUSAL_CHARS = 300


def obstacle(request: Json, history: History) -> str:
    """Why a read-back would be refused, or nothing."""
    permission = request["permission"]
    if permission == "missing":
        return "this session lacks the tool ctx_read; see /mcp"
    if permission != "allow" and not (permission == "ask" and request["isAttended"]):
        return f"the model may not call ctx_read; allow {READ_TOOL}, as `ctxbox init` does"
    results = (history.result_of(n) for n in range(len(history.steps)) if history.step(n).tool == READ_TOOL)
    latest = [result for result in results if result][-1:]
    if any(result.failed and _REFUSAL.search(result.text[:_REFUSAL_CHARS]) for result in latest):
        return "the model's last call of ctx_read was refused"
    if request["subagent"] and request["subagentType"] not in _EQUIPPED_SUBAGENTS and not latest:
        return "this subagent may lack the tool ctx_read"
    return ""
