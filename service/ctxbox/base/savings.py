"""The totals of savings, as `ctx_stats`, `ctxbox stats` and the dashboard give them."""

from collections.abc import Sequence
from dataclasses import dataclass

from ctxbox.base.text import counted

METHOD = (
    "The baseline is what your agent would have shown of each output or file. All that ctxbox adds is subtracted: "
    "arguments, replies, failed calls and overhead. Indexing, and files that a script opens by itself, earn nothing."
)


@dataclass(frozen=True)
class Total:
    """For one tool or hook: what the model would have been shown without ctxbox, and what it was shown instead."""

    source: str
    count: int
    baseline_bytes: int
    spent_bytes: int

    @property
    def net_bytes(self) -> int:
        return self.baseline_bytes - self.spent_bytes


def describe(totals: Sequence[Total], scope: str) -> str:
    rows = (
        f"{total.source}: {total.net_bytes:+,} ({counted(total.count, 'time')}; {total.baseline_bytes:,} became "
        f"{total.spent_bytes:,})"
        for total in totals
    )
    return "\n".join([f"Net bytes saved {scope}: {sum(total.net_bytes for total in totals):,}", *rows, METHOD])
