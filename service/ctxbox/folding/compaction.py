"""Folding at a compaction, where the agent really replaces its history and nothing is kept on its machine.

The index names the fold that made it, and the server has the rest. So a resumed session, a fork and a subagent all
fold in the same way.
"""

from dataclasses import dataclass

from ctxbox.base.errors import CtxboxError
from ctxbox.folding import folds, index
from ctxbox.folding.archive import Archive
from ctxbox.folding.history import History, Item, MessageKind
from ctxbox.folding.policy import CLAUDE_CODE, CODEX_ARCHIVE, Policy


class CannotFoldError(CtxboxError):
    """No fold is worth making, and nothing was stored."""


@dataclass(frozen=True)
class Compaction:
    """The new history is `before`, then a call whose result is `index`, then `after`. It has no thinking."""

    before: list[Item]
    index: Item
    after: list[Item]
    tokens_before: int  # estimated, and without the system prompt and the tools
    tokens_after: int
    is_first: bool


def fold(
    history: History,
    archive: Archive,
    *,
    policy: Policy = CLAUDE_CODE,
    max_tokens: int | None = None,
    least_freed_tokens: int = 0,
) -> Compaction:
    """Store all that leaves the history, and return what stays.

    The history may hold an earlier fold's index, as the result of a call that has that index's `call_id`. The fold is
    refused if more than `max_tokens` could stay, or if it would take out fewer than `least_freed_tokens`.
    """
    previous = _earlier_fold(history)
    planned = _plan(history, previous, policy)
    before_bytes = sum(item.size_bytes for item in history.items)
    staying_bytes = sum(item.size_bytes for item in folds.apply(history, planned.fold))
    new_prompts = sum(history.step(n).kind is MessageKind.PROMPT for n in range(previous.cut, planned.fold.cut))
    most_tokens = policy.tokens(staying_bytes + index.most_bytes(previous.index, new_prompts, policy.index_bytes))
    if max_tokens is not None and most_tokens > max_tokens:
        raise CannotFoldError(f"about {most_tokens:,} tokens must stay, and there is room for {max_tokens:,}")
    freed_tokens = policy.tokens(before_bytes - staying_bytes - len(previous.index))
    if least_freed_tokens and freed_tokens < least_freed_tokens:
        raise CannotFoldError(f"a fold would take out only about {freed_tokens:,} tokens")
    made = folds.store(history, planned, policy, archive)
    items = [item for item in folds.apply(history, made) if item.kind is not MessageKind.THINKING]
    place = next(place for place, item in enumerate(items) if item.kind is MessageKind.INDEX)
    return Compaction(
        before=items[:place],
        index=items[place],
        after=items[place + 1 :],
        tokens_before=policy.tokens(before_bytes),
        tokens_after=policy.tokens(sum(item.size_bytes for item in items)),
        is_first=not previous.index,
    )


def archive_all(history: History, archive: Archive, *, earlier_index: str = "", policy: Policy = CODEX_ARCHIVE) -> str:
    """For an agent that writes its own summary: store every reply, call and report, and return the index.

    `history` is what has happened since `earlier_index` was made. Any text that holds that index will do.
    """
    leaving = [
        number
        for number in range(len(history.steps))
        if history.step(number).kind in (MessageKind.REPLY, MessageKind.REPORT)
        or (history.step(number).kind is MessageKind.CALL and history.result_of(number))
    ]
    if not leaving:
        raise CannotFoldError("there is nothing to store")
    everything = folds.Fold(mark=history.marks[-1], seen=len(history.steps), cut=len(history.steps))
    planned = folds.Plan(folds.Fold(index=earlier_index), everything, leaving, long_prompts=())
    return folds.store(history, planned, policy, archive).index


def _plan(history: History, previous: folds.Fold, policy: Policy) -> folds.Plan:
    cut = folds.start_of_kept_part(history, previous, policy)
    planned = None if cut is None else folds.plan(history, previous, cut)
    if planned is None or not planned.leaving:
        raise CannotFoldError(f"there is nothing to fold before the newest {policy.keep_tokens:,} tokens")
    return planned


def _earlier_fold(history: History) -> folds.Fold:
    """The fold whose index the history holds. Each call before that index is one that it kept."""
    if history.index_step is None:
        return folds.UNFOLDED
    result = history.step(history.index_step)
    kept = [number for number in range(history.index_step) if history.step(number).call_id != result.call_id]
    return folds.Fold(seen=history.index_step + 1, cut=history.index_step + 1, kept=kept, index=result.text)
