"""One folder as the last sync saw it, and the cheapest ways to look at it again."""

import contextlib
import itertools
import os
import stat
from typing import NamedTuple

from ctxbox.base.stamps import UNSETTLED, settled_stamp, stamp_of

_BY_DESCRIPTOR = os.stat in os.supports_dir_fd
_JUNCTION = 0x20000000


class Listing(NamedTuple):
    """Only plain values, so that thousands load at once. `files` to `traps` are those of a `Choice`."""

    stamp: int = UNSETTLED
    verdict_key: bytes = b""
    choice_key: bytes = b""
    verdicts: dict[str, int] = {}  # noqa: RUF012 - never changed in place
    files: list[str] = []  # noqa: RUF012
    withheld: list[str] = []  # noqa: RUF012
    folders: dict[str, int] = {}  # noqa: RUF012
    blanks: list[str] = []  # noqa: RUF012
    traps: list[str] = []  # noqa: RUF012
    pems: list[str] = []  # noqa: RUF012 - files whose verdict depends on their content
    held: dict[str, int] = {}  # noqa: RUF012 - the stamp of each name that the mirror has
    shifted: list[str] = []  # noqa: RUF012 - files whose time is a second late there, so that git sees their change
    entries_stamp: int = UNSETTLED  # of what git's index says about this folder
    index_stamps: dict[str, int] = {}  # noqa: RUF012 - in the root's listing: each repository's, by its top

    def has_keys_of(self, other: "Listing") -> bool:
        """Whether the same rules were in force for both."""
        return self.verdict_key == other.verdict_key and self.choice_key == other.choice_key


NOTHING = Listing()


def names_in(
    folder: str, old: Listing, *, follow: bool = False, limit: int | None = None
) -> tuple[int, dict[str, int]]:
    """A stamp, and the names: the old listing's own `verdicts` if the folder is unchanged.

    A folder's name ends in "/". Sockets, pipes and devices are left out.
    """
    offset = limit or 0  # so that a part of a folder never passes for all of it
    names = {}
    try:
        status = os.stat(folder, follow_symlinks=follow)
        if stamp_of(status) + offset == old.stamp:
            return old.stamp, old.verdicts
        stamp = settled_stamp(status)
        if stat.S_ISDIR(status.st_mode) and not getattr(status, "st_reparse_tag", 0) & _JUNCTION:
            with os.scandir(folder) as entries:
                for entry in itertools.islice(entries, limit):
                    if entry.is_dir(follow_symlinks=False):
                        names[entry.name + "/"] = 0
                    elif entry.is_symlink() or entry.is_file():
                        names[entry.name] = 0
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        if follow:
            raise
        return UNSETTLED, {}
    return (UNSETTLED if stamp == UNSETTLED else stamp + offset), names


def statuses_in(folder: str, names: list[str]) -> dict[str, os.stat_result]:
    if names and _BY_DESCRIPTOR:  # saves the kernel from resolving the folder's path again for each file
        with contextlib.suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            try:
                return {name: os.lstat(name, dir_fd=descriptor) for name in names}
            finally:
                os.close(descriptor)
    statuses = {}
    for name in names:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            statuses[name] = os.lstat(f"{folder}/{name}")
    return statuses
