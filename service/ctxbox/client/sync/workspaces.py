"""Sends a call with a claim about its folder, and meets the server's demand if it cannot serve that claim.

A claim holds the folder's fingerprint, so a server that can mount that very folder needs no other request. Any other
answers with a demand before it runs anything, which is why the call can be sent again.
"""

import math
import os
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from itertools import islice
from typing import TYPE_CHECKING

from ctxbox.base.errors import DeniedError, InvalidInputError, UnavailableError
from ctxbox.base.text import clean
from ctxbox.client.hidden_paths import HiddenPaths
from ctxbox.client.http.connection import Cancellation, Server, workspace_headers
from ctxbox.client.secret_patterns import remember_secret_patterns
from ctxbox.client.sync.elsewhere import paths_elsewhere
from ctxbox.client.sync.machine import git_settings, time_zone
from ctxbox.client.sync.surroundings import Surroundings, surroundings_of
from ctxbox.git.marker import has_git
from ctxbox.git.project import checkout_root, project_id
from ctxbox.git.repository import WAIT_SECONDS, Repository, find_repository
from ctxbox.protocol.workspace import MAX_INCLUDE_PATTERNS, MAX_NAMED_PATHS, Claim, Demand, MirrorClaim
from ctxbox.workspace.mentions import named_paths
from ctxbox.workspace.mirror.fingerprint import fingerprint
from ctxbox.workspace.walks import walked_paths

if TYPE_CHECKING:
    from ctxbox.client.sync.mirror import Synced, SyncRequest
    from ctxbox.client.sync.mirrored import Mirrored

_ATTEMPTS = 8
_LEAST_WAIT_SECONDS = 5  # a timeout is chosen for the script, and an ordinary sync must fit beside the shortest
_GIT = re.compile(r"\bgit\b")
_GIT_CHANGES = re.compile(r"\bgit\b[^\n;|&]{0,200}?\b(status|diff)\b")


