"""Prepares a recording for a replay: what each item costs, and which text a later call could quote from it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from ctxbox.folding.formats import CACHE_SECONDS
from ctxbox.folding.history import Item, MessageKind
from ctxbox.folding.recording import Recorded, Request
from ctxbox.folding.replay import read_backs

MODELS_KINDS = (MessageKind.THINKING, MessageKind.REPLY, MessageKind.CALL)


@dataclass(frozen=True, kw_only=True)
class Client:
    """An agent, as it behaves without ctxbox."""

    bytes_per_token: float
    fixed_tokens: int  # the system prompt and the tools
    framing_tokens: int  # of a call with its result
    compacts_at_tokens: int
    keeps_prompts: bool = False  # through a compaction


CLAUDE_CODE_CLIENT = Client(bytes_per_token=3, fixed_tokens=20_000, framing_tokens=98, compacts_at_tokens=367_000)
CODEX_CLIENT = Client(
    bytes_per_token=4.4, fixed_tokens=10_000, framing_tokens=66, compacts_at_tokens=230_000, keeps_prompts=True
)
_IMAGE_TOKENS = 1600


@dataclass(frozen=True)
class Part:
    item: Item
    tokens: float
    phrases: set[str]


@dataclass(frozen=True)
class Send:
    """A model request."""

    is_cold: bool  # the cache has expired since the one before


Step = Part | Send


def prepare(recorded: Sequence[Recorded], client: Client) -> list[Step]:
    """The steps of a recording, without the agent's own compactions."""
    steps: list[Step] = []
    last_time = None
    for place, each in enumerate(recorded):
        if isinstance(each, Item):
            steps.append(part_of(each, client))
        elif isinstance(each, Request):
            idle_seconds = each.time - last_time if each.time is not None and last_time is not None else 0
            last_time = each.time
            steps.append(Send(is_cold=idle_seconds > CACHE_SECONDS))
            steps += _hidden_thinking(each, _response(recorded, place), client)
    return steps


def part_of(item: Item, client: Client) -> Part:
    if item.kind is MessageKind.CALL:
        size_bytes = len(json.dumps(item.arguments, ensure_ascii=False).encode(errors="replace"))
        tokens = size_bytes / client.bytes_per_token + client.framing_tokens
        return Part(item, tokens, read_backs.quoted(item.arguments))
    tokens = len(item.text.encode(errors="replace")) / client.bytes_per_token + _IMAGE_TOKENS * len(item.images)
    return Part(item, tokens, read_backs.quotable(item.text))


def _response(recorded: Sequence[Recorded], request: int) -> list[Item]:
    later = (recorded[place] for place in range(request + 1, len(recorded)))
    following = takewhile(lambda each: not isinstance(each, Request), later)
    return [each for each in following if isinstance(each, Item) and each.kind in MODELS_KINDS]


def _hidden_thinking(request: Request, response: Sequence[Item], client: Client) -> Iterator[Part]:
    """Output that was billed and is not in the recording: most models keep their thinking to themselves."""
    written = json.dumps([item.arguments or item.text for item in response])
    tokens = request.output_tokens - len(written) / client.bytes_per_token - client.framing_tokens / 2
    if tokens >= 1:
        yield Part(Item(MessageKind.THINKING, " " * int(tokens * client.bytes_per_token)), tokens, set())
