"""Replays recorded work as a conversation, with or without folding, and keeps its accounts."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from benchmarks import read_backs
from benchmarks.long_sessions import Session
from ctxbox.folding import folds
from ctxbox.folding.formats import CACHE_SECONDS, Format
from ctxbox.folding.history import History, Item, MessageKind
from ctxbox.folding.keeping import user_kind
from ctxbox.folding.ledger import MemoryArchive
from ctxbox.folding.messages import MESSAGES
from ctxbox.folding.responses import RESPONSES

# Prices, as multiples of one for plain input.
CACHE_READ = 0.1
CACHE_WRITE = 1.25
OUTPUT = 5
_OUTPUT_KINDS = ("thinking", "reply", "call")
SUMMARY_TOKENS = 4000
SNAPSHOT = "x" * 2048  # it takes its room, and is credited with no fact


@dataclass(frozen=True)
class Client:
    format: Format
    fixed_tokens: int  # the system prompt and the tools
    compacts_at_tokens: int
    framing_tokens: int  # of a call with its result


CLIENTS = {
    "claude-code": Client(MESSAGES, fixed_tokens=20_000, compacts_at_tokens=167_000, framing_tokens=98),
    "codex": Client(RESPONSES, fixed_tokens=10_000, compacts_at_tokens=230_000, framing_tokens=66),
}


@dataclass(frozen=True)
class Part:
    """An item of the recording, with what the replay needs to know of it."""

    item: Item
    tokens: float
    phrases: set[str]


@dataclass(frozen=True)
class Request:
    cold: bool  # the cache has expired since the one before


@dataclass
class Accounts:
    calls: int = 0
    bill: float = 0
    read_backs: int = 0
    prefix_changes: int = 0
    warm_prefix_changes: int = 0
    compactions: list[int] = field(default_factory=list)  # the number of calls before each


def recording(session: Session) -> list[Part | Request]:
    """The session without its own compactions."""
    client = CLIENTS[session.agent]
    steps: list[Part | Request] = []
    results: list[Part] = []  # they follow all the calls of their response
    previous = None
    last_time = None
    for number, entry in enumerate(session.entries):
        if entry["kind"] in ("request", "prompt", "notice"):
            steps += results
            results = []
        match entry["kind"]:
            case "request":
                steps.append(Request(cold=last_time is not None and entry["time"] - last_time > CACHE_SECONDS))
                last_time = entry["time"]
                if hidden := _hidden_thinking(session.entries, number, client):
                    steps.append(hidden)
            case "call":
                call_id = f"{session.name}-{number}"
                call = Item(MessageKind.CALL, call_id=call_id, tool=entry["tool"], arguments=entry["arguments"])
                steps.append(_part(call, client))
                results.append(
                    _part(Item(MessageKind.RESULT, entry["result"], call_id=call_id, failed=entry["failed"]), client)
                )
            case "prompt":
                previous = Item(user_kind(entry["text"], previous), entry["text"])
                steps.append(_part(previous, client))
            case "notice" | "reply" | "thinking":
                steps.append(_part(Item(MessageKind[entry["kind"].upper()], entry["text"]), client))
    return steps + results


def _hidden_thinking(entries: list[dict], request: int, client: Client) -> Part | None:
    """Output that was billed and is not in the recording: most models keep their thinking to themselves."""
    response = takewhile(lambda entry: entry["kind"] != "request", entries[request + 1 :])
    written = [entry.get("arguments") or entry.get("text") for entry in response if entry["kind"] in _OUTPUT_KINDS]
    per_token = client.format.policy.bytes_per_token
    tokens = entries[request]["output_tokens"] - len(json.dumps(written)) / per_token - client.framing_tokens / 2
    return Part(Item(MessageKind.THINKING, " " * int(tokens * per_token)), tokens, set()) if tokens >= 1 else None


def chained(recordings: list[list[Part | Request]]) -> Iterator[Part | Request]:
    """One after the other, and then again without end. No notice of one round equals a notice of another."""
    for lap in range(1000):
        for steps in recordings:
            for step in steps:
                if isinstance(step, Part) and step.item.kind is MessageKind.NOTICE:
                    yield Part(Item(MessageKind.NOTICE, f"{step.item.text}{lap}"), step.tokens, step.phrases)
                else:
                    yield step


def _part(item: Item, client: Client) -> Part:
    per_token = client.format.policy.bytes_per_token
    if item.kind is MessageKind.CALL:
        tokens = len(json.dumps(item.arguments, ensure_ascii=False).encode()) / per_token + client.framing_tokens
        return Part(item, tokens, read_backs.quoted(item.arguments))
    return Part(item, len(item.text.encode(errors="replace")) / per_token, read_backs.quotable(item.text))


class Replay:
    """With `folding` off, this is the client on its own. Either way, it compacts when its context is full."""

    def __init__(self, agent: str, *, folding: bool) -> None:
        self.accounts = Accounts()
        self._client = CLIENTS[agent]
        self._folding = folding
        self._context = read_backs.Context()
        self._parts: dict[int, Part] = {}  # by the id of the item
        self._sent: list[Part] = []
        self._sent_tokens = 0.0
        self._cached_tokens = 0.0
        self._history = History()
        self._fold = folds.UNFOLDED
        self._archive = MemoryArchive()

    def play(self, steps: Iterable[Part | Request], *, calls: int, until_compaction: bool = False) -> Accounts:
        for step in steps:
            if isinstance(step, Part):
                self._take(step)
            elif self.accounts.calls >= calls or (until_compaction and self.accounts.compactions):
                break
            else:
                self._request(cold=step.cold)
        return self.accounts

    def _take(self, part: Part) -> None:
        if part.item.kind is MessageKind.CALL:
            self.accounts.calls += 1
            if (source := self._context.read_back(part.phrases)) is not None:
                self._read_back(self._parts[source])
        if part.item.kind in (MessageKind.CALL, MessageKind.REPLY, MessageKind.THINKING):
            self.accounts.bill += OUTPUT * part.tokens
        self._add(part)

    def _read_back(self, source: Part) -> None:
        self.accounts.read_backs += 1
        call_id = f"read-back-{self.accounts.read_backs}"
        call = _part(
            Item(MessageKind.CALL, call_id=call_id, tool="ctx_read", arguments={"handle": "out_"}), self._client
        )
        text = source.item.text or json.dumps(source.item.arguments)
        self.accounts.bill += OUTPUT * call.tokens
        self._add(call)
        self._add(Part(Item(MessageKind.RESULT, text, call_id=call_id), source.tokens, source.phrases))
        self._pay()

    def _add(self, part: Part) -> None:
        self._parts[id(part.item)] = part
        self._history.append(part.item)
        self._sent.append(part)
        self._sent_tokens += part.tokens
        self._context.show(part.phrases)

    def _request(self, *, cold: bool) -> None:
        if cold:
            self._cached_tokens = 0
        if self._folding:
            policy = self._client.format.policy
            fold = folds.advance(self._history, self._fold, policy, self._archive, search_tool="ctx_search", cold=cold)
            if fold is not self._fold:
                self._check_prefix()
                self._fold = fold
                items = folds.apply(self._history, fold)
                self._replace([self._parts.get(id(item)) or _part(item, self._client) for item in items])
        if self._client.fixed_tokens + self._sent_tokens > self._client.compacts_at_tokens:
            self._compact()
        self._pay()

    def _check_prefix(self) -> None:
        """Between folds the replay only appends. This shows that the real function would have done the same."""
        items = folds.apply(self._history, self._fold)
        if items != [part.item for part in self._sent]:
            raise SystemExit("the prefix changed between two folds")

    def _compact(self) -> None:
        self.accounts.compactions.append(self.accounts.calls)
        self._pay()
        self.accounts.bill += OUTPUT * SUMMARY_TOKENS
        self._replace([])
        self._history = History()
        self._fold = folds.UNFOLDED
        self._add(Part(Item(MessageKind.PROMPT, "The summary."), SUMMARY_TOKENS, set()))

    def _replace(self, parts: list[Part]) -> None:
        """Only the fixed part of the request stays in the cache."""
        self.accounts.prefix_changes += 1
        self.accounts.warm_prefix_changes += bool(self._cached_tokens)
        self._cached_tokens = min(self._cached_tokens, self._client.fixed_tokens)
        for part in self._sent:
            self._context.hide(part.phrases)
            if id(part.item) in self._parts and part.item.kind is not MessageKind.THINKING:
                self._context.store(part.phrases, id(part.item))
        for part in parts:
            self._context.show(part.phrases)
        self._sent = parts
        self._sent_tokens = sum(part.tokens for part in parts)

    def _pay(self) -> None:
        tokens = self._client.fixed_tokens + self._sent_tokens
        self.accounts.bill += CACHE_READ * self._cached_tokens + CACHE_WRITE * (tokens - self._cached_tokens)
        self._cached_tokens = tokens
