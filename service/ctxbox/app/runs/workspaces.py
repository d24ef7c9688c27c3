"""Settles, before a call runs anything, whether it sees a host folder or a mirror.

`ctxbox mcp` and `ctxbox exec` send a claim about their folder. A call with none is a direct client's, and gets the
host folder that it names or an error.
"""

import os

from pydantic import TypeAdapter

from ctxbox.app.call import Call, Unseen
from ctxbox.app.caller import Caller
from ctxbox.app.sessions.lookup import Attribution
from ctxbox.app.validation import validating
from ctxbox.base.errors import CtxboxError
from ctxbox.git.gaps import GitGap
from ctxbox.protocol.workspace import CLAIM_KEY, Claim, Demand, MirrorClaim
from ctxbox.workspace.host_paths import HostPaths
from ctxbox.workspace.mirror.fingerprint import fingerprint
from ctxbox.workspace.mirror.store import Mirrors
from ctxbox.workspace.ref import HostFolder, Mirror

_CLAIM = TypeAdapter(Claim)


class UnmetClaimError(CtxboxError):
    """Nothing has run. `demand` tells the client which folder to claim or mirror before it calls again."""

    def __init__(self, demand: Demand) -> None:
        super().__init__("the workspace must be synced first, and nothing was run")
        self.demand = demand


class Workspaces:
    def __init__(self, host_paths: HostPaths, mirrors: Mirrors, secret_patterns: tuple[str, ...]) -> None:
        self._host_paths = host_paths
        self._mirrors = mirrors
        self._secret_patterns = secret_patterns

    async def settle(self, caller: Caller, attribution: Attribution) -> Call:
        """Builds the call, with the workspace that it will see. Raises `UnmetClaimError` if there is none yet."""
        identity = caller.identity
        folder = await _folder_of(caller, attribution)
        if folder is None:
            return Call(identity, attribution, workspace=None)
        if caller.meta.get(CLAIM_KEY) is None:
            return Call(identity, attribution, HostFolder(folder, tuple(identity.roots)))
        with validating():
            claim = _CLAIM.validate_python(caller.meta[CLAIM_KEY])
        if claim.folder == folder:  # or else the session has moved to another worktree
            if self._can_mount(caller, claim):
                unseen = Unseen(elsewhere=claim.elsewhere, edited_hidden=claim.edited_hidden)
                return Call(identity, attribution, _host_folder(caller, claim), unseen)
            if claim.mirror and (mirror := await self._mirror(caller, folder, claim.mirror, claim.time_zone)):
                gaps = tuple(gap for gap in GitGap if gap in claim.mirror.git_gaps)
                unseen = Unseen(claim.mirror.hidden, claim.elsewhere, gaps, claim.mirror.faults, claim.edited_hidden)
                return Call(identity, attribution, mirror, unseen)
        demand = Demand(folder=folder, secrets=self._secret_patterns, quota_bytes=self._mirrors.quota_bytes)
        raise UnmetClaimError(demand)

    def _can_mount(self, caller: Caller, claim: Claim) -> bool:
        try:
            folder = self._host_paths.permit(claim.folder, caller.identity.roots)
            os.scandir(folder.local).close()
            status = os.stat(folder.local)
        except (CtxboxError, OSError):
            return False
        return fingerprint(status) == claim.fingerprint and folder.is_open_to_sandbox

    async def _mirror(self, caller: Caller, name: str, claim: MirrorClaim, time_zone: str) -> Mirror | None:
        if claim.secrets != self._secret_patterns:
            return None
        found = await self._mirrors.find(caller.identity.user_id, claim.id, claim.version)
        if found is None:
            return None
        return Mirror(name, found.tree, claim.subfolder, found.placeholders(), time_zone)


async def _folder_of(caller: Caller, attribution: Attribution) -> str | None:
    """The folder that a call is about.

    A bridge names the folder that it was started in. If the session has since moved to another worktree of the
    project, the call follows it there. A direct client names no checkout, and its folder stays as it is named.
    """
    if caller.checkout is None:
        return caller.workspace
    session = await attribution.session()
    if session and session.project == caller.project and session.checkout != caller.checkout:
        return session.checkout
    return caller.workspace


def _host_folder(caller: Caller, claim: Claim) -> HostFolder:
    return HostFolder(
        claim.folder,
        tuple(caller.identity.roots),
        claim.hide,
        claim.checkout_hide,
        claim.git,
        claim.time_zone,
        claim.home,
    )
