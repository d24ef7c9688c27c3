import contextlib
import os
from typing import TYPE_CHECKING

import click

from ctxbox.admin.server_packages import server_packages
from ctxbox.admin.token_server import TokenServer
from ctxbox.base.errors import CtxboxError
from ctxbox.client.credentials import load_login
from ctxbox.client.progress import say
from ctxbox.client.terminal import echo_table

if TYPE_CHECKING:
    from ctxbox.admin.token_database import TokenDatabase


@click.group("token")
def command() -> None:
    """Issue, list and revoke tokens: on the server, or logged in to it as an administrator."""


@command.command()
@click.argument("user")
@click.option("--root", "roots", multiple=True, metavar="DIR", help="A host folder the user may mount. Repeatable.")
@click.option("--admin", is_flag=True, help="Make it an administrator's token.")
@click.option("--metrics", is_flag=True, help="Make it a token that can only scrape /metrics.")
@click.option("--expires", type=click.FloatRange(0, 36500, min_open=True), metavar="DAYS", help="[default: never]")
def create(user: str, roots: tuple[str, ...], admin: bool, metrics: bool, expires: float | None) -> None:
    """Print a new token for USER. It is shown only this once."""
    click.echo(_tokens().create(list(roots), user=user, admin=admin, metrics=metrics, expires_days=expires))


@command.command("list")
def list_tokens() -> None:
    """List the tokens, without their secrets."""
    rows = [["ID", "USER", "STATUS", "ADMIN", "CREATED", "EXPIRES", "ROOTS"]]
    for record in _tokens().records():
        admin = "yes" if record["is_admin"] else "no"
        if record["is_metrics_only"]:
            admin = "metrics"
        days = [(record[moment] or "never").partition("T")[0] for moment in ("created_at", "expires_at")]
        roots = ", ".join(record["roots"]) or "none"
        rows.append([record["id"], record["user"], record["status"], admin, *days, roots])
    echo_table(rows)


@command.command()
@click.argument("target")
def revoke(target: str) -> None:
    """Revoke at once. TARGET is a token's id, the token itself, or a user's name for all of theirs."""
    say(f"Revoked {', '.join(_tokens().revoke(target))}")


def _tokens() -> "TokenServer | TokenDatabase":
    """Those of the server that the user is logged in to, unless this is a server's own environment."""
    login = None if os.environ.get("CTXBOX_DATABASE_URL") else load_login()
    if login is None:
        database = _database()
        say(f"Tokens of {database.name}")
        return database
    server = TokenServer(login)
    say(f"Tokens of {server.name}")
    try:
        server.records()  # changes nothing, and shows whether it will serve this user
    except CtxboxError:
        # Whoever runs `ctxbox serve` here needs neither an administrator's token nor the server to be up.
        with contextlib.suppress(CtxboxError):
            database = _database()
            if database.issued(login.token):
                say(f"That is {database.name}")
                return database
        raise
    return server


def _database() -> "TokenDatabase":
    with server_packages("you are not logged in (`ctxbox login URL`), and "):
        from ctxbox.admin.token_database import TokenDatabase

    return TokenDatabase()
