"""Whether a folder is the top of a checkout."""

import os
import stat


def has_git(folder: str) -> bool:
    """An empty `.git` does not count: Codex's sandbox makes them in `/tmp` and in its working folder."""
    marker = os.path.join(folder, ".git")
    try:
        status = os.lstat(marker)
        return bool(os.listdir(marker) if stat.S_ISDIR(status.st_mode) else status.st_size)
    except (OSError, ValueError):
        return os.path.lexists(marker)
