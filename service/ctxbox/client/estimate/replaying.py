"""Replays one transcript with ctxbox and without, and says what each of its requests came to."""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import zstandard

from ctxbox.base.errors import CtxboxError
from ctxbox.client.estimate import sources
from ctxbox.client.estimate.context_shares import context_shares
from ctxbox.client.handshake import TOOL_LIST
from ctxbox.folding.history import INDEX_ID_PREFIX, Item, MessageKind
from ctxbox.folding.recording import Compacted, Recorded, Request
from ctxbox.folding.replay.alone import CACHE_READ, CACHE_WRITE, LONG_CACHE_WRITE, OUTPUT, Replay
from ctxbox.folding.replay.folded import ArchiveReplay
from ctxbox.folding.replay.steps import Client, Compact, Part, Send, Step, prepare
from ctxbox.routing.instructions import INSTRUCTIONS

WITHOUT = "without"  # the setup that has no ctxbox
_LEAST_SCALE, _MOST_SCALE = 0.5, 2  # beyond these, the recorded counts measure something else


@dataclass(frozen=True)
class Cost:
    bill: float = 0  # in tokens of plain input
    compactions: int = 0
    folds: int = 0
    read_backs: int = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.bill + other.bill,
            self.compactions + other.compactions,
            self.folds + other.folds,
            self.read_backs + other.read_backs,
        )


@dataclass(frozen=True)
class ReplayedRequest:
    request: Request
    recorded_bill: float  # from the provider's own counts; 0 without them
    context: Counter[str]  # the tokens that it carried, by their use
    costs: dict[str, Cost]  # by setup


@dataclass(frozen=True)
class Replayed:
    agent: str = ""
    requests: list[ReplayedRequest] = field(default_factory=list)
    used_ctxbox: bool = False  # so it cannot show the agent alone, and is not replayed
    fault: str = ""  # why it cannot be read


def replay_transcript(path: Path) -> Replayed:
    try:
        agent, recorded = sources.read(path)
        if any(_is_ctxboxs(each) for each in recorded):
            return Replayed(agent, used_ctxbox=True)
        return Replayed(agent, _replay(sources.SOURCES[agent], list(_without_summaries(recorded))))
    except OSError as error:
        return Replayed(fault=error.strerror or str(error))
    except (CtxboxError, zstandard.ZstdError) as error:
        return Replayed(fault=str(error))
    except Exception as error:  # the agents may change their formats, and one file must not cost the rest
        return Replayed(fault=f"it cannot be replayed ({type(error).__name__})")


def _replay(source: sources.Source, recorded: list[Recorded]) -> list[ReplayedRequest]:
    requests = [each for each in recorded if isinstance(each, Request)]
    if not requests:
        return []
    steps = prepare(recorded, source.client, with_compactions=True)
    fixed_tokens, scale = _fit(steps, requests, source.client)
    steps = [replace(step, tokens=step.tokens * scale) if isinstance(step, Part) else step for step in steps]
    client = replace(
        source.client,
        fixed_tokens=fixed_tokens,
        compacts_at_tokens=sys.maxsize,  # it compacts where the transcript says that it did
        has_long_cache=any(request.has_long_cache for request in requests),
    )
    with_tools = replace(client, fixed_tokens=fixed_tokens + round(_overhead_bytes() / client.bytes_per_token))
    folding = replace(with_tools, compacts_at_tokens=_limit_tokens(steps, requests, source.client))
    replays = {WITHOUT: Replay(client)}
    for name, kind in source.setups.items():
        replays[name] = kind(with_tools if kind is ArchiveReplay else folding)

    exchanges = _by_request(steps)
    costs = {name: list(_costs(replay, exchanges)) for name, replay in replays.items()}
    return [
        ReplayedRequest(request, _recorded_bill(request, client), context, {name: costs[name][n] for name in costs})
        for n, (request, context) in enumerate(zip(requests, context_shares(steps, client), strict=True))
    ]


