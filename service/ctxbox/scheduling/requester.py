"""Whom the work in hand is for. It follows a request into its tasks and threads, so shares need not be told."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Requester:
    user: Hashable
    is_urgent: bool = False  # an agent is held up by it, and gives up within seconds: a hook


_HOUSEKEEPING = Requester("the server")
_current = ContextVar("requester", default=_HOUSEKEEPING)


def current_requester() -> Requester:
    return _current.get()


@contextmanager
def acting_for(user: Hashable, *, is_urgent: bool = False) -> Iterator[None]:
    earlier = _current.set(Requester(user, is_urgent))
    try:
        yield
    finally:
        _current.reset(earlier)
