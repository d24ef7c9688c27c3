"""The values that pass between the output store, its callers and the store."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum


class DocumentKind(StrEnum):
    OUTPUT = "output"
    DOCUMENT = "document"
    SESSION = "session"


@dataclass(frozen=True)
class Owner:
    """Whose text it is. The last two fields are noted on what is stored for this owner, and change nothing else."""

    user_id: int
    project: str
    stored_by: int | None = field(default=None, compare=False)  # the session whose purge also erases the text
    is_portable: bool = field(default=False, compare=False)  # the project is a guess, so the handle opens in any


@dataclass(frozen=True, kw_only=True)
class Limits:
    max_document_bytes: int = 64 * 2**20
    quota_bytes: int = 1024 * 2**20
    quota_documents: int = 50_000
    retention_days: float = 14
    index_wait_seconds: float = 2
    pattern_seconds: float = 10


@dataclass(frozen=True)
class Document:
    source: str
    text: str
    key: str | None = None  # names an output for good, so that storing it again gives the same handle
    sections: Sequence[tuple[str, int]] = ()  # the heading and the length of each part, if the text has parts
    fingerprint: str | None = None  # of the file that it was read from


@dataclass(frozen=True)
class Listing:
    """The documents that were indexed together as one folder."""

    prefix: str  # what their labels start with
    handles: list[str]
    replaces: list[str]  # the prefixes of earlier listings, whose documents under this prefix are outdated


@dataclass(frozen=True)
class SessionEvent:
    id: int
    heading: str
    text: str
    happened_at: datetime


@dataclass(frozen=True)
class Stored:
    handle: str
    source: str
    size_bytes: int
    line_count: int
    age_seconds: float


@dataclass(frozen=True)
class Evicted:
    """A document that was erased to keep its user within the quota."""

    project: str
    kind: DocumentKind
    source: str


@dataclass(frozen=True)
class Scope:
    """What one search may see."""

    owner: Owner
    session_id: int | None
    source: str | None
    handles: list[str] | None
    history: list[int]  # sessions that it sees whole, beside all that


@dataclass(frozen=True)
class Passage:
    """A piece of a text. Lines and columns count from 1; a column is a character."""

    text: str
    heading: str
    first_line: int
    first_column: int


@dataclass(frozen=True)
class IndexEntry:
    document_id: int
    number: int
    length: int
    keys: list[int]  # in ascending order
    counts: bytes  # one byte for each key


@dataclass(frozen=True)
class Candidate:
    handle: str
    source: str
    age_seconds: float
    passage: Passage
    is_event: bool = field(default=False, kw_only=True)  # of a session


@dataclass(frozen=True)
class Hit(Candidate):
    score: float
    focus: int  # the offset in the passage's text of its best match


@dataclass(frozen=True)
class Result:
    query: str
    hits: tuple[Hit, ...]
    note: str = ""
