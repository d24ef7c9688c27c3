"""The `ctxbox` command. Each subcommand is imported only when used, because start-up time is part of every call."""

import importlib
import pkgutil
from typing import Any

import click

from ctxbox import __version__
from ctxbox.admin import commands as admin_commands
from ctxbox.base.errors import CtxboxError
from ctxbox.client import commands as client_commands


def _modules() -> dict[str, str]:
    """Each command's module, by the command's name."""
    return {
        module.name: f"{package.__name__}.{module.name}"
        for package in (admin_commands, client_commands)
        for module in pkgutil.iter_modules(package.__path__)
    }


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = _modules().get(cmd_name)
        if module is None:
            return None
        command: click.Command = importlib.import_module(module).command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except CtxboxError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, name="ctxbox")
@click.version_option(__version__, prog_name="ctxbox")
def main() -> None:
    """Keep bulk out of a coding agent's context, and its work in."""
