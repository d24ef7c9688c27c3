"""Compares a folded conversation's requests with those that the agent would have sent alone."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from ctxbox.base.savings import Gain
from ctxbox.folding.replay.alone import CACHE_READ, CACHE_WRITE, SUMMARY_TOKENS

# What was kept out would have come from the provider's cache. Writing a token there costs as much as this many more.
REWRITE_WEIGHT = (CACHE_WRITE - CACHE_READ) / CACHE_READ


@dataclass(frozen=True, kw_only=True)
class Request:
    time: datetime
    sent_tokens: float
    folded_tokens: float  # by how much all folds so far have shortened it
    fixed_tokens: int  # the system prompt and the tools, which stay in the cache
    limit_tokens: int  # the size at which the agent compacts without ctxbox
    follows_fold: bool = False
    summarised_tokens: float = 0  # the size of a request for a summary that went with that fold


@dataclass(frozen=True)
class ReadBack:
    time: datetime
    tokens: float


def estimate(conversation: Iterable[Request | ReadBack], since: datetime) -> Gain:
    """The gain from the requests that were sent since then. The earlier ones say how long the conversation was."""
    gain = Gain()
    alone_tokens = 0.0  # the size of the latest request without folding; 0 while nothing is folded
    absent_tokens = 0.0  # what the agent alone would have summarised away, or never have read back
    for event in conversation:
        if isinstance(event, ReadBack):
            if not alone_tokens:
                continue
            # The agent alone would not have made this request at all, so what it was credited with is charged too.
            change = Gain(read_back_tokens=round(alone_tokens + REWRITE_WEIGHT * event.tokens))
            absent_tokens += event.tokens
        elif event.folded_tokens <= 0:
            alone_tokens = absent_tokens = 0
            continue
        else:
            alone_tokens = max(event.sent_tokens + event.folded_tokens - absent_tokens, event.fixed_tokens)
            summarised_tokens = 0.0
            if alone_tokens > max(event.limit_tokens, event.sent_tokens):
                summarised_tokens = alone_tokens
                alone_tokens = event.fixed_tokens + SUMMARY_TOKENS
                absent_tokens += summarised_tokens - alone_tokens
            change = _gain_of(event, alone_tokens + summarised_tokens)
        if event.time >= since:
            gain += change
    return gain


def _gain_of(request: Request, alone_tokens: float) -> Gain:
    kept_out_tokens = round(alone_tokens - request.sent_tokens - request.summarised_tokens)
    if not request.follows_fold:
        return Gain(kept_out_tokens=kept_out_tokens)
    rewritten_tokens = max(request.sent_tokens - request.fixed_tokens, 0)
    return Gain(folds=1, kept_out_tokens=kept_out_tokens, rewrite_tokens=round(REWRITE_WEIGHT * rewritten_tokens))
