"""What anything that runs scripts must offer. tests/sandbox/test_conformance.py holds it to this."""

import math
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from ctxbox.git.gaps import GitGap
from ctxbox.network.policy import Policy
from ctxbox.workspace.mirror.placeholders import PlaceholderAccess
from ctxbox.workspace.ref import WorkspaceRef


class Outcome(StrEnum):
    SUCCEEDED = "succeeded"
    EXITED = "exited"
    SIGNALLED = "signalled"
    TIMED_OUT = "timed_out"
    OUT_OF_MEMORY = "out_of_memory"
    OUTPUT_CAP = "output_cap"
    BUSY = "busy"
    FAULT = "fault"
    # These are only ever recorded.
    CANCELLED = "cancelled"  # nobody is left to tell
    DENIED = "denied"  # the caller may not have that folder, or the network
    UNFINISHED = "unfinished"  # it is still running, or was when its server died


@dataclass(frozen=True)
class InputPath:
    """The workspace file behind FILE_CONTENT, as the agent names it."""

    path: str
    load: bool = True  # if not, the script is only told the path, which may be a folder
    encoding: str | None = None  # None has it detected


@dataclass(frozen=True)
class InputStream:
    """Bytes for FILE_CONTENT. They are read only once a sandbox is there to take them, and again if it is lost."""

    size_bytes: int
    chunks: Callable[[], AsyncIterator[bytes]]


Input = InputPath | InputStream


@dataclass(frozen=True, kw_only=True)
class Job:
    user_id: int
    language: str
    script: bytes
    workspace: WorkspaceRef | None = None
    network: Policy | None = None
    input: Input | None = None
    start_by: float  # on the event loop's clock; a script that cannot start by then is not started
    deadline: float
    longest_seconds: float = math.inf  # from the script's start, if that comes before the deadline
    max_output_bytes: int
    is_prewarm: bool = False  # it is only set up, to learn its blueprint, and nothing costly may be begun for it


@dataclass(frozen=True)
class Visibility:
    """How much of its workspace a sandbox sees."""

    hidden: tuple[str, ...] = ()  # the paths that do not show
    git_gaps: tuple[GitGap, ...] = ()
    checkout: str | None = None  # where it has the checkout around the workspace, if it has
    local: str = ""  # where the server finds the workspace
    links_out: tuple[str, ...] = ()  # symbolic links that lead to what it does not have
    faults: tuple[str, ...] = ()  # of files of rules, whose folders are hidden whole


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    stdout: bytes = b""
    stderr: bytes = b""
    number: int | None = None  # the exit code, or the signal
    detail: str = ""  # the cause of BUSY or FAULT
    warm: bool = False
    visibility: Visibility = field(default_factory=Visibility)
    accesses: tuple[PlaceholderAccess, ...] = ()  # the placeholders of a mirror that the script reached for
    proxy_notes: bytes = b""  # a line for each request that the proxy failed
    notice: str | None = None  # something about the workspace that may explain a failure
    warning: str = ""  # how the sandbox differed from what the project asks for; shown whatever the outcome
    input_bytes: int = 0  # the size of the file that an `InputPath` named


@dataclass(frozen=True, kw_only=True)
class PoolHealth:
    spares_ready: Mapping[str, int]  # by language
    spares_starting: int
    spare_limit: int


class Runner(Protocol):
    async def run(self, job: Job) -> Result:
        """Run the script at most once, in a sandbox that nothing else has used, and return by the deadline.

        However the script or the backend fails, that is a result. Only a workspace or an input that cannot be shown
        raises, with a `CtxboxError`. Cancelling ends the sandbox.
        """

    async def warm(self, user_id: int, workspace: WorkspaceRef | None, languages: Sequence[str]) -> None:
        """Check the workspace, and begin to start a sandbox for each language, the likeliest first, as room allows.

        No job waits for these, or loses its spare to them. A workspace that cannot be shown may raise.
        """

    def drop_prewarms(self, user_id: int, workspace: str | None) -> None:
        """Remove what `warm` started for the workspace of that name, and no job has taken."""

    async def ready(self) -> Mapping[str, bool]:
        """Whether each thing that it depends on answers, by name."""

    def health(self) -> PoolHealth:
        """From memory, so that it answers while the backend does not."""

    async def close(self) -> None:
        """Remove every sandbox that it started."""
