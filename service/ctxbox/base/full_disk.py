"""A full disk, which any write to the state folder can meet."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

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
