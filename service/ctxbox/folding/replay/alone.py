"""Replays steps as the agent would play them without ctxbox, and keeps the bill."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ctxbox.folding.history import MODEL_OUTPUT, History, Item, MessageKind
from ctxbox.folding.replay import read_backs
from ctxbox.folding.replay.steps import Client, Compact, Part, Send, Step, part_of

# Prices, as multiples of one for plain input.
CACHE_READ = 0.1
CACHE_WRITE = 1.25
LONG_CACHE_WRITE = 2
OUTPUT = 5
SUMMARY_TOKENS = 4000


@dataclass
class Accounts:
    calls: int = 0
    bill: float = 0  # in tokens of plain input
    read_backs: int = 0
    folds: int = 0
    summaries: list[int] = field(default_factory=list)  # the number of calls before each
    refusals: list[int] = field(default_factory=list)  # the same, for each fold that a full context did not get


class Replay:
    """The agent on its own: it writes a summary whenever its context is full. A subclass folds first."""

    def __init__(self, client: Client) -> None:
        self.accounts = Accounts()
        self.history = History()
        self._client = client
        self._context = read_backs.Context()
        self._parts: dict[int, Part] = {}  # by the id of the item
        self._sent: list[Part] = []
        self._sent_tokens = 0.0
        self._cached_tokens = 0.0
        self._has_new_prompt = False

    def play(self, steps: Iterable[Step], *, calls: int | None = None, until_summary: bool = False) -> Accounts:
        """Play to the end, or until there have been this many calls."""
        for step in steps:
            if isinstance(step, Part):
                self._take(step)
            elif isinstance(step, Compact):
                self._compact(step)
            elif (calls is not None and self.accounts.calls >= calls) or (until_summary and self.accounts.summaries):
                break
            else:
                self._send(step)
        return self.accounts

    @property
    def tokens(self) -> float:
        """The size of the context."""
        return self._client.fixed_tokens + self._sent_tokens

    def _before_request(self, *, is_cold: bool, at_prompt: bool) -> None:
        """The place for a subclass to fold."""

    def _after_summary(self, summarised: History) -> None:
        """The place for a subclass to restore."""

    def _compact(self, step: Compact) -> None:
        """Follow a recorded compaction. The recording holds whatever the agent then fetched again."""
        self._summarise()
        self._context.forget_removed()

    def _take(self, part: Part) -> None:
        if part.item.kind is MessageKind.CALL:
            self.accounts.calls += 1
            source = self._context.read_back(part.phrases)
            if isinstance(source, int):
                self._read_back(self._parts[source])
        if part.item.kind in MODEL_OUTPUT:
            self.accounts.bill += OUTPUT * part.tokens
        self._has_new_prompt = self._has_new_prompt or part.item.kind is MessageKind.PROMPT
        self._add(part)

    def _send(self, request: Send) -> None:
        if request.is_cold:
            self._cached_tokens = 0
        self._before_request(is_cold=request.is_cold, at_prompt=self._has_new_prompt)
        self._has_new_prompt = False
        if self.tokens > self._client.compacts_at_tokens:
            self._summarise()
        self._pay()

    def _read_back(self, source: Part) -> None:
        self.accounts.read_backs += 1
        call_id = f"read-back-{self.accounts.read_backs}"
        call = Item(MessageKind.CALL, call_id=call_id, tool="ctx_read", arguments={"handle": "out_"})
        self._add(part_of(call, self._client))
        self.accounts.bill += OUTPUT * self._sent[-1].tokens
        text = source.item.text or json.dumps(source.item.arguments)
        self._add(Part(Item(MessageKind.RESULT, text, call_id=call_id), source.tokens, source.phrases))
        self._pay()

    def _add(self, part: Part) -> None:
        self._parts[id(part.item)] = part
        self.history.append(part.item)
        self._sent.append(part)
        self._sent_tokens += part.tokens
        self._context.show(part.phrases)

    def _summarise(self) -> None:
        """The summary takes its room, and is credited with no text that a later call needs."""
        self.accounts.summaries.append(self.accounts.calls)
        self._pay()
        self.accounts.bill += OUTPUT * SUMMARY_TOKENS
        summarised = self.history
        prompts = [item for item in summarised.items if item.kind is MessageKind.PROMPT and self._client.keeps_prompts]
        self._replace(prompts)
        self.history = History(prompts)
        self._add(Part(Item(MessageKind.NOTICE, "The summary."), SUMMARY_TOKENS, set()))
        self._after_summary(summarised)

    def _replace(self, items: Sequence[Item]) -> None:
        """Send these from now on. Only the system prompt and the tools stay in the cache."""
        self._cached_tokens = min(self._cached_tokens, self._client.fixed_tokens)
        for part in self._sent:
            self._context.hide(part.phrases)
            if id(part.item) in self._parts and part.item.kind is not MessageKind.THINKING:
                self._context.store(part.phrases, id(part.item))
        self._sent = [self._parts.get(id(item)) or part_of(item, self._client) for item in items]
        for part in self._sent:
            self._context.show(part.phrases)
        self._sent_tokens = sum(part.tokens for part in self._sent)

    def _pay(self) -> None:
        write = LONG_CACHE_WRITE if self._client.has_long_cache else CACHE_WRITE
        self.accounts.bill += CACHE_READ * self._cached_tokens + write * (self.tokens - self._cached_tokens)
        self._cached_tokens = self.tokens
