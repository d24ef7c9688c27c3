"""Which agent really sent an event. Some agents also run the hooks in another's settings: see `Dialect.guests`."""

import os

from ctxbox.agents.table import DIALECTS

_HOOKS_FILE_BYTES = 1024 * 1024


def sender_of(named: str, event: dict[str, object]) -> str:
    """`named` is the agent that the hook's command line names."""
    dialect, session = DIALECTS[named], event.get("session_id")
    if session and session == os.environ.get(dialect.session_variable):
        return named
    return next((name for name, sign in dialect.guests.items() if sign in event), named)


def has_own_hook(agent: str, event: dict[str, object]) -> bool:
    """Whether the agent's own config sends this event too. A hook starts in the project, wherever the call ran."""
    if _names_our_hook(os.path.expanduser(DIALECTS[agent].user_hooks_file)):
        return True
    for folder in (os.getcwd(), str(event.get("cwd"))):
        name = "."
        while name:
            if _names_our_hook(os.path.join(folder, DIALECTS[agent].hooks_file)):
                return True
            folder, name = os.path.split(folder)
    return False


def _names_our_hook(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            return b"ctxbox-hook" in file.read(_HOOKS_FILE_BYTES)
    except OSError:
        return False
