"""A conversation as an agent's transcript records it. Each agent's folder has the reader of its transcript."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from ctxbox.folding.history import Item, Json


@dataclass(frozen=True)
class Request:
    """A model request. It stands before the items of its response."""

    time: float | None  # in seconds since the epoch
    output_tokens: int = 0  # each count is 0 if it was not recorded
    input_tokens: int = 0  # the whole context
    cached_tokens: int = 0  # the part that was read from the provider's cache
    has_long_cache: bool = False
    id: str = ""  # the same in a fork's copy


@dataclass(frozen=True)
class Compacted:
    """The agent compacted here. The items before this are what it summarised."""

    kept: Sequence[Item] = field(default=(), compare=False)  # its history from here on starts with these, if recorded


Recorded = Item | Request | Compacted


def records_in(lines: Iterable[bytes]) -> Iterator[Json]:
    """The JSON object on each line. Any other line is passed over, since the agent may be writing the last one."""
    for line in lines:
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(record, dict):
            yield record


def time_of(record: Json) -> float | None:
    try:
        return datetime.fromisoformat(record["timestamp"]).timestamp()
    except (KeyError, TypeError, ValueError):
        return None
