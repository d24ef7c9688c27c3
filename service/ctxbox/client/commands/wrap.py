"""`ctxbox wrap`."""

import contextlib
import os
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from urllib.request import getproxies_environment

import click

from ctxbox.base.errors import CtxboxError
from ctxbox.client.gateway.choosing import choose_route
from ctxbox.client.gateway.guards import LOOPBACK
from ctxbox.client.gateway.rewriting import Rewriter
from ctxbox.client.gateway.routes import Direct, Launch, ThroughGateway
from ctxbox.client.gateway.saved_folds import expire_folds, folds_of
from ctxbox.client.gateway.server_archive import ServerArchive
from ctxbox.client.gateway.serving import repeating, serve
from ctxbox.client.gateway.tally import Tally
from ctxbox.client.http.connection import Server, require_login
from ctxbox.client.processes import run_attached
from ctxbox.client.progress import say
from ctxbox.git.project import project_id

_REPORT_EVERY_SECONDS = 30


@click.command("wrap", context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
def command(words: tuple[str, ...]) -> None:
    """Run an agent such as claude or codex with folding, which makes its session several times longer.

    A gateway on this machine takes old tool calls out of each model request, and keeps them one ctx_read away.
    """
    with contextlib.ExitStack() as stack:
        launch = _prepare(words, stack)
        exit_code = run_attached(launch.words, os.environ | dict(launch.variables))
    sys.exit(exit_code)


def _prepare(words: Sequence[str], stack: contextlib.ExitStack) -> Launch:
    try:
        route = choose_route(words, os.environ, Path.cwd())
        launch = route.launch if isinstance(route, Direct) else _start_gateway(route, stack)
    except (CtxboxError, OSError) as error:
        say(f"ctxbox: running the command unchanged, without folding: {error}")
        return Launch(words)
    say(f"ctxbox: {route.notice}")
    return launch


def _start_gateway(route: ThroughGateway, stack: contextlib.ExitStack) -> Launch:
    folder = route.folder or os.getcwd()
    archive_for = partial(ServerArchive, Server(require_login()), folder)
    expire_folds()
    rewriter = Rewriter(folds_of(project_id(folder)), archive_for)
    tally = Tally()
    report = partial(tally.report, lambda thread, sizes, seconds: archive_for(thread).report_sizes(sizes, seconds))
    with contextlib.ExitStack() as started:
        started.enter_context(repeating(report, _REPORT_EVERY_SECONDS))
        url = started.enter_context(serve(route, rewriter, tally))
        stack.callback(lambda: say(f"ctxbox: {tally.line(rewriter.trouble)}"))
        stack.push(started.pop_all())
    launch = route.launch(url)
    return Launch(launch.words, {**launch.variables, **_around_proxies()})


def _around_proxies() -> dict[str, str]:
    """A request for the gateway has the model's key in the clear, and must not go to the company's proxy."""
    proxies = getproxies_environment()
    exempt = proxies.pop("no", "")
    if not proxies or exempt == "*":
        return {}
    return dict.fromkeys(("NO_PROXY", "no_proxy"), f"{exempt},{LOOPBACK}".lstrip(","))
