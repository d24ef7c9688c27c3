"""Stores text under handles, and reads and searches it. Everything is scoped to one user's project."""

import asyncio
import logging
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Sequence
from contextlib import suppress
from time import monotonic

from ctxbox.base.documents import (
    Document,
    DocumentKind,
    Evicted,
    Limits,
    Listing,
    Owner,
    Passage,
    Result,
    Scope,
    SessionEvent,
    Stored,
)
from ctxbox.base.errors import InvalidInputError, NotFoundError
from ctxbox.base.text import RESULT_LIMIT_BYTES, clean, shorten, size
from ctxbox.outputs import chunking, reading, searching
from ctxbox.outputs.handles import handle_for, is_handle, new_handle
from ctxbox.outputs.indexing import Indexer
from ctxbox.redaction import REDACTED
from ctxbox.scheduling.pacing import paced
from ctxbox.scheduling.requester import acting_for
from ctxbox.scheduling.workers import TextWorkers
from ctxbox.store.database import Database
from ctxbox.store.outputs import Draft, OutputTables, Record
from ctxbox.store.search import SearchStore

MAX_QUERIES = 20
MAX_HITS = 20
_MAX_QUERY_CHARS = 1000
_MAX_SOURCE_BYTES = 4096
_WRITE_BATCH_DOCUMENTS = 200
_WRITE_BATCH_BYTES = 4 * 2**20
_WRITE_BATCH_EVENTS = 1000
_READ_BATCH_PASSAGES = 128
_WORTH_WAITING_PASSAGES = 1000  # a larger backlog is scanned, which is rougher but far quicker than indexing it
_IDLE_SECONDS = 30
_REPLY_SECONDS = 0.05  # the call that stored a text has the CPU first

_log = logging.getLogger(__name__)


