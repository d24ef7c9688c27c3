"""Which agents are in use, in a project or on this machine."""

import glob
import os
import shutil
from pathlib import Path

from ctxbox.agents.contract import Agent


def sign_of(agent: Agent, root: Path) -> str:
    """The first thing that shows the agent to be in use, if any does."""
    for sign in agent.signs:
        folder = os.path.expanduser("~") if sign.startswith("~/") else root
        if glob.glob(sign.removeprefix("~/"), root_dir=folder):
            return sign
    return f"`{agent.program}` on the PATH" if agent.program and shutil.which(agent.program) else ""
