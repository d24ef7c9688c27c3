"""The folder in which Codex keeps its config, its sign-in and its transcripts."""

import os
from collections.abc import Mapping
from pathlib import Path


def codex_home(environment: Mapping[str, str] = os.environ) -> Path:
    return Path(environment.get("CODEX_HOME") or Path.home() / ".codex")
