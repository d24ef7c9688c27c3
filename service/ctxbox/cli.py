"""The `ctxbox` command. Each subcommand is imported only when used, because start-up time is part of every call."""

import importlib
from typing import Any

import click

from ctxbox import __version__
from ctxbox.base.errors import CtxboxError

# Each command is the module of its name in that package, and has a line in `ctxbox --help`.
COMMANDS = {
    "ctxbox.client.commands": {
        "estimate": "Show what ctxbox would have done for your past sessions.",
        "init": "Wire ctxbox into your coding agents.",
        "login": "Save a server's address and your token.",
        "logout": "Forget the saved login.",
        "stats": "Show what ctxbox kept out of your agents' context.",
        "dashboard": "Open the dashboard in your browser.",
        "sessions": "List, show, export and share your sessions.",
        "exec": "Run a script in a sandbox, over this project.",
        "run": "Run a command on this machine, and print a digest.",
        "compress": "Shorten standard input.",
        "wrap": "Run Codex or OpenCode through the folding gateway.",
        "purge": "Erase what ctxbox holds of yours.",
        "audit": "List everyone's executions.",
        "fold": "Plan a fold. Claude Code's mod runs this itself.",
        "archive": "Store what Codex has summarised. Its hooks run this.",
        "mcp": "Serve MCP on stdio. Agents start this themselves.",
    },
    "ctxbox.admin.commands": {
        "doctor": "Check each link from your agents to the sandbox.",
        "serve": "Run the server.",
        "token": "Issue, list and revoke tokens.",
        "images": "Manage the sandbox images.",
    },
}
_PACKAGES = {name: package for package, commands in COMMANDS.items() for name in commands}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_PACKAGES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _PACKAGES:
            return None
        command: click.Command = importlib.import_module(f"{_PACKAGES[cmd_name]}.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:  # click suggests only the commands that it has loaded
            raise click.NoSuchCommand(error.command_name, possibilities=_PACKAGES, ctx=ctx) from None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([row for commands in COMMANDS.values() for row in commands.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except CtxboxError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, name="ctxbox", context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="ctxbox")
def main() -> None:
    """Keep bulk out of a coding agent's context, and its work in."""
