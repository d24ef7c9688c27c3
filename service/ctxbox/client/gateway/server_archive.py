"""Keeps what is folded on the ctxbox server. Nothing of a request but screened text goes there."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

from ctxbox.base.text import clean
from ctxbox.client.gateway.threads import Thread
from ctxbox.client.http.connection import Server, workspace_headers
from ctxbox.client.screening.conversation import ConversationScreen
from ctxbox.folding.archive import MAX_FOLDED_PAGES, Exchange, Page
from ctxbox.git.project import checkout_root

_ANSWER_SECONDS = 15
_BATCH_CHARS = 2**19


class ServerArchive:
    """For one thread. Its methods raise a `CtxboxError` while the server is away."""

    def __init__(self, server: Server, folder: str, thread: Thread) -> None:
        self._server = server
        self._folder = folder
        self._thread = thread
        self._screen = ConversationScreen(folder)

    def screen(self, exchange: Exchange) -> Exchange:
        return self._screen.screen(exchange)

    def store(self, pages: Sequence[Page]) -> list[str]:
        handles: list[str] = []
        for batch in _batches(pages):
            cleaned = [asdict(replace(page, text=clean(page.text))) for page in batch]
            handles += self._call("/v1/folds/pages", pages=cleaned)["handles"]
        return handles

    def snapshot(self) -> str:
        """The session's is not a subagent's business."""
        return "" if self._thread.subagent else str(self._call("/v1/folds/state")["snapshot"])

    def holds(self, handle: str) -> bool:
        return bool(self._call("/v1/folds/state", handle=handle)["holds"])

    def report_sizes(self, sizes: Sequence[dict[str, Any]], seconds: float) -> None:
        self._call("/v1/folds/sizes", seconds, sizes=sizes)

    def _call(self, path: str, seconds: float = _ANSWER_SECONDS, **fields: object) -> Any:
        body = {"agent": self._thread.agent, "session": self._thread.session, **fields}
        return self._server.call("POST", path, body, workspace_headers(checkout_root(self._folder)), seconds=seconds)


def _batches(pages: Sequence[Page]) -> Iterator[list[Page]]:
    batch: list[Page] = []
    chars = 0
    for page in pages:
        if batch and (chars + len(page.text) > _BATCH_CHARS or len(batch) == MAX_FOLDED_PAGES):
            yield batch
            batch = []
            chars = 0
        batch.append(page)
        chars += len(page.text)
    if batch:
        yield batch
