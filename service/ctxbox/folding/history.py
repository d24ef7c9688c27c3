"""One model of a conversation, whichever API carries it."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

Json = dict[str, Any]

INDEX_ID_PREFIX = "ctxbox_"  # in the id of the call whose result is an index

_FRAMING_BYTES = 120  # what a provider puts around a call, and again around its result
_IMAGE_BYTES = 4800  # the text that costs as much as a screenshot


class MessageKind(Enum):
    PROMPT = auto()  # the user's words
    NOTICE = auto()  # what the client added, and whatever we do not know
    REPORT = auto()  # a background task's report or a summary, which the client gives the user's voice
    THINKING = auto()
    REPLY = auto()
    CALL = auto()
    RESULT = auto()
    INDEX = auto()  # ours, in place of what was folded


MODEL_STEPS = (MessageKind.REPLY, MessageKind.CALL)
MODEL_OUTPUT = (MessageKind.THINKING, *MODEL_STEPS)


@dataclass(slots=True)
class Item:
    """One block of a conversation. An item is replaced, never changed; freezing it would slow every request."""

    kind: MessageKind
    text: str = ""
    native: Any = None  # the block as it came
    message: Any = None  # what held the block, for a format that has such a thing
    call_id: str = ""
    tool: str = ""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    failed: bool = False
    images: tuple[str, ...] = ()  # the name or the media type of each
    opaque: bool = False  # it holds something that is neither text nor an image, so it cannot be stored
    rewritten: bool = False  # `text` takes the place of all the content of `native`

    @property
    def size_bytes(self) -> int:
        text = json.dumps(self.arguments, ensure_ascii=False) if self.kind is MessageKind.CALL else self.text
        framing = _FRAMING_BYTES if self.kind in (MessageKind.CALL, MessageKind.RESULT) else 0
        text_bytes = len(text) if text.isascii() else len(text.encode(errors="replace"))
        return framing + text_bytes + _IMAGE_BYTES * len(self.images)


class History:
    """The items of a conversation in order, with names for its parts that outlast a restart.

    Prompts, reports, replies, calls and results are its *steps*. Thinking, notices and the text of results do not count
    towards a step's name, because clients drop, rebuild and clear those without starting another conversation.
    """

    def __init__(self, items: Iterable[Item] = ()) -> None:
        self.items: list[Item] = []
        self.steps: list[int] = []  # the position of each step in `items`
        self.marks: list[str] = []  # for each step, a digest of all steps up to and including it
        self.partners: dict[int, int] = {}  # by position: a call's result, and a result's call
        self.index_step: int | None = None  # the result that holds an earlier fold's index, if the client kept one
        self._open_calls: dict[str, int] = {}
        self._digest = hashlib.blake2b(digest_size=16)
        for item in items:
            self.append(item)

    def append(self, item: Item) -> None:
        position = len(self.items)
        self.items.append(item)
        kind = item.kind
        if kind is MessageKind.NOTICE or kind is MessageKind.THINKING:
            return
        if kind is MessageKind.CALL:
            self._open_calls[item.call_id] = position
        elif kind is MessageKind.RESULT and item.call_id in self._open_calls:
            call = self._open_calls.pop(item.call_id)
            self.partners[call] = position
            self.partners[position] = call
            if item.call_id.removeprefix("toolu_").startswith(INDEX_ID_PREFIX):
                self.index_step = len(self.steps)
        name = f"{item.call_id or item.text.strip()}\0{item.tool}\0"
        self._digest.update(name.encode(errors="replace"))
        self.steps.append(position)
        self.marks.append(self._digest.hexdigest())

    def step(self, number: int) -> Item:
        return self.items[self.steps[number]]

    def result_of(self, number: int) -> Item | None:
        """The result of the call that is this step."""
        position = self.partners.get(self.steps[number])
        return None if position is None else self.items[position]

    def opening_length(self) -> int:
        """How many items precede the model's first. They hold the task and the project's rules."""
        for position, item in enumerate(self.items):
            if item.kind not in (MessageKind.PROMPT, MessageKind.REPORT, MessageKind.NOTICE):
                return position
            if item.kind is MessageKind.PROMPT and self.index_step is not None:
                return position + 1  # a fold took the model's items from between the prompts
        return len(self.items)
