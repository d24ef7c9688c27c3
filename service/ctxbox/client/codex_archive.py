"""Stores what Codex has summarised on the server, and returns the text that restores it."""

from functools import partial
from pathlib import Path

from ctxbox.agents.codex import archiving
from ctxbox.agents.codex.transcript import read_transcript
from ctxbox.agents.codex.transcript_files import transcript_files
from ctxbox.base.errors import InvalidInputError, UnavailableError
from ctxbox.client.credentials import Login
from ctxbox.client.gateway.saved_folds import SavedFolds, folds_of
from ctxbox.client.hook.spool import Spool
from ctxbox.client.http.connection import Server
from ctxbox.client.server_archive import ServerArchive
from ctxbox.folding import compaction
from ctxbox.folding.archive import Batch, Receipt
from ctxbox.folding.folds import UNFOLDED, Fold
from ctxbox.folding.history import History, Json
from ctxbox.folding.recording import Compacted
from ctxbox.git.project import checkout_root, project_id


class _RememberingArchive(ServerArchive):
    """Remembers the text of each number that it stores."""

    def __init__(self, server: Server, folder: str, session: str, subagent: str) -> None:
        super().__init__(server, folder, "codex", session, subagent, is_archive=True)
        self.stored: dict[int, str] = {}

    def store(self, batch: Batch) -> Receipt:
        receipt = super().store(batch)
        numbered = zip(receipt.numbers, batch.entries, strict=True)
        self.stored |= {number: entry.text for number, entry in numbered if number}
        return receipt


def archive_transcript(login: Login, event: Json) -> str:
    """Returns nothing if no archive is due. Raises a `CtxboxError` or an `OSError` that says why it failed."""
    files = transcript_files(Path(event["transcript_path"]))
    recorded = read_transcript(files.lines())
    if event.get("source") != "resume" and not any(isinstance(each, Compacted) for each in recorded):
        raise InvalidInputError("Codex's transcript shows no compaction, so its format may have changed")
    if not archiving.lacks_index(recorded):
        return ""
    if Spool(login).was_silent_recently():
        raise UnavailableError(f"{login.url} does not answer")
    folder = event["cwd"]
    session = event["session_id"]
    saved = folds_of(project_id(checkout_root(folder)))
    due = archiving.backlog(recorded, partial(_gateway_fold, saved, session), is_whole=files.is_whole)
    archive = _RememberingArchive(Server(login), folder, session, event.get("agent_id") or "")
    try:
        index = compaction.archive_all(due.history, archive, earlier_index=due.earlier_index)
    except compaction.CannotFoldError:  # two compactions with no work between them
        return due.earlier_index
    return archiving.restored_text(index, due, archive.stored)


def _gateway_fold(saved: SavedFolds, session: str, history: History) -> Fold:
    """A fold that a fork has only inherited may expire with its parent, so it does not count."""
    found = saved.find(history, session)
    return UNFOLDED if found.is_inherited else found.fold
