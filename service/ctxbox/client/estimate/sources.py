"""Finds the agents' transcripts, and reads one."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from ctxbox.agents.claude_code import transcript as claude_code
from ctxbox.agents.codex import transcript as codex
from ctxbox.agents.codex.transcript_files import open_transcript, transcript_files, transcript_folders
from ctxbox.base.errors import InvalidInputError
from ctxbox.folding.recording import Recorded, records_in
from ctxbox.folding.replay.alone import Replay
from ctxbox.folding.replay.folded import ArchiveReplay, GatewayReplay, ModReplay
from ctxbox.folding.replay.steps import CLAUDE_CODE_CLIENT, CODEX_CLIENT, Client

MAX_TRANSCRIPT_BYTES = 2**30
_SUFFIXES = (".jsonl", ".jsonl.zst")  # Codex can compress its old ones
_OPENING_LINES = 20


@dataclass(frozen=True, kw_only=True)
class Source:
    """An agent whose transcripts can be replayed."""

    title: str
    folders: Callable[[], list[Path]]
    client: Client
    setups: Mapping[str, type[Replay]]  # each way to use ctxbox, by the command that gives it


SOURCES = {
    "claude-code": Source(
        title="Claude Code",
        folders=claude_code.transcript_folders,
        client=CLAUDE_CODE_CLIENT,
        setups={"init": ModReplay},
    ),
    "codex": Source(
        title="Codex",
        folders=transcript_folders,
        client=CODEX_CLIENT,
        setups={"init": ArchiveReplay, "wrap": GatewayReplay},
    ),
}


def usual_folders() -> list[Path]:
    return [folder for source in SOURCES.values() for folder in source.folders()]


def transcripts_in(places: Iterable[Path], on_error: Callable[[OSError], None]) -> list[Path]:
    """Each of these files, and the transcripts at any depth in each of these folders, once."""
    found = []
    for place in places:
        if not place.is_dir():
            found.append(place)
            continue
        for folder, _, names in os.walk(place, onerror=on_error):
            found += [Path(folder, name) for name in sorted(names) if name.endswith(_SUFFIXES)]
    return list({os.path.realpath(path): path for path in found}.values())


def read(path: Path) -> tuple[str, list[Recorded]]:
    """The agent that wrote a transcript, and what it recorded."""
    _check_size(path.stat().st_size)
    with open_transcript(path) as file:
        opening = list(islice(file, _OPENING_LINES))
        first = next(records_in(opening), None)
        start = b"".join(opening[:1])
        if b"\0" in start or (first is None and start.strip()):
            raise InvalidInputError("it is not JSON, one record a line, in UTF-8")
        if first is None or "payload" not in first:
            return "claude-code", claude_code.read_transcript(_within_limit(chain(opening, file)))
    return "codex", codex.read_transcript(_within_limit(transcript_files(path).lines()))


def _within_limit(lines: Iterable[bytes]) -> Iterator[bytes]:
    """A compressed transcript, or a fork with its history, is larger than its file."""
    size_bytes = 0
    for line in lines:
        size_bytes += len(line)
        _check_size(size_bytes)
        yield line


def _check_size(size_bytes: int) -> None:
    if size_bytes > MAX_TRANSCRIPT_BYTES:
        raise InvalidInputError(f"it is over {MAX_TRANSCRIPT_BYTES >> 30} GiB")
