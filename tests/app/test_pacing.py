"""Many small pieces of work, each too small for a thread, do not add up to one long hold on the event loop."""

import asyncio
from itertools import count

import pytest

from ctxbox.app import offload
from ctxbox.app.hooks import recording
from ctxbox.app.sessions.folds import NamedSession
from ctxbox.app.tools.index import IndexRequest
from ctxbox.folding.archive import Batch, Entry, EntryKind
from ctxbox.sandbox.runner import Outcome, Result
from ctxbox.scheduling import pacing
from tests.support.payloads import envelope
from tests.support.scripted_runner import call_by, caller

pytestmark = pytest.mark.anyio

PIECES = [f"walrus {number}" for number in range(20)]


@pytest.fixture
def watch(monkeypatch):
    """Watches a function, and lists for each piece that it gets whether other tasks have had a turn since the last."""
    monkeypatch.setattr(pacing, "perf_counter", count().__next__)  # every piece uses up its slice

    def watching(module, name):
        function = getattr(module, name)
        had_turn = asyncio.Event()
        had_turn.set()
        turns = []

        def watched(piece, *rest):
            if "walrus" in str(piece):
                turns.append(had_turn.is_set())
                had_turn.clear()
                asyncio.get_running_loop().call_soon(had_turn.set)
            return function(piece, *rest)

        monkeypatch.setattr(module, name, watched)
        return turns

    return watching


async def test_a_backlog_of_events(services, watch):
    turns = watch(recording, "extract")
    body = "\n".join(envelope("UserPromptSubmit", prompt=piece) for piece in PIECES)
    await services.events.receive(caller(), body.encode(), answer=False)
    assert turns == [True] * len(PIECES)


async def test_the_entries_of_a_fold(services, watch):
    turns = watch(offload, "redact")
    entries = [Entry(EntryKind.REPLY, text=piece) for piece in PIECES]
    sizes = {"index_bytes": 8000, "bytes_per_token": 3, "tokens_before": 0, "tokens_staying": 0}
    batch = Batch(entries=entries, earlier_index="", **sizes)
    await services.folds.store(NamedSession(caller(), "codex", "s1"), batch, "", None)
    assert turns == [True] * len(PIECES)


async def test_the_files_of_a_folder(services, watch, monkeypatch):
    printed = "docs\0" + "".join(f"docs/{number}.txt\0\0{piece}\0" for number, piece in enumerate(PIECES)) + "\0"

    async def read(job):
        return Result(Outcome.SUCCEEDED, stdout=printed.encode(), number=0)

    monkeypatch.setattr(services.runner, "run", read)
    turns = watch(offload, "redact")
    await services.indexing.index(call_by(), IndexRequest(path="docs"))
    assert turns == [True] * len(PIECES)
