"""Writes the text of the job's input file to input.txt, in UTF-8. The images carry this, and run it before the script.

What the agent must know goes to stderr between two NULs, where sandbox/report.py finds it.
"""

import bz2
import gzip
import lzma
import re
import shutil
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ctxbox.base.decoding import decode

JOB = Path("/tmp/.ctxbox")
REMARK_START = "\0ctxbox:"

_BEYOND_ASCII = re.compile(r"[^\0-\x7f][^\0-\x1f]{0,29}")
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".tgz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def chosen_encoding() -> str | None:
    choice = JOB / "input.encoding"
    return choice.read_text() if choice.exists() else None


def read_unpacked(path: Path, limit_bytes: int) -> bytes:
    """A file's bytes, unpacked if its name says that it is compressed. One more than the limit if it is over."""
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            content: bytes = file.read(limit_bytes + 1)
            return content
    except (EOFError, lzma.LZMAError, zlib.error) as error:
        raise OSError(str(error)) from error


def load(path: Path) -> str:
    """Returns the remark."""
    if not path.is_file():
        raise OSError("it is not a readable file")
    room = shutil.disk_usage(JOB).free
    too_large = OSError(f"its text is over the {room >> 20} MiB of scratch space. Read it in pieces from ctx_execute")
    content = read_unpacked(path, room)
    if len(content) > room:
        raise too_large
    decoded = decode(content, chosen_encoding())
    content = decoded.text.encode(errors="replace")
    if len(content) > room:
        raise too_large
    (JOB / "input.txt").write_bytes(content)
    if decoded.is_binary:
        return "The file is binary, so FILE_CONTENT is not its content; open FILE_PATH."
    remark = decoded.remark("`encoding`")
    if decoded.is_guess and (sample := _BEYOND_ASCII.search(decoded.text)):
        remark += f", so part of it reads {sample[0]!r}"  # a script that only counts would never show a wrong guess
    return remark and f"The file was {remark}."


def main() -> None:
    path = Path((JOB / "input.path").read_text())
    try:
        remark = load(path)
    except OSError as error:
        sys.exit(f"cannot load {path}: {error.strerror or error}")
    if remark:
        sys.stderr.write(f"{REMARK_START}{remark}\0")


if __name__ == "__main__":
    main()
