"""Running scripts: one, a batch, several at once, with slow imports, and a conversation's first."""

import asyncio
import json
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.everyday.desk import BARE_PYTHON, NOTES, Row, program, script, tool
from benchmarks.rig import seconds_of
from tests.support.projects import commit_all, write

BURST = 5
THINKING_SECONDS = 3
QUICK_COMMANDS = [
    *("ls", "pwd", f"wc -l {NOTES}", f"head -3 {NOTES}", f"tail -3 {NOTES}", f"grep -c depot {NOTES}"),
    *("ls src | wc -l", 'find src -name "*7.py"', "head -1 src/module1.py", "echo finished"),
]
IMPORTING = {
    "pandas": f"import pandas\nprint(len(pandas.read_csv('{NOTES}', header=None)))",
    "DuckDB": f"import duckdb\nprint(duckdb.sql(\"SELECT count(*) FROM read_csv('{NOTES}', header=0)\").fetchone())",
}
NEW_PROJECT = {f"src/{number // 20}/{number}.py": f"NUMBER = {number}\n" * 100 for number in range(1000)} | {
    ".gitignore": ".env\nprivate/\n",
    ".env": "TOKEN=hunter2\n",
    "private/plan.txt": "",
    ".claude/settings.json": json.dumps({"permissions": {"deny": ["Read(./private/**)"]}}),
}


def one_line(client):
    return script(client, "print(1)", "1\n", "python")


async def warm(desk):
    user = desk.mounting_user
    for way, connect in (("the bridge", user.bridge), ("HTTP", user.http)):
        async with connect(desk.small, "legacy") as old, connect(desk.small) as new:
            *ours, bare = await desk.medians(one_line(old), one_line(new), BARE_PYTHON, rounds=desk.rounds * 3)
        for year, seconds in zip((2025, 2026), ours, strict=True):
            yield Row(f"One line of Python through {way}, {year} protocol", seconds, "`python3`", bare, 60, 0.5)


async def batch(desk):
    for way in ("bridge, mounted", "bridge, mirrored"):
        async with desk.connect(way, desk.small) as client:
            batched = tool(client, "ctx_batch_execute", "\nfinished", commands=QUICK_COMMANDS)
            ours, theirs = await desk.medians(batched, script(client, "\n".join(QUICK_COMMANDS), "finished"))
        yield Row(f"A batch of 10 quick commands: {way}", ours, "The same in one script", theirs, 15, 2)


async def burst(desk):
    """The user has made such bursts before. The baseline is the sum of five calls, each on an idle machine."""
    async with desk.server.user().bridge(desk.small) as client:
        call = one_line(client)

        async def at_once():
            await asyncio.gather(*(call() for _ in range(BURST)))

        async def back_to_back():
            for _ in range(BURST):
                await call()

        for name, action in (("back to back", back_to_back), ("at once", at_once)):
            ours, paced = await desk.medians(action, call, warm_ups=2)
            yield Row(f"Five calls {name}", ours, "Five paced calls", paced * BURST, 10, 2)


async def libraries(desk):
    folder = Path(sys.prefix, "benchmark-libraries")
    if not folder.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", f"--target={folder}"]
        subprocess.run([*pip, "pandas>=2.2,<3", "duckdb>=1.3,<2"], check=True)
    async with desk.server.user().bridge(desk.small) as client:
        for name, code in IMPORTING.items():
            host = program(sys.executable, "-c", code, cwd=desk.small, env={"PYTHONPATH": str(folder)})
            ours, theirs = await desk.medians(script(client, code, "500", "python"), host, warm_ups=2)
            yield Row(f"A script that imports {name}", ours, "The same on the host", theirs, 15, 0.5)


async def first_call(desk):
    """A new user and a new checkout of 1,000 files. The call comes 3 s after the first prompt."""
    for way, grant in (("mounted", {}), ("mirrored", {"roots": []})):
        times = [await _conversation(desk, desk.server.user(**grant)) for _ in range(2)]
        first, later = map(statistics.mean, zip(*times, strict=True))
        yield Row(f"A conversation's first call, {way}", first, "A later one", later, 8, 2)


async def _conversation(desk, user):
    laptop = desk.developer(user)
    commit_all(write(laptop.project, NEW_PROJECT))
    laptop.run("ctxbox", "init", "--agent", "other")  # without it, a first upload waits for a call
    async with laptop.bridge() as client:
        await client.list_tools()
        await asyncio.to_thread(laptop.hook, "SessionStart", source="startup")
        prompting = asyncio.to_thread(laptop.hook, "UserPromptSubmit", prompt="How many modules are there?")
        await asyncio.gather(prompting, asyncio.sleep(THINKING_SECONDS))
        first = await seconds_of(one_line(client))
        (later,) = await desk.medians(one_line(client), warm_ups=0)
    return first, later
