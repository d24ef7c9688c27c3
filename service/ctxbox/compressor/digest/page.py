"""What a digest is written on."""

from collections.abc import Mapping
from dataclasses import dataclass

from ctxbox.base.text import size

SUMMARY_BYTES = 160
# Only failures and the items of a list may fill the room. Everything else stops once the digest has this size.
ENOUGH_BYTES = 3000

Position = tuple[int, ...]


@dataclass(frozen=True)
class Shown:
    summary: str  # for the digest's first line; at most `SUMMARY_BYTES`
    body: str
    is_complete: bool = False  # of a log: every kind of line is there, and every failure


class Page:
    """Rows are added in their order of importance, and read in the order of their positions."""

    def __init__(self, room_bytes: int) -> None:
        self.room_bytes = room_bytes
        self.used_bytes = 0
        self._rows: dict[Position, str] = {}

    def add(self, rows: Mapping[Position, str], up_to_bytes: int) -> bool:
        """Add all of the rows, or none if the page would then be larger than `up_to_bytes` or than its room."""
        new = {position: row for position, row in rows.items() if position not in self._rows}
        used_bytes = self.used_bytes + sum(size(row) + 1 for row in new.values())
        if new and used_bytes > min(up_to_bytes, self.room_bytes):
            return False
        self._rows |= new
        self.used_bytes = used_bytes
        return True

    def text(self) -> str:
        return "".join(f"{row}\n" for _, row in sorted(self._rows.items()))


def fair_shares(wanted_bytes: list[int], room_bytes: int) -> list[int]:
    """Divide a room evenly. What a small part does not need passes to the larger ones."""
    shares = [0] * len(wanted_bytes)
    for served, index in enumerate(sorted(range(len(shares)), key=wanted_bytes.__getitem__)):
        shares[index] = min(wanted_bytes[index], max(room_bytes, 0) // (len(shares) - served))
        room_bytes -= shares[index]
    return shares
