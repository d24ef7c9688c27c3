import contextlib
import json
import os

import click

from ctxbox.base.savings import Total, describe
from ctxbox.client.http.connection import Server, require_login, workspace_headers


@click.command("stats")
@click.option("--days", type=click.IntRange(1), help="How far back to count.  [default: 30]")
@click.option("--all", "everywhere", is_flag=True, help="In every project, not only this one.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(days: int | None, everywhere: bool, as_json: bool) -> None:
    """Show the net bytes kept out of your agents' context. It can be zero or less."""
    headers = {} if everywhere else workspace_headers(os.getcwd())
    with contextlib.closing(Server(require_login())) as server:
        stats = server.call("GET", f"/v1/stats?days={days}" if days else "/v1/stats", headers=headers)
    scope = f"in {'all your projects' if everywhere else 'this project'} in {stats['days']} days"
    click.echo(json.dumps(stats) if as_json else describe([Total(**total) for total in stats["totals"]], scope))
