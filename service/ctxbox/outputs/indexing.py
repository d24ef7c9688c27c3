"""Builds the search index from stored passages, a bounded batch at a time. All progress is in Postgres."""

import asyncio
from functools import partial
from weakref import WeakValueDictionary

from ctxbox.base.documents import Owner
from ctxbox.outputs.index_entries import index_entries
from ctxbox.scheduling.workers import TextWorkers
from ctxbox.store.search import SearchStore

_BATCH_PASSAGES = 200


class Indexer:
    def __init__(self, store: SearchStore, workers: TextWorkers) -> None:
        self._store = store
        self._workers = workers
        self._locks: WeakValueDictionary[Owner, asyncio.Lock] = WeakValueDictionary()

    async def step(self, owner: Owner) -> None:
        """Index one batch, smallest backlog first."""
        async with self._locks.setdefault(owner, asyncio.Lock()):
            batch = await self._store.unindexed(owner, _BATCH_PASSAGES)
            if batch:
                size_bytes = sum(len(passage.text) for _, _, passage in batch)
                entries = await self._workers.compute(partial(index_entries, owner, batch), size_bytes=size_bytes)
                await self._store.add(entries)
