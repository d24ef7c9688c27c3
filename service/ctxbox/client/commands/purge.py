"""`ctxbox purge`."""

import contextlib
import os
from pathlib import Path
from urllib.parse import urlencode

import click

from ctxbox.agents.received import read_envelope
from ctxbox.base.errors import CtxboxError, InvalidInputError
from ctxbox.client.gateway.fold_files import purge_folds
from ctxbox.client.hook.markers import remove_owed_indexes
from ctxbox.client.hook.spool import spooled_files
from ctxbox.client.http.connection import Server, require_login
from ctxbox.client.sync.state import purge_sync_state
from ctxbox.git.project import checkout_root, project_id


@click.command("purge")
@click.option("--session", metavar="ID", help="Only this session.")
@click.option("--all", "everything", is_flag=True, help="In every project, not only this one.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
def command(session: str | None, everything: bool, yes: bool) -> None:
    """Erase what ctxbox holds of yours for this project, on the server and on this machine."""
    if session is not None and (everything or not session):
        raise click.UsageError("give either --session with an id, or --all")
    project = None if everything or session else project_id(os.getcwd())
    with contextlib.closing(Server(require_login())) as server:
        if session:
            session = _whole_id(server, session)
        what = f"session {session}" if session else "every project"
        if project:
            what = f"{checkout_root(os.getcwd())}, with its worktrees and any other clone of the project"
        if not yes:
            click.confirm(f"Erase your data for {what}? This cannot be undone.", abort=True)
        # The spool goes first, or a hook could deliver from it what the server has just erased.
        click.echo(f"spooled events: {_purge_spool(project, session)}")
        purge_folds(project, session)
        remove_owed_indexes()
        if not session:
            purge_sync_state(project)
        scope = {"project": project, "session": session, "all": everything}
        for name, count in server.call("POST", "/v1/purge", scope, seconds=310)["deleted"].items():
            click.echo(f"{name.replace('_', ' ')}: {count}")


def _whole_id(server: Server, prefix: str) -> str:
    try:
        found = server.call("GET", f"/v1/sessions/show?{urlencode({'session': prefix}, errors='replace')}")
    except CtxboxError as error:
        is_only_spooled = any(_is_within(Path(path), None, prefix) for path in spooled_files())
        if is_only_spooled and not isinstance(error, InvalidInputError):
            return prefix
        raise
    return str(found["session"]["agent_session_id"])


def _purge_spool(project: str | None, session: str | None) -> int:
    doomed = [path for path in map(Path, spooled_files()) if _is_within(path, project, session) is not False]
    for path in doomed:
        path.unlink(missing_ok=True)
    return len(doomed)


def _is_within(path: Path, project: str | None, session: str | None) -> bool | None:
    """None for a file that cannot be read: it may be in scope, and could never be delivered."""
    try:
        event = read_envelope(path.read_bytes())
    except (OSError, InvalidInputError):
        return None
    return project in (None, event.project) and session in (None, event.parsed.session)
