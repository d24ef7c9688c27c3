"""Finds all of a conversation's transcript. That of a fork, or of a rewind, only points to where it branched off."""

import glob
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

import zstandard

from ctxbox.agents.codex.home import codex_home
from ctxbox.folding.history import Json
from ctxbox.folding.recording import records_in

_FOLDERS = ("sessions", "archived_sessions")  # in Codex's home
_PLACES = ("sessions/*/*/*", "archived_sessions")


@dataclass(frozen=True)
class TranscriptFiles:
    parts: list[tuple[Path, float]]  # oldest first, each with the number of its bytes that count
    is_whole: bool  # False if a file that it branched off from is gone

    def lines(self) -> Iterator[bytes]:
        for path, room in self.parts:
            with open_transcript(path) as file:
                for line in file:
                    room -= len(line)
                    if room < 0:
                        break
                    yield line


def transcript_folders() -> list[Path]:
    home = Path(codex_home())
    return [home / name for name in _FOLDERS]


def open_transcript(path: Path) -> IO[bytes]:
    """Opens a transcript, also one that Codex has compressed."""
    if path.suffix == ".zst":
        return io.BufferedReader(zstandard.open(path, "rb"))
    return path.open("rb")


def transcript_files(path: Path) -> TranscriptFiles:
    parts = [(path, float("inf"))]
    while base := _base_of(parts[0][0]):
        home = next((folder.parent for folder in path.absolute().parents if folder.name in _FOLDERS), path.parent)
        name = f"rollout-*{glob.escape(base['thread_id'])}.jsonl*"
        found = [each for place in _PLACES for each in home.glob(f"{place}/{name}") if each not in dict(parts)]
        if not found:
            return TranscriptFiles(parts, is_whole=False)
        parts.insert(0, (found[0], base["end_byte_offset"]))
    return TranscriptFiles(parts, is_whole=True)


def _base_of(path: Path) -> Json | None:
    with open_transcript(path) as file:
        heading: Json = next(records_in(islice(file, 1)), {})
    base: Json | None = heading.get("payload", {}).get("history_base")
    return base
