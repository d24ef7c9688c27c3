"""Settles, before a call runs anything, whether it sees a host folder or a mirror.

`ctxbox mcp` and `ctxbox exec` send a claim about their folder. A call with none is a direct client's, and gets the
host folder that it names or an error.
"""

import os
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BaseModel, Field

from ctxbox.app.caller import Caller, Unseen
from ctxbox.app.validation import validating
from ctxbox.base.errors import CtxboxError
from ctxbox.git.gaps import GitGap
from ctxbox.protocol import CLAIM_KEY, MAX_NAMED_PATHS
from ctxbox.workspace.host_paths import HostPaths
from ctxbox.workspace.mirror.fingerprint import fingerprint
from ctxbox.workspace.mirror.store import Mirrors
from ctxbox.workspace.mirror.wire import MAX_DEPTH
from ctxbox.workspace.ref import HostFolder, Mirror

_MAX_DENIED_PATTERNS = 5000

_Path = Annotated[str, Field(max_length=4096)]
_Patterns = Annotated[tuple[Annotated[str, Field(max_length=1024)], ...], Field(max_length=_MAX_DENIED_PATTERNS)]


class _MirrorClaim(BaseModel):
    id: str
    version: str
    secrets: tuple[str, ...]  # the patterns that the client has kept back
    subfolder: _Path | None = None  # a client that sends none sends no placeholders either
    hidden: tuple[_Path, ...] = Field((), max_length=MAX_NAMED_PATHS)
    git_gaps: tuple[str, ...] = ()  # a newer client may know of more


class _CheckoutClaim(BaseModel):
    subfolder: _Path
    hide: _Patterns
    inherited: tuple[_Patterns, ...] = Field(max_length=MAX_DEPTH)


class _Claim(BaseModel):
    folder: str
    fingerprint: str
    hide: _Patterns = ()
    checkout: _CheckoutClaim | None = None  # if the folder is a subfolder of one
    elsewhere: dict[_Path, _Path] = Field(default_factory=dict, max_length=MAX_NAMED_PATHS)
    mirror: _MirrorClaim | None = None


class UnmetClaimError(CtxboxError):
    """Nothing has run. `demand` tells the client which folder to claim or mirror before it calls again."""

    def __init__(self, demand: dict[str, Any]) -> None:
        super().__init__("the workspace must be synced first, and nothing was run")
        self.demand = demand


class Workspaces:
    def __init__(self, host_paths: HostPaths, mirrors: Mirrors, secret_patterns: tuple[str, ...]) -> None:
        self._host_paths = host_paths
        self._mirrors = mirrors
        self._secret_patterns = secret_patterns

    async def settle(self, caller: Caller) -> Caller:
        """The caller with its mirror, or with what to hide in its host folder."""
        if caller.workspace is None or caller.meta.get(CLAIM_KEY) is None:
            return caller
        with validating():
            claim = _Claim.model_validate(caller.meta[CLAIM_KEY])
        if claim.folder == caller.workspace:  # or else the session has moved to another worktree
            if self._can_mount(caller, claim):
                return replace(
                    caller, host_folder=_host_folder(caller, claim), unseen=Unseen(elsewhere=claim.elsewhere)
                )
            if claim.mirror and (mirror := await self._mirror(caller, claim.folder, claim.mirror)):
                gaps = tuple(gap for gap in GitGap if gap in claim.mirror.git_gaps)
                return replace(caller, mirror=mirror, unseen=Unseen(claim.mirror.hidden, claim.elsewhere, gaps))
        raise UnmetClaimError(
            {
                "folder": caller.workspace,
                "secrets": self._secret_patterns,
                "quota_bytes": self._mirrors.quota_bytes,
                "stand_ins": True,
            }
        )

    def _can_mount(self, caller: Caller, claim: _Claim) -> bool:
        try:
            folder = self._host_paths.permit(claim.folder, caller.identity.roots)
            os.scandir(folder.local).close()
            status = os.stat(folder.local)
        except (CtxboxError, OSError):
            return False
        return fingerprint(status) == claim.fingerprint and folder.is_open_to_sandbox

    async def _mirror(self, caller: Caller, name: str, claim: _MirrorClaim) -> Mirror | None:
        if claim.secrets != self._secret_patterns:
            return None
        found = await self._mirrors.find(caller.identity.user_id, claim.id, claim.version)
        if found is None:
            return None
        if claim.subfolder is None:
            return Mirror(name, found.tree)
        return Mirror(name, found.tree, claim.subfolder, found.placeholders())


def _host_folder(caller: Caller, claim: _Claim) -> HostFolder:
    checkout = claim.checkout
    return HostFolder(
        claim.folder,
        tuple(caller.identity.roots),
        claim.hide,
        inherited_hide=checkout.inherited if checkout else (),
        checkout_hide=checkout.hide if checkout and checkout.subfolder else None,
    )
