"""From what the server has seen of a session to the requests of each of its conversations.

The gateway reports every request. With a mod, none passes through ctxbox, so they are inferred from the hooks' events.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from ctxbox.base.savings import Gain
from ctxbox.folding.gain.estimate import ReadBack, Request, estimate
from ctxbox.folding.replay.steps import CLAUDE_CODE_CLIENT, CODEX_CLIENT, Client


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """What a mod tells the server of the conversation that it folds."""

    fixed_tokens: int
    limit_tokens: int
    calls_per_request: float  # of the responses that had calls
    requests: int  # that it took to grow to its size
    has_summary: bool  # the model also wrote one


@dataclass(frozen=True)
class ModFold:
    """The tokens are estimates, without the system prompt and the tools."""

    time: datetime
    subagent: str
    tokens_before: int
    tokens_after: int
    baseline: Baseline


@dataclass(frozen=True)
class ContextSize:
    """Of one model request that passed the gateway."""

    sent_at: datetime
    sent_tokens: int
    kept_out_tokens: int
    is_fold: bool


class StepKind(StrEnum):
    """These are stored, so never rename one."""

    CALL = "call"
    REPLY = "reply"  # the last of a turn
    READ_BACK = "read back"
    COMPACTION = "compaction"  # the agent reports its own summaries and our folds alike


@dataclass(frozen=True)
class Step:
    time: datetime
    subagent: str
    kind: StepKind
    size_bytes: int = 0  # of what was read back


@dataclass
class _Stretch:
    """From one fold to the next."""

    fold: ModFold
    steps: list[Step] = field(default_factory=list)
    is_summarised: bool = False  # it ended in the agent's own summary, which took the folds' place


def session_gain(
    agent: str, sizes: Sequence[ContextSize], folds: Sequence[ModFold], steps: Sequence[Step], since: datetime
) -> Gain:
    """The gain of a session's main agent and its subagents. OpenCode is taken to compact where Codex does."""
    client = CLAUDE_CODE_CLIENT if agent == "claude-code" else CODEX_CLIENT
    if not folds:
        return estimate(_reported(sizes, steps, client), since)
    conversations = [_inferred(stretches, client) for stretches in _stretches(folds, steps).values()]
    return sum((estimate(conversation, since) for conversation in conversations), Gain())


def _reported(sizes: Sequence[ContextSize], steps: Sequence[Step], client: Client) -> list[Request | ReadBack]:
    requests = [
        Request(
            time=size.sent_at,
            sent_tokens=size.sent_tokens,
            folded_tokens=size.kept_out_tokens,
            fixed_tokens=client.fixed_tokens,
            limit_tokens=client.compacts_at_tokens,
            follows_fold=size.is_fold,
        )
        for size in sizes
    ]
    read_backs = [_read_back(step, client) for step in steps if step.kind is StepKind.READ_BACK]
    events: list[Request | ReadBack] = [*requests, *read_backs]
    return sorted(events, key=lambda event: event.time)


def _stretches(folds: Sequence[ModFold], steps: Sequence[Step]) -> dict[str, list[_Stretch]]:
    by_subagent: defaultdict[str, list[_Stretch]] = defaultdict(list)
    unreported_folds = 0
    subagent = ""
    events: list[ModFold | Step] = [*folds, *steps]
    for event in sorted(events, key=lambda event: event.time):
        if isinstance(event, ModFold):
            subagent = event.subagent
            by_subagent[subagent].append(_Stretch(event))
            unreported_folds += 1
            continue
        if event.kind is StepKind.COMPACTION and unreported_folds:
            unreported_folds -= 1
            continue
        if event.kind is not StepKind.READ_BACK:  # a tool's call does not say whose it is
            subagent = event.subagent
        if subagent not in by_subagent or by_subagent[subagent][-1].is_summarised:
            continue
        if event.kind is StepKind.COMPACTION:
            by_subagent[subagent][-1].is_summarised = True
        else:
            by_subagent[subagent][-1].steps.append(event)
    return by_subagent


def _inferred(stretches: Sequence[_Stretch], client: Client) -> Iterator[Request | ReadBack]:
    folded_tokens = 0
    for stretch, following in zip(stretches, [*stretches[1:], None], strict=True):
        fold = stretch.fold
        baseline = fold.baseline
        folded_tokens += fold.tokens_before - fold.tokens_after
        steps = list(_one_for_each_request(stretch))
        growth = fold.tokens_before / baseline.requests
        most_tokens = max(fold.tokens_before, fold.tokens_after)  # at about that size, it would be folded again
        if following and not stretch.is_summarised:
            count = sum(step.kind is not StepKind.READ_BACK for step in steps)
            growth = (following.fold.tokens_before - fold.tokens_after) / max(count, 1)
            most_tokens = max(following.fold.tokens_before, fold.tokens_after)
        summarised_tokens = (baseline.fixed_tokens + fold.tokens_before) * baseline.has_summary
        number = 0
        for step in steps:
            if step.kind is StepKind.READ_BACK:
                yield _read_back(step, client)
                continue
            yield Request(
                time=step.time,
                sent_tokens=baseline.fixed_tokens + min(fold.tokens_after + number * growth, most_tokens),
                folded_tokens=folded_tokens,
                fixed_tokens=baseline.fixed_tokens,
                limit_tokens=baseline.limit_tokens,
                follows_fold=number == 0,
                summarised_tokens=summarised_tokens * (number == 0),
            )
            number += 1
        if stretch.is_summarised:
            folded_tokens = 0
            yield Request(time=fold.time, sent_tokens=0, folded_tokens=0, fixed_tokens=0, limit_tokens=0)


def _one_for_each_request(stretch: _Stretch) -> Iterator[Step]:
    """The steps without the calls that are taken to share a response with an earlier one."""
    calls_left = 0.0
    for step in stretch.steps:
        if step.kind is not StepKind.CALL:
            yield step
            continue
        if calls_left < 0.5:
            calls_left += stretch.fold.baseline.calls_per_request
            yield step
        calls_left -= 1


def _read_back(step: Step, client: Client) -> ReadBack:
    return ReadBack(step.time, step.size_bytes / client.bytes_per_token)
