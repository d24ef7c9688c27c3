"""Prints the text files at a path in UTF-8, and on stderr what it left out or converted. It runs in a sandbox.

The output is FOLDER NUL, then NAME NUL FINGERPRINT NUL TEXT NUL for each file that is new or has changed, then the
fingerprints of the others and NUL. FOLDER is empty if the path is a file. The server adds the call of `main`.
Of a folder it takes every file that git would not ignore, those whose names start with a dot included.
"""

import hashlib
import os
import stat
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


def content_of(path: str, *, unpack: bool) -> bytes:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise LeftOutError(_UNREADABLE)
        if status.st_size > _MAX_BYTES:
            raise LeftOutError(_TOO_LARGE)
        if unpack:
            content = read_unpacked(Path(path), _MAX_BYTES)
        else:
            with open(path, "rb", buffering=0) as file:
                content = file.readall()
    except OSError:
        raise LeftOutError(_UNREADABLE) from None
    if len(content) > _MAX_BYTES:
        raise LeftOutError(_TOO_LARGE)
    return content


def text_of(content: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, and a remark on how it was read."""
    decoded = decode(content, encoding)
    # From all over the file: a PDF starts as text, and a log that was truncated starts with NULs.
    spread = decoded.text[:: len(decoded.text) // _SAMPLE_CHARACTERS + 1]
    if replace(decoded, text=spread).is_binary:
        raise LeftOutError(_UNREADABLE)
    if "\0" in decoded.text:
        decoded = replace(decoded, text=decoded.text.replace("\0", "\ufffd"), is_exact=False)
    return decoded.text, decoded.remark("`encoding`")


def fingerprint_of(content: bytes, *circumstances: str | None) -> str:
    """Stands for all that decides what is stored of a file. Its times and size would not: they can stay the same."""
    digest = hashlib.sha256(ascii(circumstances).encode())
    digest.update(content)
    return digest.hexdigest()[:20]


def files_in(folder: str) -> list[str]:
    """Their paths from that folder. Ripgrep lists no symbolic link, and follows none."""
    command = ["rg", "--files", "--hidden", "--glob=!.git", "--no-require-git", "--null", "--", f"{folder}/"]
    listing = os.fsdecode(subprocess.run(command, stdout=subprocess.PIPE).stdout)
    return sorted(name.removeprefix(f"{folder}/") for name in listing.split("\0") if name)


def named(paths: list[str]) -> str:
    return ", ".join(paths[:_NAMES_SHOWN]) + (", …" if len(paths) > _NAMES_SHOWN else "")


def send(*fields: bytes) -> None:
    with open(1, "wb", closefd=False) as output:
        for field in fields:
            output.writelines([field, b"\0"])


def main(salt: str, indexed: str) -> None:
    """`indexed` has the fingerprints of the files that the server has, with a space between them."""
    top = os.path.relpath((JOB / "target.path").read_text())
    if not os.path.exists(top):
        sys.exit(f"{top}: no such file or folder in the workspace")
    hidden = {f"/workspace/{name}" for name in (JOB / "hidden").read_text().split("\0") if name}
    encoding = chosen_encoding()
    known = set(indexed.split())
    real_top = os.path.realpath(top)
    is_folder = os.path.isdir(top)
    send(os.fsencode(top) if is_folder else b"")
    unchanged = []
    left_out: defaultdict[str, list[str]] = defaultdict(list)
    converted: defaultdict[str, list[str]] = defaultdict(list)
    for rest in [f"/{name}" for name in files_in(top)] if is_folder else [""]:
        path = (top + rest).removeprefix("./")
        try:
            if real_top + rest in hidden:
                raise LeftOutError(_UNREADABLE)
            content = content_of(path, unpack=not is_folder)
            fingerprint = fingerprint_of(content, salt, path, encoding)
            if fingerprint in known:
                unchanged.append(fingerprint)
                continue
            text, remark = text_of(content, encoding)
        except LeftOutError as reason:
            left_out[str(reason)].append(path)
            continue
        if remark:
            converted[remark].append(path)
            fingerprint = ""  # so that it is read, and remarked on, each time
        send(os.fsencode(path), fingerprint.encode(), text.encode(errors="replace"))
    send(" ".join(unchanged).encode())
    for why, paths in left_out.items():
        print(f"Left out {len(paths)} as {why}: {named(paths)}", file=sys.stderr)
    for remark, paths in converted.items():
        print(f"{len(paths)} {remark}: {named(paths)}", file=sys.stderr)
