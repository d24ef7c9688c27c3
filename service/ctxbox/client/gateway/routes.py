"""The ways in which `ctxbox wrap` can run a command."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ctxbox.base.errors import InvalidInputError
from ctxbox.client.credentials import is_loopback


@dataclass(frozen=True)
class Launch:
    words: Sequence[str]
    variables: Mapping[str, str] = field(default_factory=dict)  # added to the environment


@dataclass(frozen=True)
class Direct:
    """No gateway."""

    launch: Launch
    notice: str


@dataclass(frozen=True, kw_only=True)
class ThroughGateway:
    launch: Callable[[str], Launch]  # given the gateway's address
    # Given a request's headers, the address that the agent would have used. With None, a plugin sends only bodies.
    upstream: Callable[[Mapping[str, str]], str] | None
    notice: str
    address_is_public: bool = False  # it is on a command line, which other users can read
    ca_file: str | None = None  # more authorities that the agent would have trusted
    folder: str | None = None  # where the agent works, if not here


class CannotFoldError(InvalidInputError):
    """The command must run unchanged."""


def checked_address(url: object, origin: str) -> str:
    try:
        parts = urlsplit(str(url))
    except ValueError:
        parts = None
    if not (parts and parts.scheme in ("http", "https") and parts.hostname) or parts.username or parts.query:
        raise CannotFoldError(f"{origin} is not a plain http:// or https:// address")
    return parts.geturl().rstrip("/")


def check_proxy(url: str, environment: Mapping[str, str], fallback: str) -> None:
    """The agent turns to the variable `fallback` where the address's own is unset. The gateway would go around it."""
    parts = urlsplit(url)
    own = f"{parts.scheme.upper()}_PROXY"
    given = {name.upper() for name, value in environment.items() if value}
    if fallback in given and own not in given and not is_loopback(parts.hostname or ""):
        raise CannotFoldError(f"{fallback} is set, and the gateway obeys only {own}; set that too")


def host_of(url: str) -> str:
    """All that is shown of an address, since its path may hold a key."""
    return urlsplit(url).netloc


def option_values(words: Sequence[str], *names: str) -> list[tuple[int, str]]:
    """Each value given for an option, with the position of the word after it."""
    values = []
    for position, word in enumerate(words):
        if word == "--":
            break
        for name in names:
            joined = f"{name}=" if name.startswith("--") else name
            if word == name and position + 1 < len(words):
                values.append((position + 2, words[position + 1]))
            elif word.startswith(joined):
                values.append((position + 1, word.removeprefix(joined).removeprefix("=")))
    return values
