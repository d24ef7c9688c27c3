"""Adds up replayed transcripts, and counts each model request once."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from ctxbox.client.estimate.replaying import WITHOUT, Cost, Replayed, ReplayedRequest


@dataclass
class Group:
    """Some of an agent's conversations."""

    conversations: int = 0
    costs: defaultdict[str, Cost] = field(default_factory=lambda: defaultdict(Cost))  # by setup

    def add(self, requests: list[ReplayedRequest]) -> None:
        self.conversations += 1
        for request in requests:
            for setup, cost in request.costs.items():
                self.costs[setup] += cost


@dataclass
class AgentTotals:
    all: Group = field(default_factory=Group)
    short: Group = field(default_factory=Group)  # those in which no setup folds anything
    requests: int = 0
    context: Counter[str] = field(default_factory=Counter)
    recorded_bill: float = 0
    replayed_bill: float = 0  # without ctxbox, of the same requests: those whose counts were recorded


class Totals:
    def __init__(self, since: float) -> None:
        self.agents: defaultdict[str, AgentTotals] = defaultdict(AgentTotals)
        self.used_ctxbox = 0
        self.skipped: dict[str, str] = {}  # by the file's name, the reason
        self._since = since
        self._counted: set[tuple[str, int, int]] = set()

    def add(self, replayed: Replayed) -> None:
        self.used_ctxbox += replayed.used_ctxbox
        requests = [each for each in replayed.requests if self._is_new(each)]
        self._counted.update(map(_identity, requests))
        if not requests:
            return
        totals = self.agents[replayed.agent]
        totals.requests += len(requests)
        totals.all.add(requests)
        if not any(cost.folds for each in replayed.requests for cost in each.costs.values()):
            totals.short.add(requests)
        for each in requests:
            totals.context.update(each.context)
            if each.recorded_bill:
                totals.recorded_bill += each.recorded_bill
                totals.replayed_bill += each.costs[WITHOUT].bill

    def _is_new(self, each: ReplayedRequest) -> bool:
        """A fork's transcript, and sometimes a resumed session's, repeats the requests of an earlier one."""
        is_recent = each.request.time is None or each.request.time >= self._since
        return is_recent and (not each.request.id or _identity(each) not in self._counted)


def _identity(each: ReplayedRequest) -> tuple[str, int, int]:
    """With the counts, since some providers number their responses afresh in each session."""
    return each.request.id, each.request.input_tokens, each.request.output_tokens
