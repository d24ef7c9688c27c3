"""Where an agent is wired: in one project's files, or in the user's own settings and so for every project."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from ctxbox.agents.contract import Agent, Programs, WiredFile


@dataclass(frozen=True)
class Scope:
    root: Path  # the folder from which `agent.configs` names its files
    agent: Agent
    is_global: bool = False

    def shown(self, name: str) -> str:
        """One of those files, as a message names it."""
        if not self.is_global:
            return name
        path = self.root / name
        if path.is_relative_to(Path.home()):
            return f"~/{path.relative_to(Path.home()).as_posix()}"
        return str(path)


def user_scope(agent: Agent) -> Scope:
    def configs(programs: Programs) -> tuple[WiredFile, ...]:
        return agent.user.configs(replace(programs, is_global=True))

    root = Path(os.path.abspath(os.path.expanduser(agent.user.folder)))
    return Scope(root, replace(agent, configs=configs, next_step=agent.user.next_step), is_global=True)


def scopes(root: Path, agent: Agent) -> list[Scope]:
    """Those that apply to an agent that starts in this folder."""
    if is_home_folder(root):  # its files are the user's
        return [user_scope(agent)]
    return [Scope(root, agent), user_scope(agent)]


def is_home_folder(folder: Path) -> bool:
    return folder.resolve() == Path.home().resolve()
