"""`ctxbox wrap`."""

import contextlib
import os
import sys
from collections import ChainMap
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from urllib.request import getproxies_environment

import click

from ctxbox.agents.contract import Agent
from ctxbox.agents.table import DIALECTS, load_agent
from ctxbox.agents.wrapping import CannotWrapError, Launch, Route
from ctxbox.base.errors import CtxboxError
from ctxbox.client.fold_switch import allows_folding
from ctxbox.client.gateway.choosing import agent_of, choose_route, read_command
from ctxbox.client.gateway.fold_files import expire_folds
from ctxbox.client.gateway.guards import LOOPBACK
from ctxbox.client.gateway.rewriting import Rewriter
from ctxbox.client.gateway.saved_folds import folds_of
from ctxbox.client.gateway.serving import repeating, serve
from ctxbox.client.gateway.tally import Tally
from ctxbox.client.gateway.threads import Thread
from ctxbox.client.hook.unwrapped import WRAPPED_VARIABLE
from ctxbox.client.http.connection import Server, require_login
from ctxbox.client.init.mods import variables_that_load
from ctxbox.client.init.ownership import is_wired
from ctxbox.client.init.scopes import scopes
from ctxbox.client.init.switches import switched_off
from ctxbox.client.processes import run_attached
from ctxbox.client.progress import say
from ctxbox.client.server_archive import ServerArchive
from ctxbox.config.opting_out import refuse_if_opted_out
from ctxbox.git.project import checkout_root, project_id

_REPORT_EVERY_SECONDS = 30


@click.command("wrap", context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
def command(words: tuple[str, ...]) -> None:
    """Run Codex or OpenCode with folding, which makes its session several times longer.

    A gateway on this machine takes old tool calls out of each model request, and keeps them one ctx_read away.
    Claude Code needs no gateway: it folds by the mod that `ctxbox init` installs.
    """
    with contextlib.ExitStack() as stack:
        launch = _prepare(words, stack)
        exit_code = run_attached(launch.words, os.environ | dict(launch.variables))
    sys.exit(exit_code)


def _prepare(words: Sequence[str], stack: contextlib.ExitStack) -> Launch:
    try:
        return _folding_launch(words, stack)
    except (CtxboxError, OSError) as error:
        say(f"ctxbox: running the command unchanged, without folding: {error}")
        return Launch(words)


def _folding_launch(words: Sequence[str], stack: contextlib.ExitStack) -> Launch:
    """Says how the command will be folded. Raises a `CtxboxError` that says why it cannot be."""
    given = read_command(words, os.environ, Path.cwd())
    agent = agent_of(given)
    if agent is None:
        say("ctxbox: this command is no agent that ctxbox knows, so nothing is folded unless it starts Claude Code")
        mods = filter(None, (load_agent(name).mod for name in DIALECTS))
        return Launch(words, ChainMap(*(variables_that_load(mod, os.environ) for mod in mods)))
    if agent.mod:
        root = _folding_root(os.getcwd())
        launch = Launch(words, variables_that_load(agent.mod, os.environ))
        notice = f"{agent.title} folds by ctxbox's mod, with no gateway"
    else:
        route = choose_route(agent, given)
        root = _folding_root(route.folder or os.getcwd())
        launch = _start_gateway(route, stack)
        notice = route.notice
    for line in _opening_lines(root, agent, notice):
        say(f"ctxbox: {line}")
    return launch


def _folding_root(folder: str) -> Path:
    refuse_if_opted_out(folder)
    if not allows_folding(folder):
        raise CannotWrapError("this project's .ctxbox.toml has fold = false")
    return Path(checkout_root(folder))


def _opening_lines(root: Path, agent: Agent, notice: str) -> list[str]:
    """The notice, and whatever will not work."""
    if not any(is_wired(scope.root, scope.agent) for scope in scopes(root, agent)):
        return [f"{agent.title} is not wired here, and nothing is folded without ctxbox's tools: run `ctxbox init`"]
    switches = list(switched_off(root, agent.title, agent.all_off_switches))
    return [notice, *switches, *filter(None, [agent.awaits_trust(root)])]


def _start_gateway(route: Route, stack: contextlib.ExitStack) -> Launch:
    folder = route.folder or os.getcwd()
    server = Server(require_login())

    def archive_for(thread: Thread) -> ServerArchive:
        return ServerArchive(server, folder, thread.agent, thread.session, thread.subagent)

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
    return Launch(launch.words, {**launch.variables, WRAPPED_VARIABLE: "1", **_around_proxies()})


def _around_proxies() -> dict[str, str]:
    """A request for the gateway has the model's key in the clear, and must not go to the company's proxy."""
    proxies = getproxies_environment()
    exempt = proxies.pop("no", "")
    if not proxies or exempt == "*":
        return {}
    return dict.fromkeys(("NO_PROXY", "no_proxy"), f"{exempt},{LOOPBACK}".lstrip(","))
