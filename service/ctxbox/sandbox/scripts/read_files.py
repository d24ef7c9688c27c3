"""Prints the text files at a path in UTF-8, and on stderr what it left out or converted. It runs in a sandbox.

The output is FOLDER NUL, then NAME NUL TEXT NUL for each file. FOLDER is empty if the path is a file.
Of a folder it takes every file that git would not ignore, those whose names start with a dot included.
"""

import os
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from ctxbox.base.decoding import decode
from ctxbox.sandbox.scripts.load_input import JOB, chosen_encoding, read_unpacked

MAX_INDEX_MIB = 64
_MAX_BYTES = MAX_INDEX_MIB * 2**20
_TOO_LARGE = f"over the limit of {MAX_INDEX_MIB} MiB"
_UNREADABLE = "hidden, binary or unreadable"
_SAMPLE_CHARACTERS = 4096
_NAMES_SHOWN = 5


class LeftOutError(Exception):
    pass


def text_of(path: Path, *, unpack: bool) -> tuple[str, str]:
    """The text, and a remark on how it was read."""
    try:
        if not path.is_file():
            raise LeftOutError(_UNREADABLE)
        if path.stat().st_size > _MAX_BYTES:
            raise LeftOutError(_TOO_LARGE)
        content = read_unpacked(path, _MAX_BYTES) if unpack else path.read_bytes()
    except OSError:
        raise LeftOutError(_UNREADABLE) from None
    if len(content) > _MAX_BYTES:
        raise LeftOutError(_TOO_LARGE)
    decoded = decode(content, chosen_encoding())
    # From all over the file: a PDF starts as text, and a log that was truncated starts with NULs.
    spread = decoded.text[:: len(decoded.text) // _SAMPLE_CHARACTERS + 1]
    if replace(decoded, text=spread).is_binary:
        raise LeftOutError(_UNREADABLE)
    if "\0" in decoded.text:
        decoded = replace(decoded, text=decoded.text.replace("\0", "\ufffd"), is_exact=False)
    return decoded.text, decoded.remark("`encoding`")


def files_in(folder: Path) -> list[Path]:
    command = [
        "rg",
        "--files",
        "--hidden",
        "--glob=!.git",
        "--no-require-git",
        "--null",
        "--sort=path",
        "--",
        str(folder),
    ]
    listing = subprocess.run(command, stdout=subprocess.PIPE).stdout
    return [Path(os.fsdecode(name)) for name in listing.split(b"\0") if name]


def send(*fields: bytes) -> None:
    with open(1, "wb", closefd=False) as output:
        for field in fields:
            output.writelines([field, b"\0"])


def named(paths: list[Path]) -> str:
    return ", ".join(map(str, paths[:_NAMES_SHOWN])) + (", …" if len(paths) > _NAMES_SHOWN else "")


def main() -> None:
    top = Path(os.path.relpath((JOB / "target.path").read_text()))
    if not top.exists():
        sys.exit(f"{top}: no such file or folder in the workspace")
    hidden = {Path("/workspace", name) for name in (JOB / "hidden").read_text().split("\0") if name}
    is_folder = top.is_dir()
    send(os.fsencode(top) if is_folder else b"")
    left_out: defaultdict[str, list[Path]] = defaultdict(list)
    converted: defaultdict[str, list[Path]] = defaultdict(list)
    for path in files_in(top) if is_folder else [top]:
        try:
            if path.resolve() in hidden:
                raise LeftOutError(_UNREADABLE)
            text, remark = text_of(path, unpack=not is_folder)
        except LeftOutError as reason:
            left_out[str(reason)].append(path)
            continue
        send(os.fsencode(path), text.encode(errors="replace"))
        if remark:
            converted[remark].append(path)
    for why, paths in left_out.items():
        print(f"Left out {len(paths)} as {why}: {named(paths)}", file=sys.stderr)
    for remark, paths in converted.items():
        print(f"{len(paths)} {remark}: {named(paths)}", file=sys.stderr)


if __name__ == "__main__":
    main()
