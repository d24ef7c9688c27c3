"""A conversation's first call, 3 s after its first prompt, against a later call of the same conversation.

Each round has a new user with no history, a new checkout of 1,000 files with a secret and a deny rule, the real hook,
and a real MCP client. So on a mirror, the first upload must fit in those 3 s too. "With no hooks" is the same first
call with nothing to announce it.
"""

import argparse
import asyncio
import json
import statistics
import time
import uuid

from benchmarks.execution import call, settle
from benchmarks.rig import print_table, running_server
from tests.support.developer import Developer
from tests.support.projects import commit_all, write

THINKING_SECONDS = 3
LATER_CALLS = 3
FILES = {f"src/{number // 20}/{number}.py": f"NUMBER = {number}\n" * 100 for number in range(1000)} | {
    ".gitignore": ".env\nprivate/\n",
    ".env": "TOKEN=hunter2\n",
    "private/plan.txt": "",
    ".claude/settings.json": json.dumps({"permissions": {"deny": ["Read(./private/**)"]}}),
}
WAYS = ("Host folder, `ctxbox mcp`", "Mirror, `ctxbox mcp`", "Host folder, HTTP")


async def milliseconds(action):
    started = time.perf_counter()
    printed = await action()
    elapsed = (time.perf_counter() - started) * 1000
    assert printed.strip() == "1", printed
    return elapsed


async def conversation(server, way, language, *, has_hooks):
    """The first call's time, and the later ones'."""
    user = server.user(roots=[]) if way.startswith("Mirror") else server.user()
    laptop = Developer(server.root / uuid.uuid4().hex, user.url, user.token)
    commit_all(write(laptop.project, FILES))
    async with user.http(laptop.project) if way.endswith("HTTP") else laptop.bridge() as client:
        await client.list_tools()
        await settle()
        if not has_hooks:
            return await milliseconds(call(client, language)), []
        await asyncio.to_thread(laptop.hook, "SessionStart", source="startup")
        prompting = asyncio.to_thread(laptop.hook, "UserPromptSubmit", prompt="How many modules are there?")
        await asyncio.gather(prompting, asyncio.sleep(THINKING_SECONDS))
        first = await milliseconds(call(client, language))
        later = []
        for _ in range(LATER_CALLS):
            await settle()
            later.append(await milliseconds(call(client, language)))
        return first, later


async def row(server, way, language, rounds):
    unannounced, _ = await conversation(server, way, language, has_hooks=False)
    times = [await conversation(server, way, language, has_hooks=True) for _ in range(rounds)]
    first = statistics.median(first for first, _ in times)
    later = statistics.median(each for _, later in times for each in later)
    return [way, language, f"{first:.1f}", f"{later:.1f}", f"{first / later:.2f}x", f"{unannounced / later:.0f}x"]


async def main(rounds):
    with running_server() as server:
        await conversation(server, WAYS[1], "python", has_hooks=False)  # a server's own first call loads its modules
        rows = [await row(server, way, language, rounds) for way in WAYS for language in ("python", "shell")]
    print_table(["Median ms", "Language", "First call", "Later", "Ratio (target: 2x)", "With no hooks, once"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    asyncio.run(main(parser.parse_args().rounds))
