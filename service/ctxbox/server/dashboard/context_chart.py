"""Lays out a session's context, request by request. Positions are percentages, as in `chart`."""

from collections.abc import Sequence
from dataclasses import dataclass

from ctxbox.folding.gain.conversations import ContextSize
from ctxbox.server.dashboard.chart import round_step

_MAX_GRID_STEPS = 4
_TIME_LABELS = 4


@dataclass(frozen=True)
class ContextChart:
    with_folding: str  # the points of a line
    without_folding: str
    folds: Sequence[tuple[ContextSize, float, float]]  # each with its x and y
    labels: Sequence[tuple[ContextSize, float]]
    grid: Sequence[tuple[int, float]]  # a number of tokens, and its distance from the top
    latest: ContextSize


def lay_out_context(sizes: Sequence[ContextSize]) -> ContextChart | None:
    """Requests are spaced evenly, so that a night's pause takes no room."""
    if len(sizes) < 2:
        return None
    highest = max(1, *(size.sent_tokens + size.kept_out_tokens for size in sizes))
    step = round_step(highest / _MAX_GRID_STEPS)
    top = -(-highest // step) * step

    def y(tokens: int) -> float:
        return round(100 - 100 * tokens / top, 2)

    placed = [(size, round(100 * number / (len(sizes) - 1), 2)) for number, size in enumerate(sizes)]
    labelled = {len(sizes) * (2 * part + 1) // (2 * _TIME_LABELS) for part in range(_TIME_LABELS)}
    return ContextChart(
        with_folding=" ".join(f"{x},{y(size.sent_tokens)}" for size, x in placed),
        without_folding=" ".join(f"{x},{y(size.sent_tokens + size.kept_out_tokens)}" for size, x in placed),
        folds=[(size, x, y(size.sent_tokens)) for size, x in placed if size.is_fold],
        labels=[placed[number] for number in sorted(labelled)],
        grid=[(tokens, y(tokens)) for tokens in range(top, -1, -step)],
        latest=sizes[-1],
    )
