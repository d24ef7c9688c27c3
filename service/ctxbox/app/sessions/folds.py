"""What folds take out of a session. It is kept for as long as that session, or a fork of it, lasts."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from typing import Any

from ctxbox.app.caller import Caller
from ctxbox.app.offload import Offload
from ctxbox.app.sessions.lookup import SessionLookup
from ctxbox.base.documents import Document, Owner
from ctxbox.base.errors import InvalidInputError
from ctxbox.base.text import clean, size
from ctxbox.folding import index, ledger
from ctxbox.folding.archive import Batch, Entry, Receipt
from ctxbox.folding.gain.conversations import Baseline, ContextSize
from ctxbox.folding.ledger import StoredFold
from ctxbox.outputs.handles import is_handle
from ctxbox.outputs.output_store import OutputStore
from ctxbox.redaction import redact
from ctxbox.scheduling.pacing import paced
from ctxbox.store import folds
from ctxbox.store.database import Database
from ctxbox.store.recording import SessionKey, SessionWriter, write_sessions

_TEXTS = [field.name for field in fields(Entry) if field.type is str]


@dataclass(frozen=True)
class NamedSession:
    """A session as its agent names it."""

    caller: Caller
    agent: str
    agent_session_id: str


class Folds:
    def __init__(self, database: Database, output_store: OutputStore, offload: Offload, lookup: SessionLookup) -> None:
        self._database = database
        self._output_store = output_store
        self._offload = offload
        self._lookup = lookup

    async def store(self, named: NamedSession, batch: Batch, subagent: str, baseline: Baseline | None) -> Receipt:
        """Store a fold as one text, and return the index of it and of the folds before it."""
        owner, session_id = await self._open(named)
        earlier = await folds.chain(self._database, owner, index.handle_in(batch.earlier_index))
        layout = ledger.lay_out(await self._redacted(batch, with_index=not earlier), earlier)
        if not layout.sections:
            raise InvalidInputError("this fold has no text to store")
        document = Document(layout.label, layout.text, layout.key(earlier), layout.headings)
        (stored,) = await self._output_store.store_all(owner, [document], session_id=session_id)
        chain = [*earlier, StoredFold(stored.handle, layout.entries)]
        receipt = await asyncio.to_thread(ledger.receipt, batch, layout, chain)
        tokens_after = batch.tokens_staying + round(size(receipt.index) / batch.bytes_per_token)
        await folds.add(self._database, chain, clean(subagent), batch.tokens_before, tokens_after, baseline)
        await folds.hold(self._database, owner, session_id, [fold.handle for fold in earlier])
        return receipt

    async def read(self, owner: Owner, session_id: int | None, address: str) -> str:
        """The text at an address such as `out_…#44`, `out_…#41-45` or `out_…#list`."""
        handle, _, wanted = (part.strip() for part in clean(address).partition("#"))
        if not is_handle(handle):
            raise InvalidInputError('put the handle from the index before the number, as in "out_…#44"')
        chain = await folds.chain(self._database, owner, handle)
        if not chain:
            await self._output_store.open(owner, handle, session_id=session_id)
            raise InvalidInputError(f'{handle} is not a fold, so read it without "#"')
        if session_id is not None:
            await folds.hold(self._database, owner, session_id, [fold.handle for fold in chain])
        if wanted == ledger.LIST:
            return await asyncio.to_thread(ledger.listing, chain)
        texts = []
        for stretch in ledger.locate(chain, wanted):
            text = await self._output_store.text(owner, stretch.handle)
            texts.append(text[stretch.start : stretch.end])
        return "".join(texts)

    async def hold(self, named: NamedSession, handle: str) -> bool:
        """Keep a fold, and those before it, for as long as this session lasts. Returns whether the server has it."""
        owner, session_id = await self._open(named)
        chain = await folds.chain(self._database, owner, clean(handle))
        return await folds.hold(self._database, owner, session_id, [fold.handle for fold in chain] or [clean(handle)])

    async def add_sizes(self, named: NamedSession, sizes: Sequence[ContextSize]) -> None:
        _, session_id = await self._open(named)
        await folds.add_sizes(self._database, session_id, sizes)

    async def _redacted(self, batch: Batch, *, with_index: bool) -> Batch:
        """The client has screened it, but all that the server stores passes the server's own rules too."""
        entries = []
        async for entry in paced(batch.entries):
            texts: dict[str, Any] = {name: await self._offload.redact(clean(getattr(entry, name))) for name in _TEXTS}
            changed = tuple(redact(clean(path)) for path in entry.changed)
            entries.append(replace(entry, changed=changed, **texts))
        if with_index:
            batch = replace(batch, earlier_index=await self._offload.redact(clean(batch.earlier_index)))
        return replace(batch, entries=entries)

    async def _open(self, named: NamedSession) -> tuple[Owner, int]:
        """The session's owner and id. It is made if need be: the hooks' first events may still be on their way."""
        owner = await self._lookup.owner_of(named.caller)
        key = SessionKey(owner.project, named.agent, clean(named.agent_session_id))
        checkout = clean(named.caller.checkout or "")
        opened = []

        async def work(writer: SessionWriter) -> None:
            opened.append(await writer.open(key, checkout, datetime.now(UTC), recent=0))

        await write_sessions(self._database, owner.user_id, work)
        return Owner(owner.user_id, opened[-1].project), opened[-1].id
