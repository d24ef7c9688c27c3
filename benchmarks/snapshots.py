"""What the snapshot and the recap hold of the facts that the work needed, and what building them costs.

Each long session is played through the hook, the adapters and extraction up to its labelled point (see facts.py).
The baseline is the user's latest prompts, verbatim, in the same number of bytes. Only totals are printed.
"""

import argparse
import re
import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path

from benchmarks import payloads
from benchmarks.facts import Fact, Kind, load_points
from benchmarks.long_sessions import Session, load_sessions
from benchmarks.parallel_sessions import LANGUAGES, load_parallel
from ctxbox.base.text import RESULT_LIMIT_BYTES, head, size
from ctxbox.routing.replies import tightened
from ctxbox.sessions.compactor import SNAPSHOT_LIMIT_BYTES, compact
from ctxbox.sessions.events import Category, Event
from ctxbox.sessions.recap import recap
from ctxbox.sessions.sentences import without_injected

_TAG = re.compile(r"<[^<>]+>\n?")
_ESCAPE_OR_SPEAKER = re.compile(r"&\w+;|(?:^|(?<=>))(?:agent|user|subagent): ", re.MULTILINE)
_NO_LIMIT_BYTES = 2**30


@dataclass(frozen=True)
class Case:
    facts: list[Fact]
    prompts: list[str]
    events: list[Event]
    snapshot: str


def play(session: Session, position: int, facts: list[Fact]) -> Case:
    events = payloads.record(session, position)
    prompts = [without_injected(text) for text in payloads.typed_prompts(session.entries[:position]).values()]
    return Case(facts, prompts, events, compact(tightened(events)))


def long_cases(data: Path, *, held_out: bool) -> list[Case]:
    points = load_points(held_out=held_out)
    sessions = [session for session in load_sessions(data) if session.held_out == held_out]
    return [play(session, points[session.name].position, points[session.name].facts) for session in sessions]


def latest_prompts(case: Case, limit_bytes: int) -> str:
    """Newest first until the room is gone; the oldest of them keeps its start."""
    return head("\n".join(reversed(case.prompts)), limit_bytes)


METHODS: dict[str, Callable[[Case], str]] = {
    "Snapshot, 2 KB": lambda case: case.snapshot,
    "Latest prompts, 2 KB": lambda case: latest_prompts(case, SNAPSHOT_LIMIT_BYTES),
    "Snapshot and recap, 10 KB": lambda case: f"{case.snapshot}\n{recap(case.events)}",
    "Latest prompts, 10 KB": lambda case: latest_prompts(case, SNAPSHOT_LIMIT_BYTES + RESULT_LIMIT_BYTES),
}


def share(results: Iterable[bool]) -> str:
    found = list(results)
    return f"{sum(found)}/{len(found)} ({sum(found) / len(found):.0%})" if found else "none"


def print_recall(title: str, cases: list[Case]) -> None:
    print(f"\n| {title} | Facts | Constraints | Findings | Stale facts shown | Without their correction |")
    print("|---|---|---|---|---|---|")
    for name, method in METHODS.items():
        pairs = [(fact, text) for case in cases for text in [method(case)] for fact in case.facts]
        stale = [(fact, text) for fact, text in pairs if fact.kind == Kind.STALE]
        cells = [
            share(fact.shown_in(text) for fact, text in pairs if fact.kind != Kind.STALE),
            share(fact.shown_in(text) for fact, text in pairs if fact.kind == Kind.CONSTRAINT),
            share(fact.shown_in(text) for fact, text in pairs if fact.kind == Kind.FINDING),
            share(fact.shown_in(text) for fact, text in stale),
            share(fact.misleads_in(text) for fact, text in stale),
        ]
        print(f"| {name} | {' | '.join(cells)} |")


def print_deleted(cases: list[Case]) -> None:
    """A constraint that is only short of room comes back when the limit is lifted. A deleted one does not."""
    deleted = []
    for case in cases:
        unlimited = recap(case.events, limit_bytes=_NO_LIMIT_BYTES)
        typed = [fact for fact in case.facts if fact.kind == Kind.CONSTRAINT and fact.shown_in("\n".join(case.prompts))]
        deleted += [not fact.shown_in(unlimited) for fact in typed]
    print(f"\nConstraints that the user typed and no amount of room brings back: {share(deleted)}")


def print_markup(cases: list[Case]) -> None:
    snapshots = [case.snapshot for case in cases]
    total = sum(map(size, snapshots))
    tags = [size("".join(_TAG.findall(text))) for text in snapshots]
    labels = sum(size("".join(_ESCAPE_OR_SPEAKER.findall(text))) for text in snapshots)
    opening = sum(size(_TAG.sub("", text.partition("\n")[0])) for text in snapshots)
    worst = max(tag_bytes / size(text) for tag_bytes, text in zip(tags, snapshots, strict=True))
    print(f"Bytes: at most {max(map(size, snapshots))}. Tags: {sum(tags) / total:.1%}, at worst {worst:.1%}.", end=" ")
    print(f"Escapes and speakers' names: {labels / total:.1%}. The opening line: {opening / total:.1%}.")


def lengthened(events: list[Event], count: int) -> list[Event]:
    """The same mix, with every text and key made distinct: repeats would be cheaper."""
    return [
        replace(event, text=f"{event.text} {number}", key=_distinct_key(event, number))
        for number, event in enumerate(islice(cycle(events), count))
    ]


def _distinct_key(event: Event, number: int) -> str:
    return f"{event.key} {number}" if event.key and event.category != Category.TASK else event.key


def cpu_milliseconds(build: Callable[[list[Event]], str], events: list[Event]) -> float:
    times = []
    for _ in range(7):
        started = time.process_time()
        build(events)
        times.append(time.process_time() - started)
    return statistics.median(times) * 1000


def print_scaling(cases: list[Case]) -> None:
    print("\n| Events | Snapshot, CPU ms | Recap, CPU ms |\n|---|---|---|")
    for count in (1000, 10_000, 100_000):
        events = lengthened([event for case in cases for event in case.events], count)
        print(f"| {count:,} | {cpu_milliseconds(compact, events):.0f} | {cpu_milliseconds(recap, events):.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds long-sessions/")
    parser.add_argument("--held-out", action="store_true", help="score the half that no rule was developed on")
    arguments = parser.parse_args()
    cases = long_cases(arguments.data, held_out=arguments.held_out)
    print_recall("Held-out half" if arguments.held_out else "Development half", cases)
    print_deleted(cases)
    print_markup(cases)
    if not arguments.held_out:
        for language in LANGUAGES:
            parallel = [play(session, len(session.entries), facts) for session, facts in load_parallel(language)]
            print_recall(f"Model-written, {language}", parallel)
        print_scaling(cases)


if __name__ == "__main__":
    main()
