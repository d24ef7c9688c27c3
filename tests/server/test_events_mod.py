"""In the real Claude Code, a mod carries tool calls to a hook that stays. Each is recorded once, come what may."""

import json
import subprocess

import pytest

from tests.support.developer import Developer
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


def test_the_mod_describes_a_call_as_claude_code_does_after_a_cd_and_in_subagents(developer):
    write(developer.project, {"src/cart.py": ""})
    developer.run("git", "add", ".")
    developer.run("git", "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "Start")
    developer.run("ctxbox", "init", "--agent", "claude-code")
    watch_hook(developer, 'tee -a "$HOME/carried" | real-hook "$@"; exit')
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": 'cat >> "$HOME/given"'}]}]}
    write(developer.project, {".claude/settings.local.json": json.dumps({"hooks": hooks})})
    agent = ClaudeCode(developer)
    task = {"description": "look", "prompt": "Look", "run_in_background": False}
    agent.run(
        "Look around",
        *(agent.shell("cd src"), agent.shell("ls")),
        *(Call("Agent", task | {"subagent_type": "Explore"}), agent.shell("ls -a"), Say("Seen.")),
        *(Call("Agent", task | {"isolation": "worktree"}), agent.shell("ls -l"), Say("Seen.")),
        Say("Done."),
    )
    given = [json.loads(line) for line in (developer.home / "given").read_text().splitlines()]
    carried = [json.loads(line.partition("\0")[2]) for line in (developer.home / "carried").read_text().splitlines()]
    carried = [event for event in carried if event["hook_event_name"] == "PreToolUse"]
    keys = ["hook_event_name", "session_id", "cwd", "agent_id", "agent_type", "tool_name", "tool_use_id", "tool_input"]
    assert len(given) == 4 and carried == [{key: event[key] for key in keys if key in event} for event in given]


def test_a_hook_that_stays_reads_the_rules_anew_and_outlives_a_bad_event(tmp_path):
    developer = Developer(tmp_path, "http://127.0.0.1:9")
    call = {"tool_name": "Bash", "tool_input": {"command": "cat plans.txt"}, "cwd": str(developer.project)}
    command = [developer.bin / "ctxbox-hook", "--stay", "claude-code"]
    with subprocess.Popen(command, env=developer.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as hook:

        def fail_with(error, garbage=""):
            event = call | {"hook_event_name": "PostToolUseFailure", "session_id": "s", "error": error}
            hook.stdin.write(f"{developer.project}\0{garbage}{json.dumps(event)}\n".encode())
            hook.stdin.flush()
            assert json.loads(hook.stdout.readline()) == {}

        write(developer.project, {"plans.txt": "x"})
        fail_with("unparsable", garbage="}")
        fail_with("the first plan")
        write(developer.project, {".ctxbox.toml": 'hide = ["plans.txt"]'})
        fail_with("the second plan")
        write(developer.project, {".ctxbox.toml": "enabled = false"})
        fail_with("the third plan")
    first, second = (file.read_text() for file in developer.spooled())
    assert "the first plan" in first and "the second plan" not in second
