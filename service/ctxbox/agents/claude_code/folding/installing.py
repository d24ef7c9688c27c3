"""The mod's files, and the permissions that it needs."""

import json
from importlib import resources

from ctxbox.agents.claude_code.folding import READ_TOOL, SEARCH_TOOL
from ctxbox.agents.contract import Item, OwnFile, Programs
from ctxbox.agents.launching import SCRIPT_MARK

NAME = "ctxbox-fold"
FOLDER = f".claude/skills/{NAME}"  # in a project or under `~`; where there are both, Claude Code loads the user's alone

EXPLANATION = """\
Folding is on. When its context fills, Claude Code keeps your prompts and the newest work, and moves older tool calls
to the ctxbox server, in place of writing a summary. It does so sooner than it would summarise.
  Stored on the server: those calls, their results (file contents and command output) and the agent's replies,
  without secrets and hidden files. They last as long as the session does, and `ctxbox purge` erases them.
  Allowed without asking: ctx_read and ctx_search, with which the agent reads them back.
  To turn it off, put `fold = false` in .ctxbox.toml."""

_DESCRIPTION = "Answers a compaction by folding old tool calls away, in place of a summary"


def mod_files(programs: Programs, folder: str = FOLDER) -> tuple[OwnFile, ...]:
    source = resources.files(__package__).joinpath("mod.js").read_text(encoding="utf-8")
    source = source.replace('PROGRAM = "ctxbox"', f"PROGRAM = {json.dumps(programs.ctxbox)}")
    return plugin_files(folder, NAME, _DESCRIPTION, source)


def plugin_files(folder: str, name: str, description: str, source: str) -> tuple[OwnFile, ...]:
    """The files of a plugin that holds one mod."""
    manifest = {"name": name, "description": description, "author": {"name": "ctxbox"}}
    return (
        OwnFile(f"{folder}/.claude-plugin/plugin.json", json.dumps(manifest, indent=2) + "\n", mark=f'"{name}"'),
        OwnFile(f"{folder}/hooks/hooks.json", '{ "modules": ["./ctxbox.js"] }\n', mark='"./ctxbox.js"'),
        OwnFile(f"{folder}/hooks/ctxbox.js", source, mark=SCRIPT_MARK),
    )


def permissions() -> tuple[Item, ...]:
    """Both tools only read what this user has stored."""
    return (_allowed(READ_TOOL), _allowed(SEARCH_TOOL))


def _allowed(tool: str) -> Item:
    return Item(("permissions", "allow"), tool, lambda rule: rule == tool, name=tool)
