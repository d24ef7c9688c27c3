"""The output of a command that `ctxbox run` ran on a laptop."""

from ctxbox.agents.table import shown_of_command
from ctxbox.app.caller import Caller
from ctxbox.app.offload import Offload
from ctxbox.app.sessions.lookup import SessionLookup
from ctxbox.base.errors import UnavailableError
from ctxbox.base.text import size
from ctxbox.compressor.digest.output import DEFAULT_LIMIT_BYTES
from ctxbox.store.savings import SavingsEntry, SavingsStore


class LocalRuns:
    def __init__(self, offload: Offload, lookup: SessionLookup, savings: SavingsStore) -> None:
        self._offload = offload
        self._lookup = lookup
        self._savings = savings

    async def digest(
        self, caller: Caller, command: str, output: str, *, reader: str, session: str, failed: bool
    ) -> str:
        """`reader` is an agent's name, "terminal", or empty. On an error the laptop prints it all."""
        owner = await self._lookup.owner_of_command(caller, reader, session)
        kept = await self._offload.keep(owner, command, output, digest_for_bytes=DEFAULT_LIMIT_BYTES)
        if not kept.stored:
            raise UnavailableError(kept.problem)
        shown = shown_of_command(reader, size(output), failed=failed)
        shows_whole = shown == size(output)
        digest = await self._offload.shorten(owner, kept, limit_bytes=DEFAULT_LIMIT_BYTES, shows_whole=shows_whole)
        if reader != "terminal":
            self._savings.add(SavingsEntry(owner.user_id, owner.project, "ctxbox run", shown, size(digest)))
        return digest
