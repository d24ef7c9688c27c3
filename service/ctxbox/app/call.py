"""A call that is ready for its use case."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ctxbox.agents.table import shown_of_command
from ctxbox.app.sessions.lookup import Attribution
from ctxbox.base.documents import Owner
from ctxbox.base.errors import UnavailableError
from ctxbox.git.gaps import GitGap
from ctxbox.store.tokens import Identity
from ctxbox.workspace.ref import Mirror, WorkspaceRef


@dataclass(frozen=True)
class Unseen:
    """What only the client knows that this call's scripts will not see."""

    hidden: tuple[str, ...] = ()  # paths that they name, or may come to in a walk
    elsewhere: Mapping[str, str] = field(default_factory=dict)  # their words for paths outside, and where those lead
    git_gaps: tuple[GitGap, ...] = ()
    faults: tuple[str, ...] = ()  # of files of rules, whose folders are hidden whole
    edited_hidden: tuple[str, ...] = ()  # files whose unstaged edits git cannot see


@dataclass(frozen=True)
class Call:
    """Whose call this is, and what its scripts see. `Workspaces.settle` builds it, and nothing changes it later."""

    identity: Identity
    attribution: Attribution
    workspace: WorkspaceRef | None
    unseen: Unseen = field(default_factory=Unseen)

    @property
    def mirror(self) -> Mirror | None:
        """The workspace, if it is a mirror."""
        return self.workspace if isinstance(self.workspace, Mirror) else None

    async def owner(self) -> Owner:
        return await self.attribution.owner()

    async def storing_owner(self) -> Owner:
        """The owner for text that this call stores. It names the call's session, so that a purge finds the text."""
        owner = await self.owner()
        with suppress(UnavailableError):  # the script may have run, and its output must still reach the agent
            return replace(owner, stored_by=await self.session_id())
        return owner

    async def session_id(self) -> int | None:
        session = await self.attribution.session()
        return session.id if session else None

    async def would_see(self, output_bytes: int, *, failed: bool = False) -> int:
        """How much of this output the caller's model would have been shown, had it come from the agent's own shell."""
        least = shown_of_command("", output_bytes, failed=failed)
        if least == output_bytes:  # agents differ only on long outputs, so a short one needs no query
            return least
        with suppress(UnavailableError):  # the script has run, and a statistic must not cost it its reply
            if session := await self.attribution.session():
                return shown_of_command(session.agent, output_bytes, failed=failed)
        return least
