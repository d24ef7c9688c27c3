"""What one call sees of the outside: a value that a runner turns into mounts."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePosixPath

from ctxbox.config.packages import Packages
from ctxbox.git.gaps import GitGap

WORKSPACE = "/workspace"
CHECKOUT = "/ctxbox/checkout"
GIT_FOLDER = "/ctxbox/git"
NOBODY = 65534

# A project's own path is mounted only where it covers nothing that the sandbox needs.
_RESERVED = tuple(
    PurePosixPath(path)
    for path in (
        *("/bin", "/dev", "/etc", "/lib", "/lib32", "/lib64", "/libx32", "/proc", "/sbin", "/sys", "/usr"),
        *("/ctxbox", "/opt/bun", "/opt/ctxbox", "/opt/go", "/tmp/.ctxbox", "/var/lib/ruby", WORKSPACE),
    )
)
_FREE_INSIDE_RESERVED = ("/usr/src", "/usr/local/src")


@dataclass(frozen=True)
class Mount:
    """Always read-only. `source` is a path on the host. If `inode` is set, the sandbox must find it there."""

    source: str
    target: str
    inode: int | None = None
    device: int | None = None


@dataclass(frozen=True)
class View:
    """Two equal views are interchangeable: a container started for one may serve the other."""

    name: str | None = None
    local: str | None = None  # where the server finds the folder
    top: str = WORKSPACE  # where the sandbox has the top of the checkout
    subfolder: str = ""  # the way from there to the workspace
    mounts: tuple[Mount, ...] = ()
    uid: int = NOBODY
    gid: int = NOBODY
    hidden: tuple[str, ...] = ()
    links_out: tuple[str, ...] = field(default=(), compare=False)
    faults: tuple[str, ...] = field(default=(), compare=False)
    stamps: tuple[tuple[int, int], ...] = ()  # of the masked files: a mask falls off when its file is replaced
    git_gaps: tuple[GitGap, ...] = ()
    job_files: Mapping[str, bytes] = field(default_factory=dict, compare=False)  # they come with each job
    time_zone: str = ""
    notice: str | None = None  # explains a failure that this view may cause
    packages: Packages = field(default_factory=Packages)  # what the workspace's config asks for

    def has_lost_a_path(self) -> bool:
        """Whether the workspace has gone or been replaced, or a path to mask has gone. It cannot then be mounted."""
        if not self.local:
            return False
        try:
            inode = os.stat(self.local).st_ino
        except OSError:
            return True
        if any(mount.target == WORKSPACE and mount.inode not in (None, inode) for mount in self.mounts):
            return True
        return not all(os.path.lexists(f"{self.local}/{path}") for path in self.hidden)


@lru_cache(maxsize=1024)
def can_alias(path: str) -> bool:
    alias = PurePosixPath(path)
    if not alias.is_absolute() or ".." in alias.parts or path.startswith("//"):
        return False
    if any(alias.is_relative_to(free) for free in _FREE_INSIDE_RESERVED):
        return True
    return not any(alias.is_relative_to(reserved) or reserved.is_relative_to(alias) for reserved in _RESERVED)
