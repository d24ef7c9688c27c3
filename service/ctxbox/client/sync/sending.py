"""Sends what a walk has found, in the cheapest way that the server turns out to accept."""

import itertools
import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ctxbox.client.sync.parts import parts_of
from ctxbox.client.sync.progress import Progress
from ctxbox.client.sync.state import Summary, SyncState, Twin
from ctxbox.client.sync.transfer import GONE, REPLICA_TRIES, WRONG_BASE, Transfer
from ctxbox.client.sync.upload import Upload
from ctxbox.client.sync.walk import Change, Walk
from ctxbox.workspace.mirror.manifest import Entry
from ctxbox.workspace.mirror.wire import END, RecordKind

_TWIN_BYTES = 64 * 1024  # for less, it is quicker to send files than to look for them in another mirror


class ConflictError(Exception):
    """The server's mirror is not what the saved state says."""


class Update(NamedTuple):
    """The step from one version of a mirror to the next."""

    base: str  # empty for a new mirror
    version: str
    must_send: bool  # even if no file turns out to differ
    is_behind: bool  # only some replicas may be at `base`
    is_prewarm: bool


def send_changes(
    walk: Walk, update: Update, state: SyncState, summary: Summary, transfer: Transfer, report: Callable[[str], None]
) -> None:
    """Takes the mirror to the new version, and records what it then holds."""
    is_first = not update.base
    twin = state.twin() if _content_bytes(walk.changes) > _TWIN_BYTES else Twin()
    is_resumable = True
    tries = REPLICA_TRIES if update.is_behind else 1
    while tries:
        upload = Upload(walk.changes, state, twin, is_first=is_first)
        progress = Progress(sum(change.size for change in walk.changes), report, is_first=is_first)
        pieces = upload.pieces(progress.advance, walk.check_steady)
        first_piece = next(pieces)
        if first_piece == END and not update.must_send:
            break  # they were only too recent to trust
        state.note_sending(update.version)
        query = f"base={update.base}&version={update.version}&twin={twin.mirror_id}"
        status = transfer.send(
            f"{summary.mirror_id}?{query}" + ("&prewarm=1" if update.is_prewarm else ""),
            parts_of(itertools.chain([first_piece], pieces)),
            is_resumable=is_resumable,
        )
        if status == GONE and upload.uses_twin:
            twin = Twin()
        elif status == GONE and is_resumable:  # the parts have gone to different replicas
            is_resumable = False
        elif status in (WRONG_BASE, GONE):
            tries -= 1
        else:
            summary.version = update.version
            progress.finish()
            break
    else:
        raise ConflictError
    state.record(dict.fromkeys(upload.emptied, Entry(RecordKind.REMOVED)))
    state.record(upload.entries)
    state.keep_originals(upload.originals)
    summary.uncertain = list(map(os.fsdecode, upload.vanished))


def _content_bytes(changes: Sequence[Change]) -> int:
    """The size of what another mirror might have. No two have the same index."""
    return sum(change.size for change in changes if not change.path.endswith(b".git/index"))
