import sys
import webbrowser

import click

from ctxbox.client.http.connection import require_login


@click.command("dashboard")
def command() -> None:
    """Print the dashboard's address and, in a terminal, open it in your browser."""
    address = f"{require_login().url}/dashboard"
    click.echo(address)
    if sys.stdout.isatty():
        webbrowser.open(address)
