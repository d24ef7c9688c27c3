"""Which agent a command runs, and how that agent is pointed at the gateway."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from urllib.parse import urlsplit

from ctxbox.agents.contract import Agent
from ctxbox.agents.table import DIALECTS, load_agent
from ctxbox.agents.wrapping import CannotWrapError, Command, Route
from ctxbox.client.credentials import is_loopback

_PACKAGE_RUNNERS = ("npx", "bunx", "pnpx")
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)


def read_command(words: Sequence[str], environment: Mapping[str, str], folder: Path) -> Command:
    """Finds the program among the words, behind `env NAME=VALUE...` and a package runner."""
    variables = dict(environment)
    program = 0
    last = len(words) - 1
    if _name(words[program]) == "env" and program < last:
        program += 1
        while program < last and (assignment := _ASSIGNMENT.fullmatch(words[program])):
            variables[assignment[1]] = assignment[2]
            program += 1
    if _name(words[program]) in _PACKAGE_RUNNERS and program < last:
        program += 1
        while program < last and words[program].startswith("-"):
            program += 1
    return Command(words, program, variables, folder)


def agent_of(command: Command) -> Agent | None:
    """The agent whose program or package has the command's name."""
    name = _name(command.words[command.program])
    for key in DIALECTS:
        agent = load_agent(key)
        if name in (key, agent.program):
            return agent
    return None


def choose_route(agent: Agent, command: Command) -> Route:
    """Raises `CannotWrapError` if the command must run unchanged."""
    if agent.route is None:
        raise CannotWrapError(f"{agent.title} offers no way to fold")
    route = agent.route(command)
    if route.upstream:
        _check_proxy(route.upstream({}), command.environment)
    return route


def _check_proxy(url: str, environment: Mapping[str, str]) -> None:
    """An agent turns to ALL_PROXY where the address's own variable is unset. The gateway would go around it."""
    parts = urlsplit(url)
    own = f"{parts.scheme.upper()}_PROXY"
    given = {name.upper() for name, value in environment.items() if value}
    if "ALL_PROXY" in given and own not in given and not is_loopback(parts.hostname or ""):
        raise CannotWrapError(f"ALL_PROXY is set, and the gateway obeys only {own}; set that too")


def _name(word: str) -> str:
    """The bare name of a path in either style, or of a package with its version."""
    return PureWindowsPath(PureWindowsPath(word).name.partition("@")[0]).stem.lower()
