"""Reading files that may be missing, or may not be files at all."""

import os
import stat


def open_file(path: str, *, follow: bool = False) -> int:
    """Never waits on a named pipe."""
    wanted = ("O_NONBLOCK", "O_BINARY") if follow else ("O_NONBLOCK", "O_BINARY", "O_NOFOLLOW")
    return os.open(path, os.O_RDONLY | sum(getattr(os, flag, 0) for flag in wanted))


def read_bytes(path: str, limit: int = 2**20, *, follow: bool = True, offset: int = 0) -> bytes:
    """Empty for anything but an ordinary file, or with `follow` a link to one."""
    try:
        descriptor = open_file(path, follow=follow)
    except (OSError, ValueError):
        return b""
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            return b""
        os.lseek(descriptor, offset, os.SEEK_SET)
        return os.read(descriptor, min(status.st_size, limit))
    finally:
        os.close(descriptor)
