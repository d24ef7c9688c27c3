"""Whether a project allows folding, which stores file contents and command output on the server."""

from ctxbox.client.hidden_paths import folders_down_to
from ctxbox.config.project import load_project_config


def allows_folding(folder: str) -> bool:
    """False if any config from the top of the checkout down to the agent's folder has `fold = false`."""
    return all(load_project_config(place).fold for place in folders_down_to(folder))
