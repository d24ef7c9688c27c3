"""The little that the pool needs from whatever starts sandboxes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

from ctxbox.base.errors import UnavailableError
from ctxbox.sandbox.container import Container
from ctxbox.sandbox.runner import Input, Job, Visibility
from ctxbox.workspace.mirror.placeholders import PlaceholderAccess

Blueprint = TypeVar("Blueprint")


class MountFailedError(UnavailableError):
    """A sandbox did not start, perhaps because its workspace, or a path to hide, has gone since it was checked."""


class FullError(UnavailableError):
    """The machine takes no more sandboxes, until some are removed."""


@dataclass(frozen=True, kw_only=True)
class Setup(Generic[Blueprint]):
    """What a backend has worked out for one job."""

    blueprint: Blueprint  # all that a sandbox is made from; one started for an equal blueprint may serve the job
    visibility: Visibility = field(default_factory=Visibility)
    watched: Mapping[bytes, PlaceholderAccess] = field(default_factory=dict)  # see `watch_list`
    files: Mapping[str, bytes] = field(default_factory=dict)  # more for the job's folder, by name
    input: Input | None = None  # the job's, with a path as the sandbox sees it
    input_bytes: int = 0
    notice: str | None = None
    warning: str = ""


class Backend(Protocol[Blueprint]):
    name: str

    @property
    def cpus(self) -> int:
        """Of the machine that its sandboxes run on."""

    @property
    def is_responsive(self) -> bool:
        """Tells a backend that is working through a backlog from one that has gone quiet."""

    async def set_up(self, job: Job) -> Setup[Blueprint]:
        """Check the job's workspace as it stands now, and get its network ready. This runs on every call."""

    async def start(self, blueprint: Blueprint) -> Container:
        """A sandbox whose supervisor has said that it is ready. It is cancelled only at shutdown."""

    def retire(self, container: Container, *, has_ended: bool = False) -> None:
        """Remove a sandbox in the background. If its script has ended, it exits by itself when its stream closes."""

    async def ping(self) -> None:
        """Raise `UnavailableError` unless sandboxes can be started."""

    async def close(self, seconds: float) -> None:
        """Wait that long for removals, and stop everything else."""
