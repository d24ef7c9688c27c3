import contextlib
import json
import os

import click

from ctxbox.base.savings import Gain, Total, describe
from ctxbox.client.http.connection import Server, require_login, workspace_headers


@click.command("stats")
@click.option("--days", type=click.IntRange(1), help="How far back to count.  [default: 30]")
@click.option("--all", "everywhere", is_flag=True, help="In every project, not only this one.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(days: int | None, everywhere: bool, as_json: bool) -> None:
    """Show the tokens that folding kept out of requests, and the bytes that tools saved. Each can be negative."""
    headers = {} if everywhere else workspace_headers(os.getcwd())
    with contextlib.closing(Server(require_login())) as server:
        stats = server.call("GET", f"/v1/stats?days={days}" if days else "/v1/stats", headers=headers)
    if as_json:
        click.echo(json.dumps(stats))
        return
    gain = Gain(**{name: count for name, count in stats["estimated_gain"].items() if name != "net_tokens"})
    scope = f"in {'all your projects' if everywhere else 'this project'} in {stats['days']} days"
    click.echo(describe(gain, [Total(**total) for total in stats["totals"]], scope))
