"""Reads the public long sessions that several benchmarks replay, and splits them for development and publication."""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ctxbox.folding.history import Item, MessageKind
from ctxbox.folding.keeping import user_kind
from ctxbox.folding.recording import Recorded, Request


@dataclass(frozen=True)
class Session:
    name: str
    agent: str
    model: str
    repository: str
    held_out: bool  # never looked at while a rule is developed
    entries: list[dict[str, Any]]  # in order; each has a `kind`

    @property
    def calls(self) -> list[dict[str, Any]]:
        return [entry for entry in self.entries if entry["kind"] == "call"]


def load_sessions(data: Path) -> list[Session]:
    """All sessions under `data/long-sessions`, by name. Every second one is held out."""
    files = sorted((data / "long-sessions").glob("*.jsonl.gz"))
    if not files:
        raise SystemExit(f"no sessions in {data / 'long-sessions'}; --data names the folder above them")
    return [_read(file, held_out=index % 2 == 1) for index, file in enumerate(files)]


def recording(name: str, entries: list[dict[str, Any]]) -> list[Recorded]:
    """A session's entries as a transcript's reader gives them, without the agent's own compactions."""
    recorded: list[Recorded] = []
    results: list[Item] = []  # they follow all the calls of their response
    previous = None
    for number, entry in enumerate(entries):
        if entry["kind"] in ("request", "prompt", "notice"):
            recorded += results
            results = []
        match entry["kind"]:
            case "request":
                recorded.append(Request(entry["time"], entry["output_tokens"]))
            case "call":
                call_id = f"{name}-{number}"
                recorded.append(
                    Item(MessageKind.CALL, call_id=call_id, tool=entry["tool"], arguments=entry["arguments"])
                )
                results.append(Item(MessageKind.RESULT, entry["result"], call_id=call_id, failed=entry["failed"]))
            case "prompt":
                previous = Item(user_kind(entry["text"], previous), entry["text"])
                recorded.append(previous)
            case "notice" | "reply" | "thinking":
                previous = Item(MessageKind[entry["kind"].upper()], entry["text"])
                recorded.append(previous)
    return recorded + results


def _read(file: Path, *, held_out: bool) -> Session:
    with gzip.open(file, "rt", encoding="utf-8") as lines:
        header, *entries = map(json.loads, lines)
    name = file.name.removesuffix(".jsonl.gz")
    return Session(name, header["agent"], header["model"], header["repository"], held_out, entries)
