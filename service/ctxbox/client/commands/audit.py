import contextlib
import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

import click

from ctxbox.client.http.connection import Server, require_login
from ctxbox.client.terminal import echo_table, local_time

_PAGE = 1000


@click.command("audit")
@click.option("--user", help="Only this user's.")
@click.option("--days", type=click.FloatRange(0, 36_500, min_open=True), help="How far back to look.")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print every field, as JSON lines.")
def command(user: str | None, days: float | None, limit: int, as_json: bool) -> None:
    """List everyone's executions, newest first. It needs an administrator's token."""
    rows = [["TIME", "USER", "TOKEN", "TOOL", "LANGUAGE", "OUTCOME", "MS", "NETWORK", "WORKSPACE"]]
    for run in _executions({name: value for name, value in (("user", user), ("days", days)) if value}, limit):
        if as_json:
            click.echo(json.dumps(run))
        else:
            facts = [run[name] or "-" for name in ("user", "token_id", "tool", "language", "outcome")]
            reach = [run[name] or "-" for name in ("network", "workspace")]
            rows.append([local_time(run["started_at"], seconds=True), *facts, f"{run['duration_ms']:.0f}", *reach])
    if not as_json:
        echo_table(rows if rows[1:] else [["No executions."]])


def _executions(filters: dict[str, Any], limit: int) -> Iterator[Any]:
    with contextlib.closing(Server(require_login())) as server:
        while limit:
            query = urlencode(filters | {"limit": min(limit, _PAGE)}, errors="replace")
            if not (page := server.call("GET", f"/v1/audit?{query}")["executions"]):
                return
            yield from page
            filters, limit = filters | {"before": page[-1]["id"]}, limit - len(page)
