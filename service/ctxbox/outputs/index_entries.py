"""What the search index holds for each passage. No I/O, so that a worker process imports little."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from zlib import crc32

from ctxbox.base.documents import IndexEntry, Owner, Passage
from ctxbox.outputs.ranking import term_counts

_MAX_COUNT = 255  # a count is one byte


def term_keys(owner: Owner, terms: Iterable[str]) -> list[int]:
    """The upper half of a key stands for the owner, so one project's searches never wade through another's text."""
    digest = blake2b(f"{owner.user_id}:{owner.project}".encode(), digest_size=4).digest()
    base = int.from_bytes(digest, signed=True) << 32
    return [base + crc32(term.encode()) for term in terms]


def index_entries(owner: Owner, passages: Sequence[tuple[int, int, Passage]]) -> list[IndexEntry]:
    """Each passage comes with its document's id and its number."""
    entries = []
    for document_id, number, passage in passages:
        counts = term_counts(passage)
        by_key = dict(zip(term_keys(owner, counts), counts.values(), strict=True))
        keys = sorted(by_key)
        capped = bytes([min(by_key[key], _MAX_COUNT) for key in keys])
        entries.append(IndexEntry(document_id, number, counts.total(), keys, capped))
    return entries
