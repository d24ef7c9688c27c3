"""Which session and project a call belongs to."""

import posixpath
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


class SessionLookup:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def place(self, caller: Caller, tool: str, arguments: object) -> Caller:
        """The caller of an MCP tool, with its `session` if it has one.

        A bridge names the folder that it was started in. If the session has since moved to another worktree of
        the project, the call follows it there. A direct client's folder stays as it is named, so its script need not
        wait for the query.
        """
        if tool == "ctx_execute" and caller.workspace is not None and caller.checkout is None:
            return replace(caller, find_session=partial(self._session_of_call, caller, tool, arguments))
        session = await self._session_of_call(caller, tool, arguments)
        if session and session.project == caller.project:
            has_moved = caller.checkout not in (None, session.checkout)
            if has_moved:
                caller = replace(caller, workspace=session.checkout, checkout=session.checkout)
        return replace(caller, session=session)

    async def owner_of(self, caller: Caller) -> Owner:
        return Owner(caller.identity.user_id, await self._project_of(caller))

    async def _project_of(self, caller: Caller) -> str:
        """The project that the caller's hooks use, where that can be known. May be empty."""
        if caller.project:
            return caller.project
        if caller.workspace is None:
            return caller.session.project if caller.session else ""
        folder = posixpath.normpath(clean(caller.workspace))
        reported = await sessions.project_of_folder(self._database, caller.identity.user_id, folder)
        return reported or id_of_checkout(folder)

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
