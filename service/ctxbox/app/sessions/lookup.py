"""Which session and project a call belongs to.

Codex, VS Code and OpenCode 2 name the session in a call's `_meta`. Claude Code sends a call id that its hook has
announced. For the rest, the hook announces a hash of the tool's name and arguments. A call counts only if exactly one
of its user's sessions matches: nothing falls back on the latest session.
"""

import asyncio
import posixpath
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from ctxbox.agents.contract import CallOrigin
from ctxbox.agents.table import DIALECTS, load_agent
from ctxbox.agents.translation import call_fingerprint
from ctxbox.app.caller import Caller
from ctxbox.base.documents import Owner
from ctxbox.base.text import clean
from ctxbox.git.identity import id_of_checkout
from ctxbox.store import sessions
from ctxbox.store.database import Database
from ctxbox.store.sessions import CurrentSession

_FindSession = Callable[[], Awaitable[CurrentSession | None]]


class Attribution:
    """The session and the project of one request.

    They are looked up only when asked for, so a script that needs neither does not wait for a query.
    """

    def __init__(self, database: Database, caller: Caller, find_session: _FindSession | None = None) -> None:
        self._database = database
        self._caller = caller
        self._find_session = find_session  # None once there is nothing left to look up
        self._session: CurrentSession | None = None
        self._finding = asyncio.Lock()

    @property
    def superproject(self) -> str | None:
        return self._caller.superproject

    async def session(self) -> CurrentSession | None:
        """The session that the request is tied to, or None unless there is exactly one."""
        async with self._finding:
            if self._find_session:
                self._session = await self._find_session()
                self._find_session = None
        return self._session

    async def owner(self) -> Owner:
        return Owner(self._caller.identity.user_id, await self._project())

    async def _project(self) -> str:
        """The project that the caller's hooks use, where that can be known. May be empty."""
        caller = self._caller
        if caller.project:
            return caller.project
        if caller.workspace is None:
            session = await self.session()
            return session.project if session else ""
        folder = posixpath.normpath(clean(caller.workspace))
        reported = await sessions.project_of_folder(self._database, caller.identity.user_id, folder)
        return reported or id_of_checkout(folder)


class SessionLookup:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of_tool_call(self, caller: Caller, tool: str, arguments: object) -> Attribution:
        return Attribution(self._database, caller, partial(self._session_of_call, caller, tool, arguments))

    def of_request(self, caller: Caller) -> Attribution:
        """For a request that is no call of a tool, and so has no session."""
        return Attribution(self._database, caller)

    async def owner_of(self, caller: Caller) -> Owner:
        return await self.of_request(caller).owner()

    async def owner_of_command(self, caller: Caller, agent: str, session: str) -> Owner:
        """For the output of a command that an agent ran, perhaps in a submodule or another folder of its choice."""
        user_id = caller.identity.user_id
        found = await sessions.sessions_of_call(self._database, user_id, agent, CallOrigin(session=session))
        if found:
            return Owner(user_id, found[0].project, stored_by=found[0].id)
        return replace(await self.owner_of(caller), is_portable=True)

    async def _session_of_call(self, caller: Caller, tool: str, arguments: object) -> CurrentSession | None:
        """The one that the call's `_meta` ties it to, or else that announced its arguments. None unless exactly one."""
        user_id = caller.identity.user_id
        has_call_id = False
        found = []
        for agent in DIALECTS:
            origin = load_agent(agent).call_origin(caller.meta)
            if origin != CallOrigin():
                has_call_id = has_call_id or bool(origin.call_id)
                cleaned = CallOrigin(clean(origin.call_id), clean(origin.session))
                found += await sessions.sessions_of_call(self._database, user_id, agent, cleaned)
        if not found and not has_call_id:
            fingerprint = call_fingerprint(tool, arguments)
            found = await sessions.find_announcers(self._database, user_id, fingerprint, caller.project)
        return found[0] if len(found) == 1 else None
