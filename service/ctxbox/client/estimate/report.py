"""Words the totals, for people and as JSON."""

import textwrap
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from ctxbox.base.text import counted
from ctxbox.client.estimate.replaying import WITHOUT, Cost
from ctxbox.client.estimate.sources import SOURCES
from ctxbox.client.estimate.totals import AgentTotals, Group, Totals

_WIDTH = 100
_BAR_WIDTH = 40
_GOOD_FIT = 1.5
_HEADINGS = {WITHOUT: "Without ctxbox", "init": "With ctxbox init", "wrap": "Under ctxbox wrap"}
_INTRODUCTION = (
    "This is a replay: the recorded work is played again, with ctxbox and without. No model was called, and nothing "
    "left this machine. A live model would act somewhat differently, and the quality of its work is not measured."
)
_TERMS = (
    "A compaction is the agent's own summary, which loses detail. A fold moves old tool calls to the ctxbox server, "
    "and a read-back fetches one again. The bill counts read-backs, and the tools that ctxbox adds to every request. "
    "It counts no saving from the sandbox or from shortened output, since those depend on what a model does."
)
_UNIT = (
    "Bills are in tokens of plain input: reading the cache counts 0.1, writing it 1.25 or 2, and output 5. "
    "For money, give --price with what your model charges for a million input tokens."
)


def as_json(totals: Totals, price: float | None) -> dict[str, Any]:
    def setups(group: Group) -> dict[str, Any]:
        return {name: _cost_as_json(cost, price) for name, cost in group.costs.items()}

    agents = {
        name: {
            "conversations": agent.all.conversations,
            "requests": agent.requests,
            "context_tokens": dict(agent.context.most_common()),
            "setups": setups(agent.all),
            "short_conversations": agent.short.conversations,
            "setups_in_short_conversations": setups(agent.short),
            "recorded_bill_tokens": round(agent.recorded_bill),
        }
        for name, agent in sorted(totals.agents.items())
    }
    return {"is_replay": True, "agents": agents, "already_used_ctxbox": totals.used_ctxbox, "skipped": totals.skipped}


def _cost_as_json(cost: Cost, price: float | None) -> dict[str, Any]:
    fields = asdict(cost)
    fields["bill_tokens"] = round(fields.pop("bill"))
    if price is not None:
        fields["bill"] = round(cost.bill * price / 1e6, 2)
    return fields


def as_text(totals: Totals, period: str, price: float | None) -> str:
    paragraphs = [_wrapped(_INTRODUCTION)]
    for name, agent in sorted(totals.agents.items()):
        work = f"{counted(agent.all.conversations, 'conversation')} and {counted(agent.requests, 'model request')}"
        paragraphs += [
            f"{SOURCES[name].title}: {work}{period}",
            "\n".join(_context_lines(agent)),
            "\n".join(_table(agent.all, price)),
            "\n".join(_wrapped(sentence, indent="  ") for sentence in _findings(agent)),
        ]
    paragraphs.append(_wrapped(_TERMS if price is not None else f"{_TERMS} {_UNIT}"))
    if left_out := omissions(totals):
        paragraphs.append(_wrapped(left_out))
    return "\n\n".join(paragraphs)


def omissions(totals: Totals) -> str:
    sentences = []
    if totals.used_ctxbox:
        transcripts = counted(totals.used_ctxbox, "transcript")
        sentences.append(f"Left out: {transcripts} that already used ctxbox, whose gain `ctxbox stats` shows.")
    if totals.skipped:
        sentences.append(f"Skipped: {counted(len(totals.skipped), 'file')} that could not be read.")
    return " ".join(sentences)


def _context_lines(agent: AgentTotals) -> Iterator[str]:
    total = agent.context.total() or 1
    yield f"  Where the context went, in an average request of {total / agent.requests:,.0f} tokens:"
    for use, tokens in agent.context.most_common():
        share = tokens / total
        if share >= 0.005:
            yield f"    {use:<33}{share:>4.0%}  {'#' * round(share * _BAR_WIDTH)}".rstrip()


def _table(group: Group, price: float | None) -> Iterator[str]:
    costs = group.costs.values()
    rows = {
        "": [_HEADINGS[setup] for setup in group.costs],
        "Compactions": [f"{cost.compactions:,}" for cost in costs],
        "Folds": [f"{cost.folds:,}" for cost in costs],
        "Read-backs": [f"{cost.read_backs:,}" for cost in costs],
    }
    if price is None:
        rows["Bill, in tokens"] = [f"{cost.bill:,.0f}" for cost in costs]
    else:
        rows["Bill, in money"] = [f"{cost.bill * price / 1e6:,.2f}" for cost in costs]
    for label, cells in rows.items():
        yield f"  {label:<16}" + "".join(f"{cell:>20}" for cell in cells)


def _findings(agent: AgentTotals) -> Iterator[str]:
    setups = [setup for setup in agent.all.costs if setup != WITHOUT]
    for setup in setups:
        compactions = _compactions(agent.all.costs[WITHOUT].compactions, agent.all.costs[setup].compactions)
        yield f"{_HEADINGS[setup]}, the bill would have been {_change(agent.all, setup)}, and {compactions}."
    if agent.short.conversations == agent.all.conversations:
        yield "No conversation was long enough to fold, so the replay finds only the cost of ctxbox's tools."
    elif agent.short.conversations:
        short = f"{agent.short.conversations:,} of the {agent.all.conversations:,} conversations"
        yield f"In {short}, where nothing folds, the bill would have been {_change(agent.short, setups[0])}."
    if agent.recorded_bill:
        ratio = agent.replayed_bill / agent.recorded_bill
        yield f"As a check: without ctxbox, the replay's bill is {ratio:.2f} times what the recorded token counts give."
        if not 1 / _GOOD_FIT <= ratio <= _GOOD_FIT:
            yield "That is a poor fit, so do not rely on these figures."


def _change(group: Group, setup: str) -> str:
    change = group.costs[setup].bill / (group.costs[WITHOUT].bill or 1) - 1
    if abs(change) < 0.0005:
        return "the same"
    return f"{change:.1%} higher" if change > 0 else f"{-change:.1%} lower"


def _compactions(without: int, with_ctxbox: int) -> str:
    if with_ctxbox > without:
        return f"there would have been {counted(with_ctxbox - without, 'more compaction')}"
    if not without:
        return "there was no compaction to avoid"
    if with_ctxbox == without:
        return "no compaction would have been avoided"
    return f"{without - with_ctxbox:,} of {counted(without, 'compaction')} would have been avoided"


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False)
