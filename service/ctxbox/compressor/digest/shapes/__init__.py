"""One module for each shape of output. Each recognises its shape by structure, and words it within a room in bytes."""

from dataclasses import dataclass

SUMMARY_BYTES = 160


@dataclass(frozen=True)
class Shown:
    summary: str  # for the digest's first line; at most `SUMMARY_BYTES`
    body: str
