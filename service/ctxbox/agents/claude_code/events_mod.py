"""The mod that carries the events of tool calls, and the guard that keeps the settings' hooks from repeating them.

It is a plugin of its own, so that a Claude Code that cannot load it still folds.

The hooks in the settings take over if the program dies, and wherever the mod does not load. Sending hooks to
`ctxbox mcp` as `mcp_tool` calls would be quick too, but has no such fallback once the MCP server has died.
"""

import json
from importlib import resources

from ctxbox.agents.claude_code import CARRIED_EVENTS, CARRIED_VARIABLE
from ctxbox.agents.claude_code.folding.installing import plugin_files
from ctxbox.agents.contract import OwnFile, Programs

NAME = "ctxbox-events"

# While the mod carries this session's events, sh reads the event and ends before Python starts. PowerShell takes the
# whole for an unset variable, and goes on to the hook, which makes the same check.
_IS_CARRIED = f"test x${CARRIED_VARIABLE} = x$CLAUDE_CODE_SESSION_ID"
_GUARD = f"${{{CARRIED_VARIABLE}:+eval '{_IS_CARRIED} && exec cat >/dev/null'}} ; "
GUARDS = dict.fromkeys(CARRIED_EVENTS, _GUARD)


def mod_files(programs: Programs) -> tuple[OwnFile, ...]:
    source = resources.files(__package__).joinpath("events_mod.js").read_text(encoding="utf-8")
    source = source.replace('PROGRAM = "ctxbox-hook"', f"PROGRAM = {json.dumps(programs.hook)}")
    description = "Hands tool calls to ctxbox's hook without starting a program for each"
    return plugin_files(f".claude/skills/{NAME}", NAME, description, source)
