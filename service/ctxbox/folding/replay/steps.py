"""Prepares a recording for a replay: what each item costs, and which text a later call could quote from it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from ctxbox.folding.formats import CACHE_SECONDS
from ctxbox.folding.history import MODEL_OUTPUT, Item, MessageKind
from ctxbox.folding.recording import Compacted, Recorded, Request
from ctxbox.folding.replay import read_backs


@dataclass(frozen=True, kw_only=True)
class Client:
    """An agent, as it behaves without ctxbox."""

    bytes_per_token: float
    fixed_tokens: int  # the system prompt and the tools
    framing_tokens: int  # of a call with its result
    compacts_at_tokens: int
    keeps_prompts: bool = False  # through a compaction
    has_long_cache: bool = False  # it lasts an hour, and costs more to write


CLAUDE_CODE_CLIENT = Client(bytes_per_token=3, fixed_tokens=20_000, framing_tokens=98, compacts_at_tokens=367_000)
CODEX_CLIENT = Client(
    bytes_per_token=4.4, fixed_tokens=10_000, framing_tokens=66, compacts_at_tokens=230_000, keeps_prompts=True
)
_IMAGE_TOKENS = 1600
_LEAST_FULL_TOKENS = 140_000  # no agent's context is full below this, unless its user has said so


@dataclass(frozen=True)
class Part:
    item: Item
    tokens: float
    phrases: set[str]


@dataclass(frozen=True)
class Send:
    """A model request."""

    is_cold: bool  # the cache has expired since the one before


@dataclass(frozen=True)
class Compact:
    """The agent wrote a summary here."""

    was_full: bool  # otherwise its user asked for it


Step = Part | Send | Compact


def prepare(recorded: Sequence[Recorded], client: Client, *, with_compactions: bool = False) -> list[Step]:
    """The steps of a recording. The agent's own compactions are left out, unless they are asked for."""
    steps: list[Step] = []
    last = Request(None)
    for place, each in enumerate(recorded):
        if isinstance(each, Item):
            steps.append(part_of(each, client))
        elif isinstance(each, Request):
            steps.append(Send(is_cold=_is_cold(each, last)))
            steps += _hidden_thinking(each, _response(recorded, place), client)
            last = each
        elif isinstance(each, Compacted) and with_compactions:
            steps.append(Compact(was_full=last.input_tokens >= _LEAST_FULL_TOKENS))
    return steps


def _is_cold(request: Request, last: Request) -> bool:
    """Whether the cache expired in a pause. Some last longer than others, which the recorded counts show."""
    if request.time is None or last.time is None:
        return False
    return request.time - last.time > CACHE_SECONDS and request.cached_tokens <= request.input_tokens / 2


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
    return [each for each in following if isinstance(each, Item) and each.kind in MODEL_OUTPUT]


def _hidden_thinking(request: Request, response: Sequence[Item], client: Client) -> Iterator[Part]:
    """Output that was billed and is not in the recording: most models keep their thinking to themselves."""
    written = json.dumps([item.arguments or item.text for item in response])
    tokens = request.output_tokens - len(written) / client.bytes_per_token - client.framing_tokens / 2
    if tokens >= 1:
        yield Part(Item(MessageKind.THINKING, " " * int(tokens * client.bytes_per_token)), tokens, set())
