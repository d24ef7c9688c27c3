"""What Claude Code's mod needs of the server: to store a fold, and to keep one that a session has inherited."""

from dataclasses import asdict
from typing import Any

from ctxbox.agents.claude_code.folding.baseline import baseline_of
from ctxbox.agents.claude_code.folding.planner import plan_fold
from ctxbox.client.gateway.fold_files import purge_folds
from ctxbox.client.http.connection import Server, require_login
from ctxbox.client.server_archive import ServerArchive
from ctxbox.folding.index import handle_in


def answer_compaction(request: dict[str, Any], *, with_summary: bool) -> dict[str, Any]:
    """Raises a `CtxboxError` that says why there is no fold."""
    archive = _archive(request, baseline=asdict(baseline_of(request, with_summary=with_summary)))
    plan, folded = plan_fold(request, archive, with_summary=with_summary)
    answer = {"plan": plan, "summary": with_summary}
    if request["subagent"]:
        return answer
    purge_folds(None, request["session"])  # the gateway's, which fit this conversation no longer
    if folded.is_first:
        freed = round(folded.tokens_before - folded.tokens_after, -3)
        answer["notice"] = (
            f"ctxbox moved about {freed:,} tokens of older tool calls to its server, where Claude can read them back. "
            "`fold = false` in .ctxbox.toml turns this off."
        )
    return answer


def keep_inherited(request: dict[str, Any]) -> dict[str, Any]:
    """Has the server keep the folds behind an index for as long as this session, which may be a fork, lasts."""
    if _archive(request).holds(handle_in(request["index"])):
        return {}
    return {"notice": "The ctxbox server no longer has this session's folded calls, so Claude cannot read them back."}


def _archive(request: dict[str, Any], **details: object) -> ServerArchive:
    server = Server(require_login())
    subagent = request.get("subagent", "")
    return ServerArchive(server, request["folder"], "claude-code", request["session"], subagent, **details)
