"""The proxy, as a container of the server's own pod. It waits for its start script, and is restarted if it ends."""

import asyncio
import os
import shlex
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ctxbox.base.errors import UnavailableError
from ctxbox.network.policy import Addresses, Policy
from ctxbox.sandbox.mounts.egress import INBOX, PROXY_ARGUMENTS, Egress, make_inbox, take_socket
from ctxbox.sandbox.mounts.view import View
from ctxbox.workspace.host_paths import Folder

_START_SECONDS = 20
_POLL_SECONDS = 0.1


class Sidecar:
    """The proxy has `folder`'s inbox at /sockets, and can read its `config`."""

    def __init__(self, egress: Egress, folder: Folder) -> None:
        self._egress = egress
        self._folder = folder

    async def configure(self, host_addresses: Iterable[Addresses]) -> None:
        environment = await self._egress.proxy_environment(host_addresses)
        lines = [f"export {name}={shlex.quote(value)}" for name, value in environment.items()]
        lines += [
            "rm -rf /tmp/* /sockets/*",
            f"run-proxy {shlex.join(PROXY_ARGUMENTS)} < <(sleep infinity) &",  # it would end with its stdin
            "wait $!",
        ]
        make_inbox(self._folder)
        _publish(Path(self._folder.local, "config", "start"), "\n".join(lines))

    async def connect(self, view: View, policy: Policy) -> View:
        """The view with the policy's socket. A restarted proxy has new sockets, so no view outlasts one."""
        for _ in range(round(_START_SECONDS / _POLL_SECONDS)):
            if stamp := self._newest_socket(policy):
                view = self._egress.through(view, self._folder / policy)
                return replace(view, stamps=(*view.stamps, stamp))
            await asyncio.sleep(_POLL_SECONDS)
        raise UnavailableError("the network proxy did not start; see the log of the server's `proxy` container")

    def _newest_socket(self, policy: Policy) -> tuple[int, int] | None:
        if os.path.lexists((self._folder / INBOX / policy).local):
            take_socket(self._folder, policy)
        try:
            status = os.lstat((self._folder / policy).local)
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_ctime_ns


def _publish(path: Path, script: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.parent.chmod(0o755)
    draft = path.with_suffix(".draft")
    draft.write_text(script)
    draft.chmod(0o644)
    draft.replace(path)
