"""Reads a transcript of Claude Code: `~/.claude/projects/PROJECT/SESSION.jsonl`, or a subagent's beside it."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ctxbox.base.errors import InvalidInputError
from ctxbox.folding.history import Item, Json, MessageKind
from ctxbox.folding.messages import items_of
from ctxbox.folding.recording import Compacted, Recorded, Request, records_in, time_of

_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def transcript_folders() -> list[Path]:
    return [Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude", "projects")]


def read_transcript(lines: Iterable[bytes]) -> list[Recorded]:
    """All the work in a transcript, in the order in which it was done, also what a rewind later abandoned.

    Subagents' turns in a session's own transcript are left out, and so are rows that a compaction wrote again.
    """
    reader = _Reader()
    try:
        for record in records_in(lines):
            reader.take(record)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InvalidInputError(f"this is not a transcript that ctxbox can read ({type(error).__name__})") from None
    return reader.recorded


class _Reader:
    def __init__(self) -> None:
        self.recorded: list[Recorded] = []
        self._is_subagent: bool | None = None
        self._requests: dict[str, int] = {}  # by the id of its response, the place of each
        self._seen: set[object] = set()
        self._previous: Item | None = None

    def take(self, record: Json) -> None:
        if record.get("subtype") == "compact_boundary":
            self.recorded.append(Compacted())
        if record.get("type") not in ("user", "assistant") or record.get("uuid", object()) in self._seen:
            return
        self._seen.add(record.get("uuid"))
        if self._is_subagent is None:
            self._is_subagent = bool(record.get("isSidechain"))
        message = record["message"]
        if bool(record.get("isSidechain")) != self._is_subagent or message.get("model") == "<synthetic>":
            return
        if record["type"] == "assistant":
            self._take_request(record, message)
        for item in items_of(message, self._previous):
            if record.get("isMeta") and item.kind is MessageKind.PROMPT:
                item = replace(item, kind=MessageKind.NOTICE)
            if item.call_id and (item.kind, item.call_id) in self._seen:
                continue
            self._seen.add((item.kind, item.call_id))
            self.recorded.append(item)
            self._previous = item

    def _take_request(self, record: Json, message: Json) -> None:
        """Each block of a response is a record of its own, and the last has the final count of tokens."""
        usage = message.get("usage") or {}
        request = Request(
            time_of(record),
            output_tokens=usage.get("output_tokens") or 0,
            input_tokens=sum(usage.get(name) or 0 for name in _INPUT_COUNTS),
            cached_tokens=usage.get("cache_read_input_tokens") or 0,
            has_long_cache=bool((usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens")),
            id=message.get("id") or "",
        )
        place = self._requests.setdefault(message.get("id") or str(len(self.recorded)), len(self.recorded))
        self.recorded[place : place + 1] = [request]
