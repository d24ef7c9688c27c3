"""The folder in which the client keeps its files, and how it writes them."""

import os
import sys
from collections.abc import Mapping


def home() -> str:
    """The client's own folder, which may not exist yet."""
    if chosen := os.environ.get("CTXBOX_HOME"):
        return os.path.abspath(os.path.expanduser(chosen))
    if sys.platform == "win32":
        base = os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/AppData/Local")
    elif sys.platform == "darwin":
        base = os.path.expanduser("~/Library/Application Support")
    else:
        base = config_home()
    return os.path.join(base, "ctxbox")


def config_home(environment: Mapping[str, str] = os.environ, user_home: str = "") -> str:
    """Where programs keep a user's settings by the XDG rules. `user_home` is this user's, unless another is given."""
    return environment.get("XDG_CONFIG_HOME") or f"{user_home or os.path.expanduser('~')}/.config"


def write_private(path: str, content: bytes) -> None:
    """Replace a file in one step, readable by its owner alone."""
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
        os.replace(draft, path)
    except OSError:
        if os.path.exists(draft):
            os.unlink(draft)
        raise
