"""The gain from folding and the totals of savings, as `ctx_stats`, `ctxbox stats` and the dashboard give them."""

from collections.abc import Sequence
from dataclasses import dataclass

from ctxbox.base.text import counted

GAIN_METHOD = (
    "This is an estimate, against your agent compacting at its own limit. It is in tokens read from the provider's "
    "cache, so a token written there anew counts 11.5 times, by its price."
)
NO_FOLDS = "Nothing was folded. Claude Code folds in a long session; Codex and OpenCode do under `ctxbox wrap`."
METHOD = (
    "The baseline is what your agent would have shown of each output or file. All that ctxbox adds is subtracted: "
    "arguments, replies, failed calls and overhead. Indexing, and files that a script opens by itself, earn nothing."
)


@dataclass(frozen=True, kw_only=True)
class Gain:
    """An estimate of what folding kept out of model requests, summed over those requests, and of what that cost."""

    folds: int = 0
    kept_out_tokens: int = 0
    rewrite_tokens: int = 0
    read_back_tokens: int = 0

    @property
    def net_tokens(self) -> int:
        return self.kept_out_tokens - self.rewrite_tokens - self.read_back_tokens

    @property
    def is_empty(self) -> bool:
        return self == Gain()

    def __add__(self, other: "Gain") -> "Gain":
        return Gain(**{name: value + getattr(other, name) for name, value in vars(self).items()})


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


def rough(tokens: int) -> str:
    """To three figures, since an estimate has no more."""
    return f"{int(float(f'{tokens:.3g}')):,}"


def describe(gain: Gain, totals: Sequence[Total], scope: str) -> str:
    rows = (
        f"{total.source}: {total.net_bytes:+,} ({counted(total.count, 'time')}; {total.baseline_bytes:,} became "
        f"{total.spent_bytes:,})"
        for total in totals
    )
    net_bytes = sum(total.net_bytes for total in totals)
    return "\n".join([*_gain_lines(gain, scope), "", f"Net bytes saved {scope}: {net_bytes:,}", *rows, METHOD])


def _gain_lines(gain: Gain, scope: str) -> list[str]:
    heading = f"Estimated net tokens that folding kept out of requests {scope}: {rough(gain.net_tokens)}"
    if gain.is_empty:
        return [heading, NO_FOLDS]
    parts = (
        f"{counted(gain.folds, 'fold')}: {rough(gain.kept_out_tokens)} kept out, less {rough(gain.rewrite_tokens)} "
        f"for cache rewrites and {rough(gain.read_back_tokens)} for read-backs"
    )
    return [heading, parts, GAIN_METHOD]
