"""What being wired costs an agent: under the real clients, on a scripted model, and for the hook's program alone."""

import itertools
import json
import statistics
import time

from benchmarks.everyday.desk import BARE_PYTHON, NOTES, NOTES_TEXT, Row
from tests.support.payloads import recorded
from tests.support.projects import write
from tests.support.real_agents import ClaudeCode, Codex, Say

TOOL_CALLS_A_DAY = 600
BUILD_LOG = "".join(f"[{n}] fetching https://example.com/pkg{n}: cache key {n:08x} passed\n" for n in range(480))


async def delay(desk):
    """The time from one model request to the next, with a quick shell command between them, wired less unwired."""
    for title, kind in (("Claude Code", ClaudeCode), ("Codex", Codex)):
        plain = desk.developer()
        wired = desk.developer()
        wired.run("ctxbox", "init", "--agent", kind.name)
        without, with_hooks = (_seconds_per_call(kind, developer, desk.rounds * 7) for developer in (plain, wired))
        (bare,) = await desk.medians(BARE_PYTHON)
        case = f"What being wired adds to a tool call in {title}"
        yield Row(case, with_hooks - without, "`python3`", bare, TOOL_CALLS_A_DAY, 1)


def _seconds_per_call(kind, developer, calls):
    asked_at = []

    class Timed(kind):
        def _events(self, *arguments):
            asked_at.append(time.perf_counter())
            return super()._events(*arguments)

    write(developer.project, {NOTES: NOTES_TEXT})
    agent = Timed(developer)
    steps = [agent.shell(f"grep 'Order {number} ' {NOTES}") for number in range(calls)]
    requests = agent.run("Look up these orders.", *steps, Say("Done."))
    assert f"Order {calls - 1} was shipped" in requests[-1]
    return statistics.median(later - earlier for earlier, later in itertools.pairwise(asked_at))


async def hook(desk):
    developer = desk.developer()
    result = recorded("claude-code", "PostToolUse")
    for name, event, per_day in (
        ("a prompt", recorded("claude-code", "UserPromptSubmit"), 60),
        ("a tool's result", result, TOOL_CALLS_A_DAY),
        ("a result of 30 KB", result | {"tool_response": {"stdout": BUILD_LOG}}, 30),
        ("a snapshot", recorded("claude-code", "UserPromptSubmit", hook_event_name="SessionStart", source="resume"), 8),
    ):
        sent = json.dumps(event | {"cwd": str(developer.project)})

        async def run(sent=sent):
            developer.run("ctxbox-hook", "claude-code", input=sent)

        ours, bare = await desk.medians(run, BARE_PYTHON)
        yield Row(f"`ctxbox-hook` on {name}", ours, "`python3`", bare, per_day, 4)
