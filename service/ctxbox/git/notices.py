"""Has git show a notice in place of a blob, by a replacement ref. This needs only the standard library."""

import os
from collections.abc import Collection

from ctxbox.git.program import Git
from ctxbox.git.survey import object_id


def notice_for(blob: str) -> str:
    """Each version has its own notice, so that a diff shows when a hidden file changed."""
    return f"# ctxbox hides this file from scripts (version {blob[:8]}). Its real content is not shown.\n"


def replace_with_notices(git: Git, blobs: Collection[str], common_folder: str) -> list[str]:
    """Writes the notices and their refs into a git folder of ours. Returns the notices' ids."""
    if not blobs:
        return []
    texts = {blob: notice_for(blob) for blob in sorted(blobs)}
    ids = {
        blob: object_id("blob", text.encode(), "sha1" if len(blob) == 40 else "sha256") for blob, text in texts.items()
    }
    git.output("fast-import", "--quiet", lines=(f"blob\ndata {len(text)}\n{text}" for text in texts.values()))
    if os.path.isdir(os.path.join(common_folder, "reftable")):
        git.output("update-ref", "--stdin", lines=(f"update refs/replace/{blob} {ids[blob]}" for blob in ids))
    else:
        _add_packed_refs(os.path.join(common_folder, "packed-refs"), ids)
    return list(ids.values())


def _add_packed_refs(file: str, replacements: dict[str, str]) -> None:
    """There may be thousands, which as loose refs would each take a block of the disk."""
    with open(file, "a+b") as packed:
        packed.seek(0)
        lines = [line for line in packed.read().splitlines() if not line.startswith(b"#")]  # it says they are sorted
        lines = [line for line in lines if line.partition(b" refs/replace/")[2].decode("latin-1") not in replacements]
        lines += (f"{notice} refs/replace/{blob}".encode() for blob, notice in replacements.items())
        packed.truncate(0)
        packed.write(b"\n".join(lines) + b"\n")
