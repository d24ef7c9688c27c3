"""What a fold hands over to be stored, and what it gets back."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Protocol

# In one request to the server.
MAX_BATCH_ENTRIES = 5000
MAX_BATCH_CHARS = 2**21
MAX_CONTEXT_SIZES = 1000


@dataclass(frozen=True)
class Exchange:
    """What is stored under one number: a call with its result and the words that led to it, or words alone."""

    words: str = ""
    tool: str = ""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    result: str = ""
    failed: bool = False
    omission: str = ""  # what screening took out, in words for the index
    images: tuple[str, ...] = ()  # the names of those in the result, which are not stored

    def text(self) -> str:
        """Arguments are unescaped, so that code can be searched for and quoted as it was written."""
        if not self.tool:
            return self.words
        lines = [self.words] if self.words else []
        lines.append(f"Call: {self.tool}")
        for name, value in self.arguments.items():
            shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            lines.append(f"{name}:\n{shown}" if "\n" in shown else f"{name}: {shown}")
        lines.append("Result (an error):" if self.failed else "Result:")
        lines.append(self.result)
        lines += [f"[An image was here, and is not stored: {name}]" for name in self.images]
        return "\n".join(lines)


class EntryKind(StrEnum):
    PROMPT = "prompt"
    REPLY = "reply"
    REPORT = "report"  # of a subagent or a background task
    LOOK = "look"  # a call that only reads or searches, and did not fail
    CALL = "call"
    EARLIER_INDEX = "earlier index"  # of folds that the server has no record of


@dataclass(frozen=True)
class Entry:
    """What the index knows of one exchange. The server keeps these as JSON, so a new field needs a default."""

    kind: EntryKind
    title: str = ""  # the call or the prompt, in a few words
    outcome: str = ""
    words: str = ""  # what the agent said before the call, or the reply or report itself
    text: str = ""  # all of it, to be stored. Empty for a prompt that stays whole

    # What it did to the state of the work.
    changed: tuple[str, ...] = ()  # paths
    read: str = ""  # a path
    check: str = ""  # the command, if it tests, lints or builds
    failed: bool = False
    commit: str = ""
    pushed: bool = False
    started: str = ""  # the id of a background task
    ended: str = ""
    skill: str = ""  # the path of one that it read

    # Where its text is stored. The ledger sets these.
    number: int = 0
    start: int = 0  # in characters
    end: int = 0


@dataclass(frozen=True, kw_only=True)
class Batch:
    """All that one fold takes."""

    entries: Sequence[Entry]
    earlier_index: str  # it names the fold before this one
    index_bytes: int
    bytes_per_token: float
    tokens_before: int  # of the conversation, without the system prompt and the tools
    tokens_staying: int  # without the index


@dataclass(frozen=True)
class Receipt:
    handle: str
    numbers: Sequence[int]  # for each entry of the batch; 0 for one with no text
    index: str


class Archive(Protocol):
    """What a fold needs from outside. If any of these raises, no fold is made."""

    shell_folders: tuple[str, ...]  # where the agent's shell may be, after the exchanges seen so far

    def screen(self, exchange: Exchange) -> Exchange:
        """The exchange without what must not be stored."""

    def follow(self, exchange: Exchange) -> None:
        """Note where an exchange that is not stored leaves the shell."""

    def store(self, batch: Batch) -> Receipt:
        """Store the batch, and return the index of it and of all folds before it."""
