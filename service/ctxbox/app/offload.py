"""Keeps text out of the context: it is redacted and stored whole, and something shorter stands in with its handle."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ctxbox.base import text
from ctxbox.base.documents import Document, Owner, Stored
from ctxbox.base.errors import CtxboxError
from ctxbox.compressor.digest.output import LEAST_SAVING, compress_output
from ctxbox.outputs.output_store import OutputStore
from ctxbox.outputs.rendering import render
from ctxbox.redaction import redact
from ctxbox.redaction.large_text import redact_piece
from ctxbox.scheduling.workers import TextWorkers

_INLINE_CHARACTERS = 2**14  # below this, the hop to a worker costs more than redacting
_PIECE_CHARACTERS = 2**18
_KEY_BLOCK_CHARACTERS = 2**14
_KEY_END = re.compile(r"-----END [A-Z ]{0,40}-----")
_LABEL_BYTES = 200
_OUTPUT_LABEL_BYTES = 80  # made from a script or a command, and repeated above every hit
_STORING_SECONDS = 20
_POINTER_BYTES = 88  # the most that `pointer` takes, with its line break


@dataclass(frozen=True)
class Kept:
    """The output of a run, which cannot be repeated and so must reach the agent even if it was not stored."""

    text: str  # redacted
    stored: Stored | None
    problem: str = ""  # why it was not stored
    digest: str = ""  # if one was made ahead


class Offload:
    """All text must arrive cleaned; see `text.clean`."""

    def __init__(self, output_store: OutputStore, workers: TextWorkers) -> None:
        self._output_store = output_store
        self._workers = workers

    async def store(self, owner: Owner, output: Document) -> Stored:
        redacted = replace(output, source=_output_label(output.source), text=await self.redact(output.text))
        (stored,) = await self._output_store.store_all(owner, [redacted])
        return stored

    async def keep(self, owner: Owner, source: str, output: str, *, digest_for_bytes: int | None = None) -> Kept:
        """Store a run's output. Given the limit that `shorten` will have, it makes the digest at the same time."""
        redacted = Document(_output_label(source), await self.redact(output))
        storing = self._try_storing(owner, [redacted])
        if digest_for_bytes is None:
            return (await storing)[0]
        digesting = self.digest(redacted.text, limit_bytes=digest_for_bytes - _POINTER_BYTES)
        digest, (kept,) = await asyncio.gather(digesting, storing)
        return replace(kept, digest=digest)

    async def keep_all(self, owner: Owner, outputs: Sequence[Document]) -> list[Kept]:
        """Store the outputs of several runs in one transaction."""
        redacted = [Document(_output_label(output.source), await self.redact(output.text)) for output in outputs]
        return await self._try_storing(owner, redacted)

    async def shorten(
        self, owner: Owner, kept: Kept, *, limit_bytes: int, queries: Sequence[str] = (), shows_whole: bool = False
    ) -> str:
        """The passages that answer the queries, or else a digest. The last line has the handle, or says why not.

        `shows_whole` says that the agent would show all of the output. It then gets all of it, beyond the limit,
        unless the digest saves enough to pay for the call that fetches what was left out.
        """
        ending = pointer(kept.stored) if kept.stored else f"[The whole output could not be stored: {kept.problem}]"
        room = limit_bytes - text.size(ending) - 1
        if queries and kept.stored and kept.stored.size_bytes > room:
            answers = await self._answers(owner, kept.stored, queries, room)
            if answers:
                return f"{answers}\n{ending}"
        digest = kept.digest
        if not digest or text.size(digest) > room:
            digest = await self.digest(kept.text, limit_bytes=room)
        whole_bytes = text.size(kept.text)
        if shows_whole and whole_bytes > room and text.size(digest + ending) > (1 - LEAST_SAVING) * whole_bytes:
            digest = kept.text
        return "\n".join([digest.removesuffix("\n"), ending])

    async def digest(self, output: str, *, limit_bytes: int) -> str:
        work = partial(compress_output, output, limit_bytes=limit_bytes)
        return await self._workers.compute(work, size_bytes=len(output))

    async def redact(self, content: str) -> str:
        """In pieces, which keeps the working copies small and gives other users turns between them."""
        if len(content) <= _INLINE_CHARACTERS:
            return redact(content)
        parts = []
        copied = 0  # how much of the content the parts stand for; most texts have no secret, and are never copied
        headers = ""
        for start, end in _spans(content):
            piece = content[start:end]
            work = partial(redact_piece, piece, headers)
            redacted, headers = await self._workers.compute(work, size_bytes=len(piece))
            if redacted != piece:
                parts += [content[copied:start], redacted]
                copied = end
        return "".join([*parts, content[copied:]])

    async def _try_storing(self, owner: Owner, redacted: Sequence[Document]) -> list[Kept]:
        try:
            async with asyncio.timeout(_STORING_SECONDS):
                written = await self._output_store.store_all(owner, redacted)
        except (CtxboxError, TimeoutError) as error:
            problem = text.shorten(str(error), 200) or "the server is busy"
            return [Kept(output.text, None, problem) for output in redacted]
        return [Kept(output.text, stored) for output, stored in zip(redacted, written, strict=True)]

    async def _answers(self, owner: Owner, stored: Stored, queries: Sequence[str], limit_bytes: int) -> str:
        try:
            results = await self._output_store.search(owner, queries, handles=[stored.handle])
        except CtxboxError:
            return ""
        return render(results, limit_bytes) if any(result.hits for result in results) else ""


def label(words: str) -> str:
    """Any text as the name of a source: redacted, on one line, and short."""
    return text.shorten(" ".join(redact(text.clean(words[:8192])).split()), _LABEL_BYTES)


def pointer(stored: Stored) -> str:
    return f"[All {stored.size_bytes:,} bytes, {stored.line_count:,} lines: {stored.handle} (ctx_read, ctx_search)]"


def _output_label(source: str) -> str:
    return text.shorten(label(source), _OUTPUT_LABEL_BYTES)


def _spans(content: str) -> Iterator[tuple[int, int]]:
    """Cut where no secret is likely to lie across: after a key block, else at a line's end, else at a space."""
    start = 0
    while start < len(content):
        end = start + _PIECE_CHARACTERS
        key = _KEY_END.search(content, end - 60, end + _KEY_BLOCK_CHARACTERS)
        if key:
            end = key.end()
        breaks = (content.find(mark, end, end + _PIECE_CHARACTERS) for mark in ("\n", "},", ", ", " "))
        end = next((found + 1 for found in breaks if found >= 0), end + _PIECE_CHARACTERS)
        yield start, end
        start = end
