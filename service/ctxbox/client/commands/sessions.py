"""`ctxbox sessions`."""

import contextlib
import json
import os
from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import IO, Any
from urllib.parse import urlencode

import click

from ctxbox.base.errors import CtxboxError
from ctxbox.client.hook.delivery import deliver
from ctxbox.client.hook.spool import Spool
from ctxbox.client.http.connection import Server, require_login
from ctxbox.client.terminal import echo, echo_table, local_time
from ctxbox.git.project import project_id

_GOAL_CHARACTERS = 60


class _ListByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_implied = not args or (args[0].startswith("-") and args[0] != "--help")
        return super().parse_args(ctx, ["list", *args] if is_implied else args)


@click.group("sessions", cls=_ListByDefault)
def command() -> None:
    """List, show, export and share your recorded sessions."""


@command.command("list")
@click.option("--all", "everywhere", is_flag=True, help="In every project, not only this one.")
@click.option("--limit", type=click.IntRange(1, 1000), default=50, show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array.")
def list_sessions(everywhere: bool, limit: int, as_json: bool) -> None:
    """List them, most recently active first. This is the default."""
    scope = {} if everywhere else {"project": project_id(os.getcwd())}
    with _server() as server:
        answer = _get(server, "", limit=limit, **scope)
    found = answer["sessions"]
    if as_json:
        click.echo(json.dumps(found, indent=2, ensure_ascii=False))
        return
    if found:
        _echo_own(found, with_project=everywhere)
    else:
        click.echo("No sessions yet." if everywhere else "No sessions in this project; --all looks in every project.")
    if answer["shared"]:
        click.echo('\nShared with you. Your agent finds them with ctx_search and the source "history".')
        rows = [
            [each["agent_session_id"], each["shared_by"], local_time(each["last_seen_at"]), _goal(each)]
            for each in answer["shared"]
        ]
        echo_table([["SESSION", "FROM", "LAST ACTIVE", "GOAL"], *rows])


def _echo_own(sessions: list[dict[str, Any]], *, with_project: bool) -> None:
    columns: dict[str, Callable[[dict[str, Any]], str]] = {
        "SESSION": itemgetter("agent_session_id"),
        "AGENT": itemgetter("agent"),
        "STATE": _state,
        "LAST ACTIVE": lambda session: local_time(session["last_seen_at"]),
        "EVENTS": lambda session: str(session["event_count"]),
    }
    if with_project:
        columns["PROJECT"] = itemgetter("project")
    if any(map(_readers, sessions)):
        columns["SHARED WITH"] = _readers
    columns["GOAL"] = _goal
    rows = [[cell(session) for cell in columns.values()] for session in sessions]
    echo_table([list(columns), *rows])


@command.command()
@click.argument("session")
def show(session: str) -> None:
    """Show one, with the snapshot that a compaction would restore now. The start of its id is enough."""
    with _server() as server:
        answer = _get(server, "/show", session=session)
    s = answer["session"]
    echo(f"Session  {s['agent_session_id']} ({s['agent']}, {_state(s)})")
    echo(f"Project  {s['checkout']}" + (f" on {s['branch']}" if s["branch"] else ""))
    echo(f"Active   {local_time(s['started_at'])} to {local_time(s['last_seen_at'])}")
    if _readers(s):
        echo(f"Shared   with {_readers(s)}")
    echo(f"Events   {s['event_count']} (compactions: {s['compactions']})\n")
    echo(answer["snapshot"] or "Nothing to restore yet.")


@command.command()
@click.argument("session")
@click.option("--output", "-o", type=click.File("wb"), default="-", help="Default: stdout.")
def export(session: str, output: IO[bytes]) -> None:
    """Print every event of one, oldest first, as JSON lines."""
    after = 0
    with _server() as server:
        while events := _get(server, "/events", session=session, after=after)["events"]:
            output.writelines(json.dumps(event, ensure_ascii=False).encode() + b"\n" for event in events)
            output.flush()  # so that a closed pipe ends the command quietly
            after = events[-1]["id"]


@command.command()
@click.argument("session")
@click.argument("user", required=False)
@click.option("--revoke", is_flag=True, help="End the share. With no USER, end one that was made with you.")
def share(session: str, user: str | None, revoke: bool) -> None:
    """Let a teammate's agent read one. The start of its id is enough."""
    if user is None and not revoke:
        raise click.UsageError("name the USER to share it with")
    with _server() as server:
        answer = server.call("POST", "/v1/sessions/share", {"session": session, "user": user, "revoke": revoke})
    whole_id = answer["session"]
    if revoke:
        echo(f"{answer['reader']} can no longer read session {whole_id}.")
    else:
        echo(f"{user} can read all of session {whole_id}, also what is added to it later.")
        echo(f'Their agent gets its recap from ctx_search with the source "{whole_id}". --revoke ends this.')


@contextlib.contextmanager
def _server() -> Iterator[Server]:
    """With this machine's waiting events delivered first, so that what it shows is complete."""
    login = require_login()
    with contextlib.closing(Server(login)) as server:
        with contextlib.suppress(CtxboxError):  # the next request gives the cause
            deliver(login, Spool(login))
        yield server


def _get(server: Server, path: str, **query: object) -> Any:
    return server.call("GET", f"/v1/sessions{path}?{urlencode(query, errors='replace')}")


def _readers(session: dict[str, Any]) -> str:
    return ", ".join(session["shared_with"])


def _goal(session: dict[str, Any]) -> str:
    return " ".join(session["goal"].split())[:_GOAL_CHARACTERS]


def _state(session: dict[str, Any]) -> str:
    return "ended" if session["ended_at"] else "live"
