"""Checks a plan before Claude Code gets it. Claude Code accepts a broken one, and the work is then lost."""

from collections import Counter

from ctxbox.agents.claude_code.folding.rows import Conversation, Plan
from ctxbox.folding.history import Json, MessageKind

_PROMPT_START_CHARS = 200  # a prompt that was cut still has these


def fault_in(plan: Plan, conversation: Conversation) -> str:
    """What is wrong with the plan, or nothing."""
    kept = [row for row in plan if isinstance(row, int)]
    built = [row for row in plan if not isinstance(row, int)]
    if kept != sorted(set(kept)) or not all(0 <= number < len(conversation.rows) for number in kept):
        return "rows out of order"
    if any(conversation.rows[number]["role"] != "user" for number in kept):
        return "one of the model's own rows"
    if not all(row["text"].strip() or row["toolUses"] or row.get("toolResults") for row in built):
        return "an empty row"
    rows = [conversation.rows[row] if isinstance(row, int) else row for row in plan]
    if not rows or rows[0]["role"] != "user":
        return "no prompt at its start"
    return _unpaired(rows) or _lost_prompt(conversation, set(kept), built) or _changed_end(conversation, rows[-1])


def _unpaired(rows: list[Json]) -> str:
    waiting: set[str] = set()
    uses: Counter[str] = Counter()
    for row in rows:
        results = {result["tool_use_id"] for result in row.get("toolResults", ())}
        if not results <= waiting:
            return "a result without its call"
        if waiting and not results:
            return "a call without its result"
        calls = [call["tool_use_id"] for call in row["toolUses"]]
        waiting = (waiting - results) | set(calls)
        uses.update(calls)
    if waiting:
        return "a call without its result"
    return "the same call twice" if any(count > 1 for count in uses.values()) else ""


def _lost_prompt(conversation: Conversation, kept: set[int], built: list[Json]) -> str:
    texts = [row["text"] for row in built if row["role"] == "user"]
    for item in conversation.history.items:
        if item.kind is MessageKind.PROMPT and item.native not in kept:
            start = item.text.strip()[:_PROMPT_START_CHARS]
            if not any(start in text for text in texts):
                return "a prompt missing"
    return ""


def _changed_end(conversation: Conversation, last_row: Json) -> str:
    """The model is about to answer the last row."""
    last = conversation.history.items[-1]
    if last.kind is MessageKind.RESULT:
        is_same = any(result["tool_use_id"] == last.call_id for result in last_row.get("toolResults", ()))
    else:
        is_same = last.text.strip() in last_row["text"]
    return "" if is_same else "another end than the conversation's"
