"""In the real Claude Code, a mod carries tool calls to a hook that stays. Each is recorded once, come what may."""

import json

import pytest

from tests.support.projects import write
from tests.support.real_agents import Call, ClaudeCode, Say
from tests.support.server import eventually


def watch_hook(developer, on_stay=":"):
    """Wraps the hook in a script, and returns the file that lists its starts."""
    hook, starts = developer.bin / "ctxbox-hook", developer.home / "starts"
    hook.rename(developer.bin / "real-hook")
    hook.write_text(
        f'#!/bin/sh\nif [ "$1" = --stay ]; then echo $$ > "$HOME/pid"; {on_stay}; exec real-hook "$@"; fi\n'
        f'tee -a "{starts}" | real-hook "$@"\n'
    )
    hook.chmod(0o755)
    return starts


def recorded(developer, agent, word):
    eventually(lambda: not developer.spooled())
    return sorted(event["text"] for event in developer.events(agent.session) if word in event["text"])


def creations(agent, *names):
    first, *others = (agent.create(f"{name}_made.txt", "x") for name in names)
    return Call(first.tool, first.arguments, beside=tuple(others))


def test_no_tool_call_starts_the_hook_and_the_users_own_hooks_still_run(developer):
    developer.run("ctxbox", "init", "--agent", "claude-code")
    starts = watch_hook(developer)
    theirs = json.dumps({"hookSpecificOutput": {"hookEventName": "PostToolUse", "additionalContext": "Run the linter"}})
    hooks = {"PostToolUse": [{"hooks": [{"type": "command", "command": f"echo '{theirs}'"}]}]}
    write(developer.project, {".claude/settings.local.json": json.dumps({"hooks": hooks})})
    agent = ClaudeCode(developer)
    requests = agent.run(
        "Make the files",
        creations(agent, "a", "b"),
        agent.shell("echo 'TypeError: cart is undefined'; exit 1"),
        Call("Agent", {"description": "help", "prompt": "Make c", "run_in_background": False}),
        creations(agent, "c"),
        Say("Made."),
        Say("Done."),
    )
    assert "Run the linter" in requests[1]
    assert len(recorded(developer, agent, "_made.txt")) == 3 and recorded(developer, agent, "cart is undefined")
    assert "UserPromptSubmit" in starts.read_text() and "ToolUse" not in starts.read_text()


@pytest.mark.parametrize("fault", ["the program dies", "the program is an older release", "the mod does not load"])
def test_the_hooks_in_the_settings_take_over(fault, developer):
    developer.run("ctxbox", "init", "--agent", "claude-code")
    starts = watch_hook(developer, "echo usage >&2; exit" if "older" in fault else ":")
    agent = ClaudeCode(developer, trusted="load" not in fault)
    kill = agent.shell('kill -9 "$(cat "$HOME/pid")"' if "dies" in fault else "true")
    requests = agent.run("Make the files", creations(agent, "a"), kill, creations(agent, "b"), Say("Done."))
    assert len(recorded(developer, agent, "_made.txt")) == 2
    assert "b_made.txt" in starts.read_text() and ("a_made.txt" in starts.read_text()) == ("dies" not in fault)
    assert "hook error" not in requests[-1]
