"""Draws the README's picture: the size of a replayed session's context, with ctxbox and without.

It takes the held-out chain whose bill is the median one, so that the picture is typical of `benchmarks.folding`.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from benchmarks.folding import BILLED_CALLS, Chain, chains_of, endless
from benchmarks.long_sessions import load_sessions
from ctxbox.folding.replay.alone import Replay
from ctxbox.folding.replay.folded import ModReplay
from ctxbox.folding.replay.steps import CLAUDE_CODE_CLIENT, Send, Step

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "context.svg"
WIDTH, HEIGHT = 860, 360
LEFT, RIGHT, TOP, BOTTOM = 72, 836, 74, 310
MOST_TOKENS = 400_000
ALONE, FOLDED, INK = "#b3541e", "#1a6fb5", "#444"

Sizes = list[tuple[int, float]]  # the calls so far, and the context's tokens


def play(replay: Replay, chain: Chain) -> Sizes:
    """Replay the chain, and note the size of each request."""
    sizes = []

    def steps() -> Iterator[Step]:
        for step in endless(chain):
            yield step
            if isinstance(step, Send):
                sizes.append((replay.accounts.calls, replay.tokens))

    replay.play(steps(), calls=BILLED_CALLS)
    return sizes


def x_of(calls: float) -> int:
    return round(LEFT + (RIGHT - LEFT) * calls / BILLED_CALLS)


def y_of(tokens: float) -> int:
    return round(BOTTOM - (BOTTOM - TOP) * tokens / MOST_TOKENS)


def label(x: int, y: int, text: str, *, anchor: str = "start", colour: str = INK, size: int = 13) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}" font-size="{size}">{text}</text>'


def curve(sizes: Sizes, colour: str) -> str:
    points = " ".join(f"{x_of(calls)},{y_of(tokens)}" for calls, tokens in sizes)
    return f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2" stroke-linejoin="round"/>'


def axes() -> Iterator[str]:
    for tokens in range(0, MOST_TOKENS + 1, 100_000):
        yield f'<path d="M{LEFT} {y_of(tokens)}H{RIGHT}" stroke="#ddd"/>'
        yield label(LEFT - 8, y_of(tokens) + 4, f"{tokens:,}", anchor="end")
    for calls in range(0, BILLED_CALLS, 100):
        yield label(x_of(calls), BOTTOM + 18, str(calls), anchor="middle")
    yield label((LEFT + RIGHT) // 2, BOTTOM + 40, "Tool calls", anchor="middle")


def draw(alone: Sizes, folded: Sizes) -> str:
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif">',
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="#fff"/>',
        label(LEFT, 26, "Tokens in Claude Code's context, in a replay of recorded sessions", size=16),
        label(LEFT, 52, "— Without ctxbox: each drop is a summary", colour=ALONE, size=14),
        label(LEFT + 330, 52, "— With ctxbox: each drop is a fold, which can be read back", colour=FOLDED, size=14),
        *axes(),
        curve(alone, ALONE),
        curve(folded, FOLDED),
        "</svg>",
    ]
    return "\n".join(parts) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    sessions = [each for each in load_sessions(parser.parse_args().data) if each.held_out]
    runs = []
    for chain in chains_of([each for each in sessions if each.agent == "claude-code"], CLAUDE_CODE_CLIENT):
        alone = Replay(CLAUDE_CODE_CLIENT)
        folded = ModReplay(CLAUDE_CODE_CLIENT)
        picture = draw(play(alone, chain), play(folded, chain))
        runs.append((folded.accounts.bill / alone.accounts.bill, picture))
    bill, picture = sorted(runs)[len(runs) // 2]
    PICTURE.write_text(picture, encoding="utf-8")
    print(f"Wrote {PICTURE}. That chain's bill is {bill:.2f}x.")


if __name__ == "__main__":
    main()
