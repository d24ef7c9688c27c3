"""`ctx_index`. Files are read inside a sandbox, so the mount's rules on hidden paths are the only ones needed."""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, model_validator

from ctxbox import __version__
from ctxbox.app.call import Call
from ctxbox.app.offload import Offload, label
from ctxbox.app.runs.endings import ending_of
from ctxbox.app.runs.execute import Executor
from ctxbox.app.tools.reply import Reply
from ctxbox.app.tools.script_request import Encoding, Script
from ctxbox.base import text
from ctxbox.base.documents import Document, Evicted, Listing, Owner, Stored
from ctxbox.base.errors import InvalidInputError
from ctxbox.outputs.output_store import OutputStore
from ctxbox.outputs.rendering import evictions
from ctxbox.sandbox import report
from ctxbox.sandbox.runner import InputPath, Outcome
from ctxbox.scheduling.fair_share import FairShare
from ctxbox.scheduling.pacing import paced

MAX_INDEX_MIB = 64  # the reader has the same limit for one file
_READING_MS = 120_000
# It is not imported, because it needs lzma and bz2, which a server's Python may lack.
_READER_FILE = Path(__file__).parents[2] / "sandbox" / "scripts" / "read_files.py"
# The image's copies of our modules take the workspace's place on the path.
_READER = "import sys; sys.path[0] = '/usr/local/lib/ctxbox'\n" + _READER_FILE.read_text(encoding="utf-8")


class IndexRequest(BaseModel):
    content: str | None = None
    path: str | None = None
    source: str | None = Field(None, description="A label")
    encoding: Encoding = None

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if bool(self.content) == bool(self.path):
            raise ValueError("give either content or path")
        return self


class _ErasedMeanwhileError(Exception):
    """A file that the reader passed over as unchanged is no longer stored."""


class Indexing:
    def __init__(self, executor: Executor, offload: Offload, output_store: OutputStore, share: FairShare) -> None:
        self._executor = executor
        self._offload = offload
        self._output_store = output_store
        self._share = share

    async def index(self, call: Call, given: IndexRequest) -> Reply:
        owner = await call.storing_owner()
        source = label(given.source or "")
        if given.path:
            place = InputPath(given.path, load=False, encoding=given.encoding)
            async with self._share.take(owner.user_id):
                with suppress(_ErasedMeanwhileError):
                    indexed = await self._output_store.fingerprints(owner)
                    return await self._index_files(call, owner, place, source, indexed)
                return await self._index_files(call, owner, place, source, {})
        content = await self._offload.redact(text.clean(given.content or ""))
        document = Document(source or label(content), content)
        evicted: list[Evicted] = []
        stored = await self._output_store.index(owner, [document], evicted.extend)
        return Reply(_summary(stored, evictions(evicted, owner.project)))

    async def _index_files(
        self, call: Call, owner: Owner, place: InputPath, source: str, indexed: Mapping[str, str]
    ) -> Reply:
        """`indexed` has the handles of files by their fingerprints. The reader does not send those files again."""
        lead = f"{source}: " if source else ""
        salt = f"{__version__} {lead}"  # another version may redact or cut the text in another way
        script = Script(
            language="python", code=f"{_READER}\nmain({salt!r}, {' '.join(indexed)!r})", timeout=_READING_MS
        )
        async with self._executor.execute(call, script, tool="ctx_index", input=place, output_mib=MAX_INDEX_MIB) as run:
            remarks = ending_of(run, report.stderr_excerpt(run.result.stderr))
            if run.result.outcome is Outcome.OUTPUT_CAP:
                raise InvalidInputError(f"{place.path} holds over {MAX_INDEX_MIB} MiB of text; index a part of it")
            if run.result.outcome is not Outcome.SUCCEEDED:
                raise InvalidInputError(f"{place.path} was not indexed. {remarks}")
            folder, files, unchanged = _parts(run.result.stdout)
            handles = [indexed[fingerprint] for fingerprint in unchanged]
            renewed = await self._output_store.renew(owner, handles, _prefix(lead, folder) if folder else None)
            if len(renewed) < len(handles):
                raise _ErasedMeanwhileError
            evicted: list[Evicted] = []
            stored = await self._output_store.index(
                owner, self._documents(files, lead), evicted.extend, renewed=renewed
            )
        remarks = f"{remarks}\n{evictions(evicted, owner.project)}".strip()
        gone = await self._output_store.replace_listing(owner, await _listing(lead, folder, stored)) if folder else 0
        if gone:
            remarks = f"Removed {gone:,} indexed earlier that the folder does not list any more.\n{remarks}"
        if not stored:
            raise InvalidInputError(f"{place.path} has no text to index. {remarks}".strip())
        return Reply(_summary(stored, remarks))

    async def _documents(self, fields: Iterator[str], lead: str) -> AsyncIterator[Document]:
        async for name in paced(fields):
            fingerprint = next(fields)
            yield Document(lead + name, await self._offload.redact(next(fields)), fingerprint=fingerprint or None)


def _parts(output: bytes) -> tuple[str, Iterator[str], list[str]]:
    """What the reader printed: the folder, three fields for each file that it read, and the others' fingerprints."""
    last_field = output.rindex(b"\0", 0, -1) + 1
    fields = _fields(output, last_field)
    return next(fields), fields, output[last_field:-1].decode().split()


def _fields(output: bytes, stop: int) -> Iterator[str]:
    """A NUL ends each field."""
    whole = memoryview(output)
    start = 0
    while (end := output.find(b"\0", start, stop)) >= 0:
        yield str(whole[start:end], "utf-8", "replace")
        start = end + 1


async def _listing(lead: str, folder: str, stored: list[Stored]) -> Listing:
    """It replaces those of the folders above it, and of those below in which it found files.

    A folder below that it did not enter, such as an ignored one, was indexed on purpose and stays.
    """
    folders = {"."}
    async for path in paced(chain([f"{folder}/"], (one.source.removeprefix(lead) for one in stored))):
        while (path := path.rpartition("/")[0] or ".") not in folders:
            folders.add(path)
    return Listing(_prefix(lead, folder), [one.handle for one in stored], [_prefix(lead, path) for path in folders])


def _prefix(lead: str, folder: str) -> str:
    """What the labels of a folder's files start with."""
    return lead + f"{folder}/".removeprefix("./")


def _summary(stored: list[Stored], remarks: str) -> str:
    what = f"{stored[0].source} ({stored[0].handle})" if len(stored) == 1 else f"{len(stored):,} files"
    return f"Indexed {what}: {sum(one.size_bytes for one in stored):,} bytes. Ask with ctx_search.\n{remarks}".rstrip()
