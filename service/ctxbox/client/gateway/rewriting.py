"""From the body that an agent sent to the body that its model gets."""

import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

from ctxbox.base.errors import CtxboxError
from ctxbox.client.gateway.saved_folds import Saved, SavedFolds
from ctxbox.client.gateway.threads import Thread
from ctxbox.folding import folds
from ctxbox.folding.archive import Archive
from ctxbox.folding.formats import Format
from ctxbox.folding.history import History, Json
from ctxbox.folding.messages import MESSAGES
from ctxbox.folding.responses import RESPONSES

# By the end of the path: the format, and whether such a request is answered by the model, and so may start a fold.
_ENDPOINTS = {
    "/messages": (MESSAGES, True),
    "/responses": (RESPONSES, True),
    "/responses/compact": (RESPONSES, False),
    "/responses/input_tokens": (RESPONSES, False),
}
_PAUSE_FACTOR = 20  # after a failure, so that a silent server takes at most a twentieth of the agent's time


class LastingArchive(Archive, Protocol):
    def holds(self, handle: str) -> bool: ...


@dataclass(frozen=True, kw_only=True)
class Rewrite:
    thread: Thread
    body: bytes | None  # None if the request passes as it came
    original_bytes: int
    bytes_per_token: float
    is_turn: bool  # of a conversation that has our tools, and not a side request
    new_fold: folds.Fold | None = None
    untried_fold: folds.Fold | None = None  # it is in `body`, and the provider has yet to accept it


def carries_history(path: str) -> bool:
    return path.endswith(tuple(_ENDPOINTS))


class Rewriter:
    def __init__(self, saved: SavedFolds, archive_for: Callable[[Thread], LastingArchive]) -> None:
        self.last_failure = ""
        self._saved = saved
        self._archive_for = archive_for
        self._locks: dict[Thread, threading.Lock] = {}
        self._used_at: dict[Thread, float] = {}
        self._checked: set[str] = set()  # folds whose text the server is known to hold, by mark
        self._untried: set[str] = set()  # by mark
        self._refused: set[Thread] = set()
        self._paused_until = 0.0

    def rewrite(self, path: str, thread: Thread, body: bytes) -> Rewrite:
        """Raises if the request has a shape that we do not know."""
        wire, is_answered = next(endpoint for ending, endpoint in _ENDPOINTS.items() if path.endswith(ending))
        request = json.loads(body)
        history = wire.read(request)
        search_tool = wire.search_tool(request) if is_answered else None
        with self._locks.setdefault(thread, threading.Lock()):  # a request that is sent again must get the same fold
            saved = self._saved.find(history, thread.session)
            new_fold = self._try_folding(thread, wire, request, history, saved, search_tool) if search_tool else None
        fold = new_fold or saved.fold
        rewrite = Rewrite(
            thread=thread,
            body=None,
            original_bytes=len(body),
            bytes_per_token=wire.policy.bytes_per_token,
            is_turn=bool(search_tool),
            new_fold=new_fold,
            untried_fold=fold if is_answered and fold.mark in self._untried else None,
        )
        if not fold.cut:
            return rewrite
        written = wire.write(request, folds.apply(history, fold))
        text = json.dumps(written, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
        return replace(rewrite, body=text.encode(errors="backslashreplace"))  # a lone surrogate stays an escape

    def confirm(self, fold: folds.Fold) -> None:
        """For a fold that the provider accepted."""
        self._untried.discard(fold.mark)

    def withdraw(self, thread: Thread, fold: folds.Fold) -> None:
        """For a fold that the provider refused. This thread gets no other, unless `acquit` follows."""
        self._saved.discard(fold, thread.session)
        self._refused.add(thread)

    def acquit(self, thread: Thread) -> None:
        """The provider refused the request without the fold too, so the fold was not the cause."""
        self._refused.discard(thread)

    @property
    def trouble(self) -> str:
        """Why folding is held back, if it is."""
        return "the provider refused a folded request" if self._refused else self.last_failure

    def _try_folding(
        self, thread: Thread, wire: Format, request: Json, history: History, saved: Saved, search_tool: str
    ) -> folds.Fold | None:
        now = time.time()
        cold = now - self._used_at.get(thread, saved.used_at or now) > wire.cache_seconds(request)
        self._used_at[thread] = now
        if thread in self._refused or now < self._paused_until:
            return None
        archive = self._archive_for(thread)
        try:
            previous = saved.fold
            is_due = folds.due_cut(history, previous, wire.policy, cold=cold) is not None
            if self._is_lost(saved, archive, again=is_due):
                previous = folds.UNFOLDED
                cold = True
            elif not is_due:
                return None
            fold = folds.advance(history, previous, wire.policy, archive, search_tool=search_tool, cold=cold)
            if fold is previous:
                return None
            self._saved.save(fold, thread.session)
        except Exception as error:  # whatever stops a new fold, the earlier ones must still apply
            is_expected = isinstance(error, CtxboxError | OSError)  # others may quote the conversation
            self.last_failure = str(error) if is_expected else f"a fold failed ({type(error).__name__})"
            self._paused_until = time.time() + _PAUSE_FACTOR * (time.time() - now)
            return None
        self.last_failure = ""
        self._checked.add(fold.mark)
        self._untried.add(fold.mark)
        return fold

    def _is_lost(self, saved: Saved, archive: LastingArchive, *, again: bool) -> bool:
        """Whether a fold's text is another session's, or has expired. All is then stored and folded afresh."""
        fold = saved.fold
        if not fold.cut or saved.is_inherited:
            return saved.is_inherited
        if fold.mark in self._checked and not again:
            return False
        if not archive.holds(fold.listings[-1]):
            return True
        self._checked.add(fold.mark)
        return False
