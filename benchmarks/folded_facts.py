"""How many of the labelled facts a folded context holds with no call, against the agents' real summaries.

Each session is replayed up to its labelled point (see facts.py) and folded there, which is the worst moment to ask.
"""

import argparse
import json
import statistics
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from benchmarks.facts import Fact, Kind, load_points
from benchmarks.long_sessions import Session, load_sessions, recording
from benchmarks.snapshots import share
from ctxbox.folding import compaction, folds
from ctxbox.folding.history import History, Item, MessageKind
from ctxbox.folding.ledger import MemoryArchive
from ctxbox.folding.policy import CODEX_GATEWAY
from ctxbox.folding.replay.folded import ModReplay
from ctxbox.folding.replay.steps import CLAUDE_CODE_CLIENT, prepare


def contexts(session: Session, position: int) -> dict[str, str]:
    """What the model can see just after the point, by each method that applies to this session."""
    recorded = recording(session.name, session.entries[:position])
    if session.agent == "codex":
        history = History(each for each in recorded if isinstance(each, Item))
        fold = folds.advance(history, folds.UNFOLDED, CODEX_GATEWAY, MemoryArchive(), search_tool="", cold=True)
        prompts = _text(item for item in history.items if item.kind is MessageKind.PROMPT)
        return {
            "Codex, the gateway": _text(folds.apply(history, fold)),
            "Codex, its prompts and the index": f"{prompts}\n{compaction.archive_all(history, MemoryArchive())}",
        }
    replay = ModReplay(CLAUDE_CODE_CLIENT)
    replay.play(prepare(recorded, CLAUDE_CODE_CLIENT))
    replay.fold()
    folded = _text(replay.history.items)
    index = replay.history.step(replay.history.index_step) if replay.history.index_step else None
    without_index = _text(item for item in replay.history.items if item is not index)
    texts = {"Claude Code, a fold": folded, "Claude Code, the same without its index": without_index}
    summaries = [entry["text"] for entry in session.entries[position : position + 4] if entry["kind"] == "summary"]
    if summaries:
        texts["Claude Code, a fold where it really compacted"] = folded
        texts["Claude Code, its own summary there"] = summaries[0]
    return texts


def _text(items: Iterable[Item]) -> str:
    said = (item for item in items if item.kind is not MessageKind.THINKING)
    return "\n".join(item.text or json.dumps(item.arguments, ensure_ascii=False) for item in said)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--held-out", action="store_true", help="score the half that no rule was developed on")
    options = parser.parse_args()
    points = load_points(held_out=options.held_out)
    scored: defaultdict[str, list[tuple[Fact, str]]] = defaultdict(list)
    for session in load_sessions(options.data):
        if session.held_out == options.held_out:
            point = points[session.name]
            for method, text in contexts(session, point.position).items():
                scored[method] += [(fact, text) for fact in point.facts]
    print("| | Facts | Constraints | Stale facts without their correction | Mean size |\n|---|---|---|---|---|")
    for method, pairs in scored.items():
        cells = [
            share(fact.shown_in(text) for fact, text in pairs if fact.kind != Kind.STALE),
            share(fact.shown_in(text) for fact, text in pairs if fact.kind == Kind.CONSTRAINT),
            share(fact.misleads_in(text) for fact, text in pairs if fact.kind == Kind.STALE),
            f"{statistics.mean(map(len, {text for _, text in pairs})) / 1000:.0f} KB",
        ]
        print(f"| {method} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
