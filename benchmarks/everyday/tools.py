"""Each tool in each project and through each interface, beside the command that an agent would run without it."""

import re
from contextlib import AsyncExitStack

from benchmarks.everyday.desk import BARE_PYTHON, NOTES, PYTHON, WAYS, Row, program, script, tool

COUNTING = "print(FILE_CONTENT.count('depot'))"


async def each(desk):
    for size in ("small", "large"):
        project = getattr(desk, size)
        async with AsyncExitStack() as stack:
            clients = [await stack.enter_async_context(desk.connect(way, project)) for way in WAYS]
            cases = [await _cases(client, project) for client in clients]
            for alike in zip(*cases, strict=True):
                name, _, baseline_name, baseline, per_day = alike[0]
                *times, theirs = await desk.medians(*(case[1] for case in alike), baseline)
                for way, seconds in zip(WAYS, times, strict=True):
                    yield Row(f"{name}: {size}, {way}", seconds, baseline_name, theirs, per_day)


async def of_a_session(desk):
    developer = desk.developer()
    developer.hook("UserPromptSubmit", prompt="Where do orders ship from?")
    note = {"kind": "decision", "text": "Orders ship from the nearest depot"}
    developer.hook("PreToolUse", tool_name="mcp__ctxbox__ctx_note", tool_input=note, tool_use_id="call")
    async with developer.bridge() as client:

        async def add_note():
            result = await client.call_tool("ctx_note", note, meta={"claudecode/toolUseId": "call"})
            assert not result.is_error, result

        *times, bare = await desk.medians(add_note, tool(client, "ctx_stats", ""), BARE_PYTHON)
    yield Row("ctx_note: bridge", times[0], "`python3`", bare, 5)
    yield Row("ctx_stats: bridge", times[1], "`python3`", bare, 1)


async def _cases(client, project):
    """Each is a name, our action, the baseline's name and action, and how often it happens in a day."""
    handle = re.search(r"out_\w{16}", await script(client, f"cat {NOTES}", "out_")())[0]
    grep = program("grep", "Order 417", NOTES, cwd=project)
    return [
        (
            "ctx_execute, `git status`",
            script(client, "git status --short --branch", "##"),
            "The same on the host",
            program("git", "--no-optional-locks", "status", "--short", "--branch", cwd=project),
            10,
        ),
        (
            "ctx_execute_file",
            tool(client, "ctx_execute_file", "500", language="python", path=NOTES, code=COUNTING),
            "The same on the host",
            program(PYTHON, "-c", f"FILE_CONTENT = open('{NOTES}').read(); {COUNTING}", cwd=project),
            20,
        ),
        ("ctx_index, one file", tool(client, "ctx_index", "Indexed", path=NOTES), "`grep`", grep, 3),
        ("ctx_search", tool(client, "ctx_search", "417", queries=["order 417"]), "`grep`", grep, 25),
        ("ctx_read", tool(client, "ctx_read", "417", handle=handle, pattern="Order 417"), "`grep`", grep, 30),
    ]
