"""What an agent tells `ctxbox wrap`: how to point it at the gateway, and where its requests go from there."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from ctxbox.base.errors import InvalidInputError


@dataclass(frozen=True)
class Command:
    """What the user asked `wrap` to run."""

    words: Sequence[str]
    program: int  # the position of the agent's name among the words
    environment: Mapping[str, str]  # as the agent will have it
    folder: Path


@dataclass(frozen=True)
class Launch:
    words: Sequence[str]
    variables: Mapping[str, str] = field(default_factory=dict)  # added to the environment


@dataclass(frozen=True)
class ThreadHeaders:
    """The headers by which an agent's requests name their session and subagent."""

    agent: str
    session: str
    subagent: str


@dataclass(frozen=True, kw_only=True)
class Route:
    launch: Callable[[str], Launch]  # given the gateway's address
    # Given a request's headers, the address that the agent would have used. With None, a plugin sends only bodies.
    upstream: Callable[[Mapping[str, str]], str] | None
    thread_headers: ThreadHeaders
    notice: str
    folded_answer_headers: Mapping[str, str] = field(default_factory=dict)  # added to the answer to a folded request
    address_is_public: bool = False  # it is on a command line, which other users can read
    ca_file: str | None = None  # more authorities that the agent would have trusted
    folder: str | None = None  # where the agent works, if not here


class CannotWrapError(InvalidInputError):
    """The command must run unchanged."""


def checked_address(url: object, origin: str) -> str:
    try:
        parts = urlsplit(str(url))
    except ValueError:
        parts = None
    if not (parts and parts.scheme in ("http", "https") and parts.hostname) or parts.username or parts.query:
        raise CannotWrapError(f"{origin} is not a plain http:// or https:// address")
    return parts.geturl().rstrip("/")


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
