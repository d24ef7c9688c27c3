"""What a developer's day with ctxbox costs: each feature, through each interface, beside what they would do instead.

Every row is a ratio of two medians from this run. The two are timed in turn, each after the machine has gone idle.
The last table ranks the rows by the seconds that they are over their target in one working day. The day is stated
in that table: how often each thing happens to a developer who works that one way.
"""

import argparse
import asyncio
import sys
import tempfile
import time
import traceback
from pathlib import Path

from benchmarks.everyday import agents, commands, mirrors, outputs, scripts, tools
from benchmarks.everyday.desk import Desk
from benchmarks.rig import print_table, running_server

WORST_SHOWN = 15
PARTS = {  # those that leave the server indexing come last
    "warm": scripts.warm,
    "batch": scripts.batch,
    "burst": scripts.burst,
    "libraries": scripts.libraries,
    "first-call": scripts.first_call,
    "agents": agents.delay,
    "hook": agents.hook,
    "commands": commands.each,
    "mirror": mirrors.large,
    "mirror-100k": mirrors.huge,
    "tools": tools.each,
    "session": tools.of_a_session,
    "output": outputs.long_output,
    "index": outputs.index_again,
}


async def measure(desk, names):
    """Returns the rows, and the names of the parts that failed."""
    rows = []
    failed = []
    for name in names:
        started = time.monotonic()
        try:
            async for row in PARTS[name](desk):
                print(*row.cells(), sep=" | ", file=sys.stderr)
                rows.append(row)
        except Exception:
            traceback.print_exc()
            failed.append(name)
        print(f"[{name} took {time.monotonic() - started:.0f} s]", file=sys.stderr)
    return rows, failed


def report(rows):
    print_table(["Case", "ctxbox, ms", "Baseline", "Its ms", "Ratio", "Target"], [row.cells() for row in rows])
    gaps = sorted((row for row in rows if row.daily_gap), key=lambda row: row.daily_gap, reverse=True)
    print_table(
        ["The worst gaps", "Times a day", "Seconds a day over the target"],
        [(row.case, row.per_day, f"{row.daily_gap:.1f}") for row in gaps[:WORST_SHOWN]],
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.everyday", description=__doc__)
    parser.add_argument("large", type=Path, help="a large git checkout, which is cloned and not changed")
    parser.add_argument("--only", action="append", choices=PARTS, metavar="NAME", help=f"any of: {', '.join(PARTS)}")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--patience", type=float, default=2, help="the most seconds to wait for an idle machine")
    options = parser.parse_args()
    with running_server() as server, tempfile.TemporaryDirectory() as scratch:
        desk = Desk(server, options.large.resolve(), Path(scratch), options.rounds, options.patience)
        rows, failed = asyncio.run(measure(desk, options.only or PARTS))
    report(rows)
    if failed:
        sys.exit(f"These parts failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
