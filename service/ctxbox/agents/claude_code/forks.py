"""Finds the session that a fork came from.

At a fork's start, Claude Code names no parent and has written no transcript. But it says when the last response came
and how large the context was, which picks the parent out of the project's other transcripts.
"""

import json
import os
import time
from contextlib import suppress

from ctxbox.agents.dialect import Json
from ctxbox.base.small_files import read_bytes

_TAIL_BYTES = 2**20
_SLACK_SECONDS = 15  # a hook can start this late
_COMPACTED = b'"subtype":"compact_boundary"'
_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


def parent_of(event: Json) -> str:
    """The parent's id, or nothing unless the event starts a fork and exactly one session fits."""
    seconds = event.get("seconds_since_last_response")
    if event.get("source") != "fork" or not isinstance(seconds, int | float):
        return ""
    answered_at = time.time() - seconds
    folder, own_name = os.path.split(str(event.get("transcript_path")))
    found = []
    with suppress(OSError, ValueError), os.scandir(folder) as entries:
        for entry in entries:
            if not entry.name.endswith(".jsonl") or entry.name == own_name:
                continue
            status = entry.stat()
            if status.st_mtime < answered_at - _SLACK_SECONDS:
                continue
            tail = read_bytes(entry.path, _TAIL_BYTES, offset=max(status.st_size - _TAIL_BYTES, 0))
            if _ends_so(tail, answered_at, event.get("context_tokens")):
                found.append(entry.name.removesuffix(".jsonl"))
    return found[0] if len(found) == 1 else ""


def _ends_so(tail: bytes, answered_at: float, context_tokens: object) -> bool:
    """Whether a transcript's last response has that time and size. After a compaction, no response has the size."""
    from datetime import datetime  # few events come this far

    is_compacted = False
    for line in reversed(tail.splitlines()):
        is_compacted = is_compacted or _COMPACTED in line
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            record = json.loads(line) if b'"usage"' in line else {}
            usage = record["message"]["usage"]
            tokens = sum(usage.get(name) or 0 for name in _COUNTS)
            if tokens:
                delay = answered_at - datetime.fromisoformat(record["timestamp"]).timestamp()
                return abs(delay) < _SLACK_SECONDS and (is_compacted or tokens == context_tokens)
    return False
