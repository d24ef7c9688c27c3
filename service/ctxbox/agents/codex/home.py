"""The folder in which Codex keeps its config, its sign-in and its transcripts."""

import os
from collections.abc import Mapping


def codex_home(environment: Mapping[str, str] = os.environ, user_home: str = "") -> str:
    """`user_home` is this user's home folder, unless another is given."""
    return environment.get("CODEX_HOME") or f"{user_home or os.path.expanduser('~')}/.codex"
