"""What a sandbox takes from this machine, so that dates and git's answers are the same there."""

import functools
import os
import re

from ctxbox.git.repository import Repository
from ctxbox.protocol.workspace import MAX_EXCLUDES_CHARS, TIME_ZONE, GitSettings


@functools.cache
def time_zone() -> str:
    """The machine's, as a value for `TZ`. It is empty for UTC, and if it cannot be told."""
    name = os.environ.get("TZ", "").removeprefix(":")
    if not name or os.path.isabs(name):
        from tzlocal import get_localzone_name

        try:
            name = get_localzone_name() or ""
        except (LookupError, OSError, ValueError):
            return ""
    return name if re.fullmatch(TIME_ZONE, name) and name.removeprefix("Etc/") != "UTC" else ""


def git_settings(repository: Repository | None) -> GitSettings:
    """The user's settings, as they apply to the checkout."""
    if repository is None:
        return GitSettings()
    return GitSettings(
        values=repository.shared_settings(), excludes=repository.personal_excludes()[:MAX_EXCLUDES_CHARS]
    )
