"""What each request's context held, without ctxbox."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ctxbox.folding import tools
from ctxbox.folding.history import Item, MessageKind
from ctxbox.folding.replay.alone import SUMMARY_TOKENS
from ctxbox.folding.replay.steps import Client, Part, Send, Step

_FIXED = "System prompt, tools and rules"
_PROMPTS = "Your prompts"
_SUMMARIES = "Summaries and subagents' reports"
_USE_OF_KIND = {
    MessageKind.PROMPT: _PROMPTS,
    MessageKind.NOTICE: _FIXED,
    MessageKind.REPORT: _SUMMARIES,
    MessageKind.THINKING: "The model's thinking",
    MessageKind.REPLY: "The model's replies",
}
_USE_OF_TOOL = {
    **dict.fromkeys(tools.LOOKING, "File reads and searches"),
    **dict.fromkeys((*tools.SHELLS, *tools.WAITING, tools.SCRIPT), "Commands and their output"),
    **dict.fromkeys((*tools.EDITING, "apply_patch"), "Edits"),
    **dict.fromkeys(tools.DELEGATING, _SUMMARIES),
}
_OTHER_TOOLS = "Other tools"


def context_shares(steps: Sequence[Step], client: Client) -> Iterator[Counter[str]]:
    """For each request, its tokens by their use. A call and its result count together."""
    context = Counter({_FIXED: client.fixed_tokens})
    use_of_call: dict[str, str] = {}

    def use_of(item: Item) -> str:
        if item.kind is MessageKind.CALL:
            use_of_call[item.call_id] = _USE_OF_TOOL.get(item.tool, _OTHER_TOOLS)
        return _USE_OF_KIND.get(item.kind) or use_of_call.get(item.call_id, _OTHER_TOOLS)

    for step in steps:
        if isinstance(step, Part):
            context[use_of(step.item)] += round(step.tokens)
        elif isinstance(step, Send):
            yield context.copy()
        else:
            kept_tokens = context[_PROMPTS] if client.keeps_prompts else 0
            context = Counter({_FIXED: client.fixed_tokens, _SUMMARIES: SUMMARY_TOKENS, _PROMPTS: kept_tokens})
