"""The arguments of a sandbox's supervisor (images/supervisor/supervise.c)."""

from ctxbox.config.server import Settings
from ctxbox.sandbox.mounts.view import View

_IDLE_MARGIN_SECONDS = 30  # the pool lets go first; this timer is for when the server cannot


def idle_seconds(settings: Settings) -> int:
    return settings.pool_idle_seconds + _IDLE_MARGIN_SECONDS


def supervisor_arguments(settings: Settings, view: View, *, shares_kernel: bool) -> list[str]:
    """A device keeps its number only in a container that shares the server's kernel."""
    arguments = [str(idle_seconds(settings)), view.time_zone]
    for mount in view.mounts:
        if mount.inode:
            arguments += [mount.target, f"{mount.inode}:{mount.device}" if shares_kernel else str(mount.inode)]
    return arguments
