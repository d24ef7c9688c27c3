"""Finding one of a user's sessions by name, sharing it, and erasing their data."""

from ctxbox.base.errors import InvalidInputError, NotFoundError
from ctxbox.store import history, sessions
from ctxbox.store.database import Database
from ctxbox.store.purge import purge
from ctxbox.store.tokens import Identity
from ctxbox.workspace.mirror.store import Mirrors


async def find_session(database: Database, user_id: int, prefix: str) -> sessions.SessionSummary:
    """By the agent's id for it, or enough of its start. Of sessions that shared an id, the latest."""
    found = await sessions.list_sessions(database, user_id, prefix=prefix, limit=1000)
    found = [session for session in found if session.agent_session_id == prefix] or found
    if not found:
        raise NotFoundError(f"you have no session {prefix!r}; see `ctxbox sessions --all`")
    if len({session.agent_session_id for session in found}) > 1:
        raise InvalidInputError(f"several sessions start with {prefix!r}; give more of the id")
    return found[0]


async def share_session(database: Database, user_id: int, prefix: str, reader: str, *, revoke: bool) -> str:
    """Lets another user's agent read the session, or ends that. Returns the session's whole id."""
    session = await find_session(database, user_id, prefix)
    reader_id = await history.find_user(database, reader)
    if reader_id is None:
        raise NotFoundError(f"this server has no user {reader!r}; `ctxbox doctor` shows your teammate their name")
    if reader_id == user_id:
        raise InvalidInputError("your own sessions are in your history already; name a teammate")
    if not revoke:
        await history.share(database, session.id, reader_id)
    elif not await history.revoke(database, user_id, session.agent_session_id, reader_id):
        raise NotFoundError(f"session {session.agent_session_id} was not shared with {reader}")
    return session.agent_session_id


async def leave_share(database: Database, identity: Identity, prefix: str, named: str | None) -> str | None:
    """End a share with this user, who may name its owner or themselves. Returns the session's id, if there was one."""
    shared = await history.readable_sessions(database, identity.user_id, project=None)
    shared = [session for session in shared if named in (None, identity.user, session.shared_by)]
    found = [session for session in shared if session.agent_session_id == prefix]
    found = found or [session for session in shared if session.agent_session_id.startswith(prefix)]
    if len({(session.shared_by, session.agent_session_id) for session in found}) > 1:
        raise InvalidInputError(f"several shared sessions start with {prefix!r}; give more of the id, and its owner")
    if not found:
        return None
    await history.revoke(database, found[0].owner_id, found[0].agent_session_id, identity.user_id)
    return found[0].agent_session_id


async def erase(
    database: Database, mirrors: Mirrors, user_id: int, *, project: str | None, session: str | None
) -> dict[str, int]:
    """How many of each thing went. With neither filter, everything of this user's does."""
    counts = await purge(database, user_id, project=project, session=session)
    if not session:
        counts["mirrors"] = await mirrors.purge(user_id, project)
    return counts
