"""Git's index: the files that a checkout tracks, and their times when git last looked."""

import contextlib
import os
import struct

from ctxbox.base.small_files import read_bytes

_SECOND_NS = 10**9
_TIMES = struct.Struct(">4I")
_SAMPLED_BYTES = 32 * 1024

Times = tuple[int, int, int, int]  # as the index has them: ctime and mtime, each in seconds and nanoseconds


def id_length(object_format: str) -> int:
    return 32 if object_format == "sha256" else 20


def times_of(status: os.stat_result) -> Times:
    return (*divmod(status.st_ctime_ns, _SECOND_NS), *divmod(status.st_mtime_ns, _SECOND_NS))


def was_made_from(index: str, root: str, id_bytes: int) -> bool:
    """Whether the index was made from these very files. No archive or clone can forge a file's change time."""
    entries, _ = parse_index(read_bytes(index, _SAMPLED_BYTES), id_bytes)
    for path, times in entries.items():
        file = os.path.join(root, *path.split("/"))
        folder = os.path.dirname(file)
        with contextlib.suppress(OSError, ValueError):
            # A link on the way could lead to the files of the checkout whose index it really is.
            if times_of(os.lstat(file)) == times and os.path.realpath(folder) == folder:
                return True
    return False


def parse_index(content: bytes, id_bytes: int = 20) -> tuple[dict[str, Times], bytes]:
    """The entries of a git index of version 2, 3 or 4, and what follows them. Damage ends the list early."""
    entries: dict[str, Times] = {}
    if content[:4] != b"DIRC":
        return entries, b""
    is_compact, place, name = int.from_bytes(content[4:8]) == 4, 12, b""
    try:
        for _ in range(int.from_bytes(content[8:12])):
            flags = place + 40 + id_bytes
            start = flags + (4 if content[flags] & 0x40 else 2)
            kept = b""
            if is_compact:  # a name drops so many bytes from the end of the one before
                dropped = content[start] & 0x7F
                while content[start] & 0x80 and dropped < len(name):
                    start += 1
                    dropped = (dropped + 1) << 7 | content[start] & 0x7F
                kept, start = name[: len(name) - dropped], start + 1
            end = content.index(0, start)
            name = (kept + content[start:end])[:4096]
            entries[name.decode(errors="surrogateescape")] = _TIMES.unpack_from(content, place)
            place = end + 1 if is_compact else place + (end - place + 8 & ~7)
    except (IndexError, ValueError):
        return entries, b""
    return entries, content[place:]
