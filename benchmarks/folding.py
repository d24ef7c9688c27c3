"""How much longer a session gets with folding, and at what cost, against the agent's own compaction.

No model is called: both sides replay the same recorded calls. Sessions of one agent and repository are chained, once
from each of them, because none is long enough by itself to fill a folded context.
"""

import argparse
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.long_sessions import Session, load_sessions, recording
from ctxbox.folding.history import Item, MessageKind
from ctxbox.folding.recording import Recorded
from ctxbox.folding.replay.alone import Accounts, Replay
from ctxbox.folding.replay.folded import ArchiveReplay, GatewayReplay, ModReplay
from ctxbox.folding.replay.steps import CLAUDE_CODE_CLIENT, CODEX_CLIENT, Client, Part, Step, prepare

BILLED_CALLS = 650
LONGEST = 15  # times the agent's own length; a chain is stopped there
CALLS_PER_SCREENSHOT = 33
SMALL_WINDOW = replace(CLAUDE_CODE_CLIENT, compacts_at_tokens=167_000)

Chain = list[list[Step]]


def chains_of(sessions: list[Session], client: Client, *, screenshots: bool = False) -> list[Chain]:
    groups = defaultdict(list)
    for session in sorted(sessions, key=lambda session: session.entries[0]["time"]):
        recorded = recording(session.name, session.entries)
        groups[session.repository].append(prepare(_with_screenshots(recorded) if screenshots else recorded, client))
    return [group[start:] + group[:start] for group in groups.values() for start in range(len(group))]


def endless(chain: Chain) -> Iterator[Step]:
    """One session after the other, and then again. No notice or call of one round equals one of another."""
    for lap in range(1000):
        for step in (step for steps in chain for step in steps):
            if not isinstance(step, Part):
                yield step
            elif step.item.kind is MessageKind.NOTICE:
                yield replace(step, item=replace(step.item, text=f"{step.item.text}{lap}"))
            else:
                yield replace(step, item=replace(step.item, call_id=step.item.call_id and f"{step.item.call_id}-{lap}"))


def _with_screenshots(recorded: list[Recorded]) -> list[Recorded]:
    """Three in 100 calls: two in results, and one in the next prompt."""
    changed = []
    results = 0
    owed = 0
    for each in recorded:
        if isinstance(each, Item) and each.kind is MessageKind.RESULT:
            results += 1
            if results % (3 * CALLS_PER_SCREENSHOT) == 2 * CALLS_PER_SCREENSHOT:
                owed += 1
            elif results % CALLS_PER_SCREENSHOT == 0:
                each = replace(each, images=("image/png",))
        elif isinstance(each, Item) and each.kind is MessageKind.PROMPT:
            each = replace(each, images=("image/png",) * owed)
            owed = 0
        changed.append(each)
    return changed


def costs(pairs: list[tuple[Accounts, Accounts]]) -> str:
    alone, folded = zip(*pairs, strict=True)
    bills = [ours.bill / theirs.bill for theirs, ours in pairs]

    def rate(side: tuple[Accounts, ...], name: str) -> float:
        return 100 * sum(getattr(each, name) for each in side) / sum(each.calls for each in side)

    return (
        f"bill {statistics.mean(bills):.3f}x (worst {max(bills):.2f}x); per 100 calls: "
        f"{rate(folded, 'read_backs'):.2f} read-backs (alone {rate(alone, 'read_backs'):.1f}), "
        f"{rate(folded, 'folds'):.1f} folds"
    )


def _print_lengths(chains: list[Chain], client: Client, folding: Callable[[Client], Replay]) -> None:
    lengths = []
    unrefused = []
    own_lengths = []
    for chain in chains:
        own = Replay(client).play(endless(chain), until_summary=True).summaries[0]
        folded = folding(client).play(endless(chain), calls=LONGEST * own, until_summary=True)
        own_lengths.append(own)
        lengths.append(min(folded.calls / own, LONGEST))
        unrefused.append(min([lengths[-1], *(calls / own for calls in folded.refusals)]))
    print(
        f"  calls before a summary: {statistics.mean(lengths):.1f}x of {statistics.mean(own_lengths):.0f}, least "
        f"{min(lengths):.1f}x; {lengths.count(LONGEST)} of {len(chains)} chains stopped at {LONGEST}x\n"
        f"  before a fold is refused: {statistics.mean(unrefused):.1f}x, least {min(unrefused):.1f}x"
    )


def _print_costs(chains: list[Chain], client: Client, folding: Callable[[Client], Replay]) -> None:
    pairs = [
        (
            Replay(client).play(endless(each), calls=BILLED_CALLS),
            folding(client).play(endless(each), calls=BILLED_CALLS),
        )
        for each in chains
    ]
    print(f"  over {BILLED_CALLS} calls: {costs(pairs)}")
    print(f"  unchained: {costs([(Replay(client).play(each[0]), folding(client).play(each[0])) for each in chains])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--held-out", action="store_true", help="replay the half that no rule was developed on")
    parser.add_argument("--no-lengths", action="store_true", help="skip the slow part")
    options = parser.parse_args()
    sessions = [session for session in load_sessions(options.data) if session.held_out == options.held_out]
    claude_code = [session for session in sessions if session.agent == "claude-code"]
    plain = chains_of(claude_code, CLAUDE_CODE_CLIENT)
    screenshots = chains_of(claude_code, CLAUDE_CODE_CLIENT, screenshots=True)
    codex = chains_of([session for session in sessions if session.agent == "codex"], CODEX_CLIENT)
    rows = [
        ("Claude Code, the mod, against 367,000", plain, CLAUDE_CODE_CLIENT, ModReplay),
        ("The same, with screenshots", screenshots, CLAUDE_CODE_CLIENT, ModReplay),
        ("Claude Code, the mod, against 167,000", plain, SMALL_WINDOW, ModReplay),
        ("The same, with screenshots", screenshots, SMALL_WINDOW, ModReplay),
        ("Codex, archive and restore", codex, CODEX_CLIENT, ArchiveReplay),
        ("Codex, the gateway", codex, CODEX_CLIENT, GatewayReplay),
    ]
    for title, chains, client, folding in rows:
        print(title, flush=True)
        if not options.no_lengths:
            _print_lengths(chains, client, folding)
        _print_costs(chains, client, folding)


if __name__ == "__main__":
    main()
