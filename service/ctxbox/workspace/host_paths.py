"""Folders of the Docker host: which may be mounted, and where the server itself finds them."""

import os
import posixpath
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ctxbox.base.errors import DeniedError, InvalidInputError

_MAX_LINKS = 40


@dataclass(frozen=True)
class Folder:
    """One folder by its two names, which differ when the server runs in a container."""

    on_host: str
    local: str

    def __truediv__(self, relative: str) -> "Folder":
        return Folder(f"{self.on_host}/{relative}", f"{self.local}/{relative}")


@dataclass(frozen=True)
class CheckedFolder(Folder):
    """A folder as it was when it was opened. A sandbox must find that very device and inode."""

    device: int
    inode: int
    uid: int
    gid: int
    mode: int

    @property
    def is_open_to_sandbox(self) -> bool:
        """A sandbox takes the folder's owner and group, but never root's."""
        if self.uid:
            needed = stat.S_IRUSR | stat.S_IXUSR
        else:
            needed = stat.S_IRGRP | stat.S_IXGRP if self.gid else stat.S_IROTH | stat.S_IXOTH
        return self.mode & needed == needed

    def is_still_there(self) -> bool:
        try:
            status = os.lstat(self.local)
        except OSError:
            return False
        return (status.st_dev, status.st_ino) == (self.device, self.inode)


def check_folder(base: Folder, relative: str, name: str) -> CheckedFolder:
    """Opens it name by name and follows no link, so that a swap on the way cannot lead out of `base`."""
    steps = [step for step in relative.split("/") if step]
    if "." in steps or ".." in steps or "\0" in relative:
        raise InvalidInputError(f"workspace {name!r} is not a plain path")
    flags = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
    descriptors = []
    try:
        descriptors.append(os.open(base.local, flags))
        for step in steps:
            descriptors.append(os.open(step, flags, dir_fd=descriptors[-1]))
        status = os.fstat(descriptors[-1])
    except OSError:
        raise InvalidInputError(f"workspace {name} is not a folder that the server can see") from None
    finally:
        for descriptor in descriptors:
            os.close(descriptor)
    on_host = posixpath.join(base.on_host, *steps)
    local = posixpath.join(base.local, *steps)
    return CheckedFolder(on_host, local, status.st_dev, status.st_ino, status.st_uid, status.st_gid, status.st_mode)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


class HostPaths:
    """With `mounted_at`, the server finds root N at `mounted_at/N`; without, at its own path."""

    def __init__(self, roots: Sequence[Path], mounted_at: Path | None = None) -> None:
        self._contained = mounted_at is not None
        if mounted_at is None:
            self._roots = [Folder(path, path) for path in map(os.path.realpath, roots)]
        else:
            self._roots = [Folder(str(root), f"{mounted_at}/{number}") for number, root in enumerate(roots)]

    def permit(self, path: str, user_roots: Sequence[str]) -> CheckedFolder:
        """The real folder behind `path`, if it lies under a root of both the user and the server.

        The user's roots were resolved when granted: replacing one with a link later must not widen it.
        """
        if not path.startswith("/") or "\0" in path:
            raise InvalidInputError(f"workspace {path!r} is not an absolute path")
        real = self.resolve(path)
        if not any(is_within(real, root) for root in user_roots):
            roots = ", ".join(user_roots) or "none"
            raise DeniedError(f"workspace {path} is outside your roots ({roots}); ask for a token with --root {real}")
        root = next((root for root in self._roots if is_within(real, root.on_host)), None)
        if root is None:
            raise DeniedError(f"workspace {path} is outside the server's roots; add it to CTXBOX_WORKSPACE_ROOTS")
        return check_folder(root, real[len(root.on_host) :], path)

    def parent_of(self, folder: Folder) -> Folder | None:
        """None if the server cannot see it. Nobody is permitted anything by this."""
        parent = posixpath.dirname(folder.on_host)
        local = self._local(parent) if self._contained else parent
        return Folder(parent, local) if local and parent != folder.on_host else None

    def _local(self, path: str) -> str | None:
        for root in self._roots:
            if is_within(path, root.on_host):
                return posixpath.normpath(f"{root.local}/{path[len(root.on_host) :]}").replace("//", "/")
        return None

    def resolve(self, path: str) -> str:
        """Follow links as the host would: their targets are the host's paths, not the server's."""
        resolved = "/"
        remaining = path.split("/")[::-1]
        links = 0
        while remaining:
            step = posixpath.normpath(posixpath.join(resolved, remaining.pop()))
            local = self._local(step) if self._contained else step
            if local is None or not os.path.islink(local):
                resolved = step
                continue
            links += 1
            if links > _MAX_LINKS:
                raise InvalidInputError(f"{path} is a loop of symbolic links")
            target = os.readlink(local)
            remaining += target.split("/")[::-1]
            if target.startswith("/"):
                resolved = "/"
        return resolved
