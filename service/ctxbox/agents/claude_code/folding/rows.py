"""Turns Claude Code's rows into a `History`, and a folded history into a plan.

Claude Code shows a conversation in two ways. A *row* is what a mod can hand back, but it hides what travels with it:
images, reminders, and words that the user typed in mid-turn. The *messages* show all that the model is sent.

A *plan* lists the new rows. A number keeps that row whole, with all that it hides. An object is a row to build.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from ctxbox.agents.claude_code.folding import SEARCH_TOOL
from ctxbox.folding.compaction import CannotFoldError, Compaction
from ctxbox.folding.formats import INDEX_ARGUMENTS
from ctxbox.folding.history import MODEL_STEPS, History, Item, Json, MessageKind
from ctxbox.folding.keeping import user_kind

Plan = list[int | Json]

_REMINDER = "<system-reminder>"
_IMAGE_SOURCE = re.compile(r"\[Image: source: (.+)\]")  # it follows a prompt, once for each of its images
_MEDIA = ("image", "document")


@dataclass(frozen=True)
class Conversation:
    rows: Sequence[Json]
    history: History  # an item's `native` is the number of its row, or None if no row shows it
    attached_bytes: int  # of text that travels with the rows and is in no item, such as skills


def read(rows: Sequence[Json], messages: Sequence[Json]) -> Conversation:
    """Raises `CannotFoldError` if the two views do not agree."""
    hidden = _Hidden(messages, prompts={row["text"].strip() for row in rows if row["role"] == "user"})
    items: list[Item] = []
    for number, row in enumerate(rows):
        if row["role"] == "user":
            items += _users_items(number, row, hidden)
            continue
        items += _models_items(number, row)
        next_message = hidden.message_after(row["text"])
        has_row = number + 1 < len(rows) and rows[number + 1]["role"] == "user"
        if next_message and not has_row:
            items.append(_untyped(next_message))
    return Conversation(rows, History(items), hidden.attached_bytes)


def _models_items(number: int, row: Json) -> Iterator[Item]:
    if row["text"].strip():
        yield Item(MessageKind.REPLY, row["text"], number)
    for call in row["toolUses"]:
        call_id = call["tool_use_id"]
        yield Item(MessageKind.CALL, "", number, call_id=call_id, tool=call["tool"], arguments=call["input"])


def _untyped(text: str) -> Item:
    """A message in the user's voice that has no row, such as a hook's feedback or a scheduled prompt."""
    is_report = user_kind(text, None) is MessageKind.REPORT
    return Item(MessageKind.REPORT if is_report else MessageKind.NOTICE, text)


def _users_items(number: int, row: Json, hidden: "_Hidden") -> Iterator[Item]:
    for result in row["toolResults"]:
        yield replace(hidden.result(result["tool_use_id"]), native=number, failed=result["isError"])
    if row["text"] or not row["toolResults"]:
        yield Item(user_kind(row["text"], None), row["text"], number, images=hidden.images_of(row["text"]))


class _Hidden:
    """What the messages show and the rows do not. Where a text occurs several times, it must be asked for in order."""

    def __init__(self, messages: Sequence[Json], prompts: set[str]) -> None:
        self.attached_bytes = 0
        self._prompts = prompts
        self._results: dict[str, Item] = {}
        self._images: defaultdict[str, deque[list[str]]] = defaultdict(deque)
        self._messages_after: defaultdict[str, deque[str]] = defaultdict(deque)
        for message, following in pairwise([*messages, {"content": []}]):
            blocks = message["content"]
            if message["role"] == "user":
                self._read_blocks(blocks)
                continue
            for block in blocks:
                if block["type"] == "text":
                    after = _joined(following["content"]) if block is blocks[-1] else ""
                    self._messages_after[block["text"].strip()].append(after)

    def result(self, call_id: str) -> Item:
        if call_id not in self._results:
            raise CannotFoldError("Claude Code did not show all of the conversation")
        return self._results[call_id]

    def images_of(self, prompt: str) -> tuple[str, ...]:
        """The paths at which Claude Code saved a prompt's images."""
        found = self._images[prompt.strip()]
        return tuple(found.popleft()) if found else ()

    def message_after(self, reply: str) -> str:
        """The text of the next message, if this reply ended its own."""
        found = self._messages_after[reply.strip()]
        return found.popleft() if found else ""

    def _read_blocks(self, blocks: Sequence[Json]) -> None:
        result = None
        images: list[str] = []
        for block in blocks:
            text = block.get("text", "")
            if block["type"] == "tool_result":
                result = self._results[block["tool_use_id"]] = _result(block)
            elif block["type"] != "text":
                continue
            elif text.strip() in self._prompts:
                result = None
                images = []
                self._images[text.strip()].append(images)
            elif source := _IMAGE_SOURCE.fullmatch(text.strip()):
                images.append(source[1])
            elif result and text.startswith(_REMINDER):
                result.text += f"\n\n{text}"
            else:
                self.attached_bytes += len(text.encode(errors="replace"))


def _result(block: Json) -> Item:
    parts = block["content"]
    return Item(
        MessageKind.RESULT,
        _joined(parts),
        call_id=block["tool_use_id"],
        images=tuple(part.get("media_type", part["type"]) for part in parts if part["type"] in _MEDIA),
        opaque=any(part["type"] not in ("text", *_MEDIA) for part in parts),
    )


def _joined(blocks: Sequence[Json]) -> str:
    return "\n".join(block["text"] for block in blocks if block["type"] == "text")


def write(conversation: Conversation, folded: Compaction) -> Plan:
    """The model's rows are always built. Its own would carry thinking that is bound to the old history."""
    call_id = f"toolu_{folded.index.call_id}"
    index_call = Item(MessageKind.CALL, call_id=call_id, tool=SEARCH_TOOL, arguments=INDEX_ARGUMENTS)
    index_result = Item(MessageKind.RESULT, folded.index.text, call_id=call_id)
    sizes = Counter(item.native for item in conversation.history.items)

    plan: Plan = []
    for items in (folded.before, [index_call, index_result], folded.after):
        for is_models, run in groupby(items, key=lambda item: item.kind in MODEL_STEPS):
            if is_models:
                plan.append(_built("assistant", list(run)))
                continue
            for number, group in groupby(run, key=lambda item: item.native):
                parts = list(group)
                is_whole = len(parts) == sizes[number] and not any(part.rewritten for part in parts)
                plan.append(number if number is not None and is_whole else _built("user", parts))
    return plan


def _built(role: str, items: Sequence[Item]) -> Json:
    calls = [item for item in items if item.kind is MessageKind.CALL]
    results = [item for item in items if item.kind is MessageKind.RESULT]
    texts = [item.text for item in items if item.kind not in (MessageKind.CALL, MessageKind.RESULT)]
    row = {
        "role": role,
        "text": "\n\n".join(texts),
        "toolUses": [{"tool_use_id": call.call_id, "tool": call.tool, "input": call.arguments} for call in calls],
    }
    if results:
        row["toolResults"] = [
            {"tool_use_id": each.call_id, "text": each.text, "isError": each.failed} for each in results
        ]
    return row
