"""Who is asking, and about which folder."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ctxbox.agents.table import shown_of_command
from ctxbox.git.gaps import GitGap
from ctxbox.store.sessions import CurrentSession
from ctxbox.store.tokens import Identity
from ctxbox.workspace.ref import HostFolder, Mirror, WorkspaceRef


@dataclass(frozen=True)
class Unseen:
    """What only the client knows that this call's scripts will not see."""

    hidden: tuple[str, ...] = ()  # paths that they name
    elsewhere: Mapping[str, str] = field(default_factory=dict)  # their words for paths outside, and where those lead
    git_gaps: tuple[GitGap, ...] = ()


@dataclass(frozen=True)
class Caller:
    identity: Identity
    workspace: str | None
    meta: Mapping[str, Any] = field(default_factory=dict)  # an MCP call's `_meta`
    project: str | None = None  # as the client gave it; `lookup.project_of` also works it out for others
    checkout: str | None = None
    session: CurrentSession | None = None  # set for an MCP call that is tied to exactly one
    find_session: Callable[[], Awaitable[CurrentSession | None]] | None = None  # if looking for it was put off
    mirror: Mirror | None = None  # stands in for the workspace; see workspaces.py
    host_folder: HostFolder | None = None  # as the client's claim describes it
    unseen: Unseen = field(default_factory=Unseen)

    def would_see(self, output_bytes: int, *, failed: bool = False) -> int:
        """How much of this output the caller's model would have been shown, had it come from the agent's own shell."""
        return shown_of_command(self.session.agent if self.session else "", output_bytes, failed=failed)

    @property
    def session_id(self) -> int | None:
        return self.session.id if self.session else None

    @property
    def workspace_ref(self) -> WorkspaceRef | None:
        if self.workspace is None:
            return None
        return self.mirror or self.host_folder or HostFolder(self.workspace, tuple(self.identity.roots))
