"""Answers one compaction: from the mod's request to a plan that has been checked."""

from itertools import pairwise

from ctxbox.agents.claude_code.folding import read_back, rows
from ctxbox.agents.claude_code.folding.plan_check import fault_in
from ctxbox.folding import compaction
from ctxbox.folding.archive import Archive
from ctxbox.folding.compaction import CannotFoldError, Compaction
from ctxbox.folding.history import Json
from ctxbox.folding.policy import CLAUDE_CODE

# Claude Code ends the turn with an error if its context keeps filling again within so many responses.
_THRASHING_RESPONSES = 3
_LEAST_ROOM_TOKENS = 10_000
_SUMMARY_TOKENS = 8000


def plan_fold(request: Json, archive: Archive, *, with_summary: bool) -> tuple[rows.Plan, Compaction]:
    """Stores what leaves. Raises a `CtxboxError` that says why there is no fold."""
    conversation = rows.read(request["rows"], request["messages"])
    if obstacle := read_back.obstacle(request, conversation.history):
        raise CannotFoldError(obstacle)
    if _is_thrashing(request):
        raise CannotFoldError("the context filled again straight after the last fold")
    max_tokens = _room_tokens(request, conversation) - with_summary * _SUMMARY_TOKENS
    least_freed = CLAUDE_CODE.least_freed_tokens if request["isEarly"] else 0
    folded = compaction.fold(
        conversation.history, archive, max_tokens=max(max_tokens, 0), least_freed_tokens=least_freed
    )
    plan = rows.write(conversation, folded)
    if fault := fault_in(plan, conversation):
        raise CannotFoldError(f"its plan had {fault}")
    return plan, folded


def _room_tokens(request: Json, conversation: rows.Conversation) -> int:
    """The most that may stay, if the next compaction is not to follow at once."""
    tokens = CLAUDE_CODE.tokens(sum(item.size_bytes for item in conversation.history.items))
    used = [each for each in request["categories"] if each["kind"] == "used" and each["id"] != "messages"]
    fixed = sum(int(each["tokens"]) for each in used) + CLAUDE_CODE.tokens(conversation.attached_bytes)
    # Claude Code may compact far below the large window that it reports. Then only the present size is known to fit.
    window = min(int(request["window"]), max(CLAUDE_CODE.window_tokens, fixed + tokens + CLAUDE_CODE.reserved_tokens))
    return window - CLAUDE_CODE.reserved_tokens - fixed - _LEAST_ROOM_TOKENS


def _is_thrashing(request: Json) -> bool:
    planned = request["rowsAfterLastFold"]
    if not planned or request["trigger"] != "auto" or request["isEarly"]:
        return False
    roles = [row["role"] for row in request["rows"][planned - 1 :]]
    responses = list(pairwise(roles)).count(("user", "assistant"))
    return responses <= _THRASHING_RESPONSES