class Workspaces:
    """The folder that a client was started in, and the other worktrees that its agent moves to. Safe for threads."""

    def __init__(self, server: Server, folder: str, *, stays: bool = False) -> None:
        """`stays` says that the process outlives a call."""
        self._stays = stays
        self._server = server
        self._start = folder
        self._active = folder
        self._projects = (checkout_root(folder), folder)
        self._mirrored: dict[str, Mirrored] = {}

    @property
    def folder(self) -> str:
        """The one that the next call will claim."""
        return self._active if os.path.isdir(self._active) else self._start

    def warm(self) -> None:
        """Do ahead all that the next call would, but for running a script."""

        def send(claim: Claim) -> Demand | None:
            answer = self._server.call("POST", "/v1/warm", {"claim": asdict(claim)}, workspace_headers(claim.folder))
            return Demand.from_json(answer.get("demand"))

        self.call(send, report=lambda _: None, is_prewarm=True)

    def call(
        self,
        send: Callable[[Claim], Demand | None],
        *,
        script: str = "",
        include: Sequence[str] = (),
        paths: Sequence[str] = (),
        report: Callable[[str], None],
        cancellation: Cancellation | None = None,
        is_prewarm: bool = False,
        wait_seconds: float = math.inf,
    ) -> None:
        """Sends one call, after waiting up to `wait_seconds` for git and for the sync.

        `include` are patterns and `paths` are literal; both name ignored files that the call needs.
        """
        deadline = time.monotonic() + max(_LEAST_WAIT_SECONDS, wait_seconds)
        if len(include) > MAX_INCLUDE_PATTERNS:
            raise InvalidInputError(f"include: give at most {MAX_INCLUDE_PATTERNS} patterns; a folder counts as one")
        folder = self.folder
        is_behind = False
        cancellation = cancellation or Cancellation()
        for _ in range(_ATTEMPTS):
            repository = find_repository(checkout_root(folder))
            if repository:  # while it switches branches, a script would see half of each
                repository.wait_for_git(min(deadline, time.monotonic() + WAIT_SECONDS), lambda: cancellation.is_set)
            around = surroundings_of(folder, self._projects)
            claim = _claim(around, script)
            if repository and _GIT_CHANGES.search(script):
                claim = replace(claim, edited_hidden=_edited_hidden(repository, around))
            mirrored = self._mirrored.get(folder)
            if mirrored:
                request = mirrored.request(around, include, paths)
                request = replace(request, is_behind=is_behind, report=report, is_prewarm=is_prewarm)
                request = replace(request, needs_git=bool(_GIT.search(script)))
                synced = mirrored.sync_for(script, replace(request, cancellation=cancellation), deadline)
                words = " ".join([*map('"{}"'.format, paths), script])
                claim = replace(claim, mirror=_mirror_claim(synced, request, words))
            else:
                claim = replace(claim, git=git_settings(repository))
            demand = send(claim)
            if demand is None:
                return
            is_behind = demand.folder == folder and mirrored is not None
            if demand.folder != folder:
                folder = self._active = self._worktree(demand.folder)
            else:
                remember_secret_patterns(self._server.url, demand.secrets)
                self._accept(demand)
        raise UnavailableError("the server kept losing the workspace's mirror, and nothing was run; try again")

    def _accept(self, demand: Demand) -> None:
        """From now on the folder is mirrored, on the server's terms."""
        from ctxbox.client.sync.mirrored import Mirrored  # a host folder has no need to load all this

        mirrored = Mirrored(self._server, demand.folder, demand, stays=self._stays)
        self._mirrored.setdefault(demand.folder, mirrored).terms = demand

    def _worktree(self, folder: str) -> str:
        """The server learns of a move from the hooks, but cannot have any folder that it likes."""
        if folder == self._start or (has_git(folder) and project_id(folder) == project_id(self._start)):
            return folder
        raise DeniedError(f"the session has moved to {folder}, which is not a worktree of {self._start} here")


def _claim(around: Surroundings, script: str) -> Claim:
    try:
        status = os.stat(around.folder)
    except OSError as error:
        raise InvalidInputError(f"cannot read workspace {around.folder}: {error.strerror}") from error
    return Claim(
        folder=around.folder,
        fingerprint=fingerprint(status),
        hide=around.hide_lists(around.folder),
        checkout_hide=around.hide_lists(around.top) if around.subfolder else None,
        home=os.path.expanduser("~"),
        elsewhere=paths_elsewhere(script, around.folder),
        time_zone=time_zone(),
    )


def _edited_hidden(repository: Repository, around: Surroundings) -> tuple[str, ...]:
    """Names the hidden files that git may find changed here. In a sandbox it cannot read them, and calls them clean."""
    hidden = HiddenPaths(around.folder, around.projects)
    paths = (path for path in repository.written_since_staged() if path.isprintable())
    edited = (path for path in paths if hidden.hides(f"{repository.top}/{path}", is_folder=False))
    return tuple(islice(edited, MAX_NAMED_PATHS))


def _mirror_claim(synced: "Synced", request: "SyncRequest", script: str) -> MirrorClaim:
    """Describes a synced mirror. The names of hidden paths leave this machine only if the script may reach them."""
    folder = request.around.folder
    tops = [folder, "/workspace"]
    hidden = named_paths(script, synced.hidden, tops) + sorted(walked_paths(script, synced.hidden, folder, tops))
    return MirrorClaim(
        id=synced.mirror_id,
        version=synced.version,
        secrets=tuple(request.secrets),
        subfolder=synced.subfolder,
        git_gaps=tuple(synced.git_gaps),
        hidden=tuple(path for path in dict.fromkeys(hidden) if path.isprintable())[:MAX_NAMED_PATHS],
        faults=tuple(map(clean, synced.faults[:MAX_NAMED_PATHS])),
    )
