"""On macOS and Windows, a plain install has only what the client needs."""

from collections.abc import Iterator
from contextlib import contextmanager

from ctxbox.base.errors import InvalidInputError


class ClientOnlyError(InvalidInputError):
    """The server's packages are not installed."""


@contextmanager
def server_packages(advice: str = "") -> Iterator[None]:
    """Around the imports of anything that needs them."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ClientOnlyError(
            f"{advice}this install has only the client (it lacks {error.name}). "
            "To run a server here, use scripts/up, or install ctxbox with its `server` extra"
        ) from error
