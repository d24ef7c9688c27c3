import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from ctxbox.admin.server_packages import server_packages
from ctxbox.client.progress import say
from ctxbox.sandbox.languages import LANGUAGES, find_language

if TYPE_CHECKING:
    from ctxbox.sandbox.docker.builder import Builder


@click.group("images")
def command() -> None:
    """Manage the sandbox images."""


@command.command()
@click.argument("languages", nargs=-1)
@click.option("--force", is_flag=True, help="Rebuild from scratch, to pick up security updates.")
def build(languages: tuple[str, ...], force: bool) -> None:
    """Build the images that are missing, for LANGUAGES or for all."""
    with _builder() as builder:
        names = _recipe_names(languages)
        builder.build(names, force=force)
    say(f"Images are ready: {', '.join(names)}")


@command.command(hidden=True)
@click.option("--tls", is_flag=True, help="Caddy's too.")
def bases(tls: bool) -> None:
    """Pull the Debian and Postgres images or make stand-ins, and print their names as settings for Compose."""
    with _builder() as builder:
        click.echo(f"CTXBOX_BASE_IMAGE={builder.base_image()}\nCTXBOX_POSTGRES_IMAGE={builder.postgres_image()}")
        if tls:
            click.echo(f"CTXBOX_CADDY_IMAGE={builder.caddy_image()}")


@command.command(hidden=True)
@click.argument("languages", nargs=-1)
def tags(languages: tuple[str, ...]) -> None:
    """Print the names of the images that `build` makes, for LANGUAGES or for all."""
    with server_packages():
        from ctxbox.sandbox.recipes import recipe

    for name in dict.fromkeys(_recipe_names(languages)):
        click.echo(recipe(name).tag)


def _recipe_names(languages: tuple[str, ...]) -> list[str]:
    from ctxbox.sandbox.recipes import FETCH, PROXY

    network = (PROXY, FETCH)
    return [name if name in network else find_language(name) for name in languages or (*LANGUAGES, *network)]


@contextlib.contextmanager
def _builder() -> Iterator["Builder"]:
    with server_packages():
        from ctxbox.config.server import load_settings
        from ctxbox.sandbox.docker.builder import Builder
        from ctxbox.sandbox.docker.engine import Engine

    with contextlib.closing(Engine()) as engine:
        yield Builder(engine, load_settings(), say)