def _is_ctxboxs(each: Recorded) -> bool:
    """Whether this is a call of one of our tools, or a fold's index."""
    if not isinstance(each, Item):
        return False
    is_index = each.call_id.removeprefix("toolu_").startswith(INDEX_ID_PREFIX)
    return is_index or each.tool.removeprefix("mcp__ctxbox__") in _tools()


def _without_summaries(recorded: Sequence[Recorded]) -> Iterator[Recorded]:
    """A replay adds a summary of its own wherever it compacts."""
    awaits_summary = False
    for each in recorded:
        if not isinstance(each, Item):
            awaits_summary = isinstance(each, Compacted)
        elif awaits_summary and each.kind is MessageKind.REPORT:
            awaits_summary = False
            continue
        yield each


def _fit(steps: Sequence[Step], requests: Sequence[Request], client: Client) -> tuple[int, float]:
    """Fits the replay's token counts, which come from bytes, to those that the provider recorded.

    Returns the size of the system prompt and the tools, and the factor for all else. The first request gives the one,
    unless a later one is smaller: a transcript can begin in mid-conversation. The other compares how far the contexts
    had grown since their start or their last compaction.
    """
    counts = iter(request.input_tokens for request in requests)
    fixed_tokens = None
    tokens = 0.0
    start = None  # of this stretch: the recorded count, and ours
    recorded_growth = replayed_growth = 0.0
    for step in steps:
        if isinstance(step, Part):
            tokens += step.tokens
        elif isinstance(step, Compact):
            start = None
        elif count := next(counts):
            fixed_tokens = count - tokens if fixed_tokens is None else min(fixed_tokens, count)
            start = start or (count, tokens)
            recorded_growth += count - start[0]
            replayed_growth += tokens - start[1]
    scale = recorded_growth / replayed_growth if replayed_growth else 1
    if not _LEAST_SCALE <= scale <= _MOST_SCALE:
        scale = 1
    if fixed_tokens is None or fixed_tokens < 0:
        fixed_tokens = client.fixed_tokens
    return round(fixed_tokens), scale


def _limit_tokens(steps: Sequence[Step], requests: Sequence[Request], client: Client) -> int:
    """The size at which this agent's context is full, which depends on its model."""
    largest = max(request.input_tokens for request in requests)
    if Compact(was_full=True) in steps:
        return largest
    return max(largest, client.compacts_at_tokens)


def _by_request(steps: Sequence[Step]) -> list[list[Step]]:
    """Each request with its response. What precedes the first, such as the prompt, goes with that."""
    exchanges: list[list[Step]] = [[]]
    has_request = False
    for step in steps:
        if isinstance(step, Send) and has_request:
            exchanges.append([])
        has_request = has_request or isinstance(step, Send)
        exchanges[-1].append(step)
    return exchanges


def _costs(replay: Replay, exchanges: Sequence[Sequence[Step]]) -> Iterator[Cost]:
    before = Cost()
    for steps in exchanges:
        accounts = replay.play(steps)
        after = Cost(accounts.bill, len(accounts.summaries), accounts.folds, accounts.read_backs)
        yield Cost(
            after.bill - before.bill,
            after.compactions - before.compactions,
            after.folds - before.folds,
            after.read_backs - before.read_backs,
        )
        before = after


def _recorded_bill(request: Request, client: Client) -> float:
    if not request.input_tokens:
        return 0
    write = LONG_CACHE_WRITE if client.has_long_cache else CACHE_WRITE
    written_tokens = request.input_tokens - request.cached_tokens
    return CACHE_READ * request.cached_tokens + write * written_tokens + OUTPUT * request.output_tokens


@cache
def _tools() -> dict[str, str]:
    """By its name, each of ctxbox's tools as a model is told of it."""
    parts = ("name", "description", "inputSchema")
    return {
        tool["name"]: json.dumps({part: tool[part] for part in parts}, separators=(",", ":"))
        for tool in json.loads(TOOL_LIST.read_bytes())
    }


def _overhead_bytes() -> int:
    """What ctxbox adds to every request."""
    return len(INSTRUCTIONS) + sum(map(len, _tools().values()))
