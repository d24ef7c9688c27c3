"""A full disk, which any write to the state folder can meet."""

import errno
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ctxbox.base.errors import UnavailableError


@contextmanager
def naming_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise UnavailableError(
            f"the server cannot write to its state folder ({error.strerror}); its administrator must free space in "
            "CTXBOX_STATE_DIR"
        ) from error


def can_write_in(folder: Path) -> bool:
    """Tries a small file, which meets a lack of space, of inodes or of quota as any other file would."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(64 * 1024))
    except OSError:
        return False
    return True
