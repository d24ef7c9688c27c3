"""What the agent has just said in mid-turn, for an agent that writes this only to its transcript.

The hook remembers how far it has read, so that what a purge erased is not sent again. Hooks that run at once may
send the same text, which the server records once.
"""

import json
import os

from ctxbox.agents.dialect import Dialect, Json
from ctxbox.client.hook.markers import Markers, short_digest

_EVENTS = ("PostToolUse", "PostToolUseFailure", "PreCompact", "Stop")
_TAIL_BYTES = 512 * 1024
_MAX_RECORDS = 40  # a few tool calls: well within the history in which the server looks for repeats
_MAX_TEXTS = 3
_TEXT_BLOCKS = ("text", "input_text", "output_text")


def unsent_narration(event: Json, dialect: Dialect, markers: Markers) -> list[str]:
    """The main agent's latest unsent texts since a prompt or a compaction, oldest first."""
    path = event.get("transcript_path")
    is_due = event.get("hook_event_name") in _EVENTS and not event.get("agent_id")
    if not (is_due and dialect.transcript_message and isinstance(path, str)):
        return []
    texts: list[str] = []
    for line in reversed(_new_lines(path, markers)):
        role, text = _message(line, dialect)
        if role == "user" or len(texts) == _MAX_TEXTS:
            break
        if role == "assistant":
            texts.insert(0, text)
    reply = str(event.get("last_assistant_message"))
    return [text for text in texts if text not in reply]


def _new_lines(path: str, markers: Markers) -> list[bytes]:
    if not os.path.isfile(path):  # opening a pipe would wait for ever
        return []
    marker = f"read.{short_digest(path)}"
    already_read = markers.length(marker)
    try:
        with open(path, "rb") as file:
            length = os.fstat(file.fileno()).st_size
            was_replaced = length < already_read
            start = max(length - _TAIL_BYTES, 0 if was_replaced else already_read)
            file.seek(start)
            new = file.read(_TAIL_BYTES)
    except OSError:
        return []
    markers.set_length(marker, start + new.rfind(b"\n") + 1)  # a last line may be only partly written
    return new.rsplit(b"\n", _MAX_RECORDS)[-_MAX_RECORDS:]


def _message(line: bytes, dialect: Dialect) -> tuple[str, str]:
    """A record's role and text. Both are empty if it holds no words of the dialogue, or is only partly written."""
    if not dialect.transcript_message or (b'"role"' not in line and b'"compacted"' not in line):
        return "", ""
    try:
        message = dialect.transcript_message(json.loads(line))
        content = message["content"]
        if not isinstance(content, str):
            content = "\n".join(block["text"] for block in content if block["type"] in _TEXT_BLOCKS)
        return (message["role"], content.strip()) if content.strip() else ("", "")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return "", ""
