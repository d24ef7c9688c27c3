import os
import sys

import click

from ctxbox.agents.table import PROJECT_VARIABLES
from ctxbox.client.bridge import Bridge
from ctxbox.client.sync.leaving import exit_at_once


@click.command("mcp")
@click.option("--global", "is_global", is_flag=True, help="Upload no folder that is outside a checkout.")
def command(is_global: bool) -> None:
    """Serve MCP on stdio, as a bridge to the server, for the current project."""
    named = next(filter(None, map(os.environ.get, PROJECT_VARIABLES)), ".")
    Bridge(os.path.abspath(named), sys.stdout.buffer, is_global=is_global).run(sys.stdin.buffer)
    exit_at_once(0)
