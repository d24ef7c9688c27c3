"""Whether the user has trusted our hooks. Codex skips an untrusted hook without a word."""

import tomllib
from pathlib import Path

from ctxbox.agents.codex.home import codex_home


def untrusted_hooks(root: Path) -> str:
    """Says so if Codex's config records trust for no hook of this project, or of this folder of the user's."""
    home = Path(codex_home())
    try:
        state = tomllib.loads((home / "config.toml").read_text(encoding="utf-8-sig"))["hooks"]["state"]
        trusted = [key for key, entry in state.items() if entry.get("trusted_hash")]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        trusted = []
    name = "hooks.json" if root.resolve() == home.resolve() else ".codex/hooks.json"
    files = tuple(f"{folder / name}:" for folder in (root, root.resolve()))
    if any(key.startswith(files) for key in trusted):
        return ""
    return "Codex skips ctxbox's hooks until you trust them with /hooks"
