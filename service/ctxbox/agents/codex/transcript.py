"""Reads a transcript of Codex: `~/.codex/sessions/YEAR/MONTH/DAY/rollout-*.jsonl`. It outlasts compactions."""

from collections.abc import Iterable
from dataclasses import replace

from ctxbox.base.errors import InvalidInputError
from ctxbox.folding.history import MODEL_OUTPUT, Json
from ctxbox.folding.recording import Compacted, Recorded, Request, records_in, time_of
from ctxbox.folding.responses import read_item

_ID_CHARS = 200  # older transcripts have no ids, so the end of a response's text stands in for one


def read_transcript(lines: Iterable[bytes]) -> list[Recorded]:
    """All the work in a transcript, in the order in which it was done, also what a rewind later abandoned."""
    try:
        return _read(records_in(lines))
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InvalidInputError(f"this is not a transcript that ctxbox can read ({type(error).__name__})") from None


def _read(records: Iterable[Json]) -> list[Recorded]:
    """No record marks a request, so one is taken to precede each run of the model's items."""
    recorded: list[Recorded] = []
    is_in_response = False
    uncounted: tuple[int, Request] | None = None  # a request that awaits its counts, and its place
    for record in records:
        payload = record.get("payload") or {}
        if record.get("type") == "compacted":
            recorded.append(Compacted([read_item(kept) for kept in payload.get("replacement_history") or ()]))
            is_in_response = False
        elif record.get("type") == "response_item":
            item = read_item(payload)
            if item.kind in MODEL_OUTPUT and not is_in_response:
                request = Request(time_of(record), id=payload.get("id") or item.call_id or item.text[-_ID_CHARS:])
                uncounted = len(recorded), request
                recorded.append(request)
            is_in_response = item.kind in MODEL_OUTPUT
            recorded.append(item)
        elif uncounted and payload.get("type") == "token_count" and payload.get("info"):
            place, request = uncounted
            usage = payload["info"]["last_token_usage"]
            recorded[place] = replace(
                request,
                output_tokens=usage["output_tokens"],
                input_tokens=usage.get("input_tokens") or 0,
                cached_tokens=usage.get("cached_input_tokens") or 0,
            )
            uncounted = None
    return recorded