class OutputStore:
    """Text must arrive cleaned and redacted. Labels, queries, patterns and handles may be anything."""

    def __init__(self, database: Database, limits: Limits, workers: TextWorkers | None = None) -> None:
        self._limits = limits
        self._outputs = OutputTables(database, limits)
        self._index = SearchStore(database, limits)
        self._indexer = Indexer(self._index, workers or TextWorkers())
        self._written = asyncio.Event()

    async def store(self, owner: Owner, source: str, text: str) -> Stored:
        """Keep an output under a new handle. It is durable and searchable on return."""
        (stored,) = await self.store_all(owner, [Document(source, text)])
        return stored

    async def store_all(
        self, owner: Owner, outputs: Sequence[Document], *, session_id: int | None = None
    ) -> list[Stored]:
        """Keep outputs together. One whose key was stored before keeps its handle and its first text.

        Those of a session are never evicted while it lives, so they are refused once they would take half the quota.
        """
        handles = [handle_for(owner, session_id, output.key) for output in outputs]
        drafts: dict[str, Draft] = {}
        for handle, output in zip(handles, outputs, strict=True):
            if handle not in drafts:
                drafts[handle] = await self._draft(output, DocumentKind.OUTPUT, handle)
        written, _ = await self._write(owner, DocumentKind.OUTPUT, list(drafts.values()), session_id)
        by_handle = {stored.handle: stored for stored in written}
        return [by_handle[handle] for handle in handles]

    async def index(
        self,
        owner: Owner,
        documents: Iterable[Document] | AsyncIterable[Document],
        on_eviction: Callable[[list[Evicted]], None] = lambda _: None,
        *,
        renewed: Sequence[Stored] = (),
    ) -> list[Stored]:
        """Keep each document in place of any with the same label. After an error, earlier batches stay.

        Those that were `renewed` with them count towards the quota, and come first in the result.
        """
        stored = list(renewed)
        batch: dict[str, Draft] = {}

        async def write_batch() -> None:
            written, evicted = await self._write(owner, DocumentKind.DOCUMENT, list(batch.values()))
            stored.extend(written)
            on_eviction(evicted)
            batch.clear()

        total_bytes = written_bytes = sum(one.size_bytes for one in renewed)
        async for document in documents if isinstance(documents, AsyncIterable) else paced(documents):
            draft = await self._draft(document, DocumentKind.DOCUMENT, new_handle())
            batch[draft.stored.source] = draft
            total_bytes += draft.stored.size_bytes
            if total_bytes > self._limits.quota_bytes or len(stored) + len(batch) > self._limits.quota_documents:
                raise InvalidInputError(
                    f"these documents exceed your quota of {self._limits.quota_bytes:,} bytes or "
                    f"{self._limits.quota_documents:,} documents ({len(stored):,} were indexed); index fewer"
                )
            if len(batch) >= _WRITE_BATCH_DOCUMENTS or total_bytes - written_bytes >= _WRITE_BATCH_BYTES:
                await write_batch()
                written_bytes = total_bytes
        if batch:
            await write_batch()
        return stored

    async def fingerprints(self, owner: Owner) -> dict[str, str]:
        """The handle of each indexed file, by its fingerprint."""
        return await self._outputs.fingerprints(owner)

    async def renew(self, owner: Owner, handles: list[str], listing: str | None) -> list[Stored]:
        """Count unchanged files as indexed now, with the listing of that prefix. Returns those that are still there."""
        return await self._outputs.renew(owner, handles, listing)

    async def replace_listing(self, owner: Owner, listing: Listing) -> int:
        """Erase what an earlier listing had in this folder and this one has not. Returns how many documents went."""
        return await self._outputs.replace_listing(owner, listing)

    async def find(self, owner: Owner, source: str) -> Stored | None:
        """The indexed document with exactly this label."""
        return await self._outputs.by_label(owner, _label(source))

    async def open(self, owner: Owner, handle: str, *, session_id: int | None = None) -> Record:
        handle = handle.strip()
        if not is_handle(handle):
            raise NotFoundError(
                f"{shorten(clean(handle), 60)!r} is not a handle, which is out_ and 16 digits or letters. "
                "For a file, use your own tool for reading, or ctx_execute_file with its path"
            )
        record = await self._outputs.by_handle(owner, handle, session_id)
        if record is None:
            raise _gone(handle)
        return record

    async def stream(self, record: Record) -> AsyncIterator[str]:
        """The whole text, in pieces of under a million characters."""
        async for piece in self._pieces(record, 0):
            yield piece.text

    async def text(self, owner: Owner, handle: str, *, session_id: int | None = None) -> str:
        record = await self.open(owner, handle, session_id=session_id)
        return "".join([piece async for piece in self.stream(record)])

    async def is_redacted(self, owner: Owner, handle: str, *, session_id: int | None = None) -> bool:
        """Whether any value in a stored text was replaced as a secret."""
        async for piece in self.stream(await self.open(owner, handle, session_id=session_id)):
            if REDACTED in piece:
                return True
        return False

    async def read(
        self,
        owner: Owner,
        handle: str,
        *,
        first_line: int = 1,
        last_line: int | None = None,
        column: int = 1,
        pattern: str | None = None,
        limit_bytes: int = RESULT_LIMIT_BYTES,
        session_id: int | None = None,
    ) -> str:
        """Numbered lines from `column` of `first_line` on, or only those that match, and how to continue."""
        record = await self.open(owner, handle, session_id=session_id)
        line_count = record.stored.line_count
        span = reading.checked_span(first_line, column, last_line, line_count, record.stored.handle)
        if not line_count:
            return "[empty]"
        pieces = self._pieces(record, await self._outputs.locate(record.id, first_line, min(column, 2**31 - 1)))
        return await self._show(pieces, span, line_count, pattern, limit_bytes)

    async def read_text(
        self, text: str, *, first_line: int, last_line: int | None, column: int, pattern: str | None, limit_bytes: int
    ) -> str:
        """As `read`, for a text that is not stored under a handle of its own."""

        async def pieces() -> AsyncIterator[Passage]:
            yield Passage(text, "", 1, 1)

        line_count = text.removesuffix("\n").count("\n") + 1
        span = reading.checked_span(first_line, column, last_line, line_count, "the text")
        return await self._show(pieces(), span, line_count, pattern, limit_bytes)

    async def search(
        self,
        owner: Owner,
        queries: Sequence[str],
        *,
        source: str | None = None,
        limit: int = 3,
        handles: Sequence[str] | None = None,
        session_id: int | None = None,
        history: Sequence[int] = (),
    ) -> list[Result]:
        """Up to `limit` hits a query, from labels that contain `source` and from the sessions in `history`.

        Pass the results to `rendering.render`.
        """
        if not 1 <= len(queries) <= MAX_QUERIES:
            raise InvalidInputError(f"give 1 to {MAX_QUERIES} queries, not {len(queries)}")
        wanted = None if handles is None else [handle for handle in handles if is_handle(handle)]
        scope = Scope(owner, session_id, _label(source) if source else None, wanted, list(history))
        deadline = monotonic() + self._limits.index_wait_seconds
        corpus = await self._index.corpus(scope)
        while corpus.backlog and monotonic() < deadline:
            await self._indexer.step(owner)
            corpus = await self._index.corpus(scope)
            if corpus.backlog > _WORTH_WAITING_PASSAGES:
                break
        limit = min(max(limit, 1), MAX_HITS)
        return [
            await searching.search(self._index, scope, corpus, text, limit)
            if text and corpus.visible
            else Result(text, (), "" if corpus.visible else _nothing_to_search(scope))
            for text in (clean(query[:_MAX_QUERY_CHARS]).strip() for query in queries)
        ]

    async def last_event_id(self, owner: Owner, session_id: int) -> int:
        """The highest id given to `add_events`, or 0."""
        return await self._outputs.last_event_id(owner, session_id)

    async def add_events(self, owner: Owner, session_id: int, events: Sequence[SessionEvent]) -> None:
        """Make events searchable, for this session only. An id that was added before is skipped."""
        for start in range(0, len(events), _WRITE_BATCH_EVENTS):
            batch = [
                (event, list(chunking.split(event.text.removesuffix("\n") + "\n", headings=False)))
                async for event in paced(events[start : start + _WRITE_BATCH_EVENTS])
            ]
            await self._outputs.append_events(owner, session_id, new_handle(), batch)
            self._written.set()

    async def expire(self) -> None:
        """Erase what is too old, then each user's oldest text beyond the quota."""
        await self._outputs.expire()

    async def index_backlog(self) -> None:
        """Index all that is waiting, a batch for each owner in turn."""
        while owners := await self._index.owners_with_backlog():
            for owner in owners:
                with acting_for(owner.user_id):
                    await self._indexer.step(owner)

    async def keep_indexing(self) -> None:
        """Run until cancelled, so that searches seldom have to index first."""
        while True:
            self._written.clear()
            try:
                await self.index_backlog()
            except Exception:
                _log.exception("indexing failed and will be tried again")
            with suppress(TimeoutError):
                await asyncio.wait_for(self._written.wait(), _IDLE_SECONDS)
            await asyncio.sleep(_REPLY_SECONDS)

    async def _show(
        self, pieces: AsyncIterator[Passage], span: reading.Span, line_count: int, pattern: str | None, limit_bytes: int
    ) -> str:
        if pattern is None:
            return await reading.show_lines(pieces, span, line_count, limit_bytes)
        return await reading.show_matches(pieces, span, clean(pattern), limit_bytes, self._limits.pattern_seconds)

    async def _draft(self, document: Document, kind: DocumentKind, handle: str) -> Draft:
        source = _label(document.source)
        text = document.text
        size_bytes = 0
        line_count = int(text[-1:] not in ("", "\n"))  # a last line with no break
        async for piece in paced(text[at : at + 2**18] for at in range(0, len(text), 2**18)):
            size_bytes += size(piece)
            line_count += piece.count("\n")
        most = min(self._limits.max_document_bytes, self._limits.quota_bytes)
        if size_bytes > most:
            raise InvalidInputError(f"{shorten(source, 200)} has {size_bytes:,} bytes and the limit is {most:,}")
        headings = kind is DocumentKind.DOCUMENT and chunking.has_headings(source)
        stored = Stored(handle, source, size_bytes, line_count, 0)
        if document.sections:
            return Draft(stored, lambda: chunking.split_sections(text, document.sections))
        return Draft(stored, lambda: chunking.split(text, headings=headings), document.fingerprint)

    async def _write(
        self, owner: Owner, kind: DocumentKind, drafts: list[Draft], session_id: int | None = None
    ) -> tuple[list[Stored], list[Evicted]]:
        """What was stored, and what went to make room for it."""
        stored = await self._outputs.write(owner, kind, drafts, session_id)
        evicted = await self._outputs.enforce_quota(owner.user_id)
        self._written.set()
        return stored, evicted

    async def _pieces(self, record: Record, number: int) -> AsyncIterator[Passage]:
        while number < record.passage_count:
            count = min(_READ_BATCH_PASSAGES, record.passage_count - number)
            passages = await self._outputs.passages(record.id, number, count)
            if not passages:
                raise _gone(record.stored.handle)
            text = "".join(passage.text for passage in passages)
            yield Passage(text, "", passages[0].first_line, passages[0].first_column)
            number += count


def _label(source: str) -> str:
    return shorten(clean(source), _MAX_SOURCE_BYTES)


def _gone(handle: str) -> NotFoundError:
    return NotFoundError(
        f"no stored output {shorten(clean(handle), 60)!r} in this project: it expired, was replaced or erased, or "
        "never existed. Asking again will not help; rerun the command or index the source again"
    )


def _nothing_to_search(scope: Scope) -> str:
    if scope.source:
        return f"No source's label contains {shorten(scope.source, 100)!r}; try without a source."
    return "Nothing is stored here to search; index something or rerun the command."
