"""GitHub Copilot, in VS Code and in its CLI."""

import json
import re
from dataclasses import replace

from ctxbox.agents import common_hooks, launching
from ctxbox.agents.contract import (
    Abilities,
    Agent,
    Answer,
    CallOrigin,
    Checkout,
    ConfigFile,
    Fields,
    ParsedEvent,
    Programs,
    RulesFile,
    UserSettings,
    WiredFile,
    moved,
)
from ctxbox.agents.fields import mapping, mappings, output_text, text
from ctxbox.agents.vscode import DIALECT, USER_FOLDER
from ctxbox.sessions import observations as seen

# The Local agent ignores matchers, and has no event for a failed call.
_EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "PreCompact")
_EXIT_CODE = re.compile(r"<(?:shellId: \S+ completed|exited) with exit code (-?\d+)>\s*\Z")  # in Copilot's own harness
_MOST_LINES = 2000  # of one read, which must name a range: to ask for this many from the top is to ask for everything


def _read(event: Fields, checkout: Checkout) -> ParsedEvent:
    action = _action(event, checkout)
    output = output_text(event.get("tool_response"))
    failed = _has_failed(output) if isinstance(action, seen.Shell) else False
    observation = common_hooks.observation_in(event, action, output, failed)
    return replace(common_hooks.parsed(event, observation, DIALECT), reuses_id=False)


def _has_failed(output: str) -> bool | None:
    """None unless a command's output ends with its exit code."""
    found = _EXIT_CODE.search(output)
    return found[1] != "0" if found else None


def _action(event: Fields, checkout: Checkout) -> seen.Action:
    given = mapping(event, "tool_input")
    match event.get("tool_name"):
        case "Read" if given.get("startLine") == 1 and type(end := given.get("endLine")) is int and end >= _MOST_LINES:
            return seen.ReadFile(checkout.relative(text(given, "file_path")))
        case "create_file":
            return common_hooks.file_change(event, checkout, seen.Change.CREATED)
        case "replace_string_in_file" | "insert_edit_into_file" | "edit_notebook_file":
            return common_hooks.file_change(event, checkout, seen.Change.EDITED)
        case "multi_replace_string_in_file":
            paths = dict.fromkeys(checkout.relative(text(each, "filePath")) for each in mappings(given, "replacements"))
            return seen.ChangeFiles(tuple((path, seen.Change.EDITED) for path in paths if path))
        case "manage_todo_list" if "todoList" in given:
            return common_hooks.task_list(mappings(given, "todoList"), "title")
        case "fetch_webpage":
            return seen.Browse(output_text(given.get("urls")).replace("\n", " "))
        case _:
            return common_hooks.action(event, checkout)


def _reply(event: Fields, answer: Answer) -> str:
    """The Local agent reads the nested fields, and Copilot's own harness the same at the top level.

    The former's reason for a denial is documented as shown to the user, and the context as shown to the model.
    """
    reply = common_hooks.reply(event, replace(answer, context=answer.context or answer.denial))
    if not reply:
        return ""
    nested = json.loads(reply)["hookSpecificOutput"]
    fields = {name: value for name, value in nested.items() if name != "hookEventName"}
    return json.dumps({"hookSpecificOutput": nested, **fields})


def _configs(programs: Programs) -> tuple[WiredFile, ...]:
    hook = {
        "type": "command",
        "command": launching.hook_command(programs, "vscode"),
        "timeout": launching.HOOK_TIMEOUT_SECONDS,
    }
    hooks = launching.hook_list("vscode", dict.fromkeys(_EVENTS, ""), hook)
    server = launching.server_entry("servers", programs, type="stdio", cwd="${workspaceFolder}")
    return (
        ConfigFile(".vscode/mcp.json", (server,), trailing_commas=True),
        ConfigFile(".github/mcp.json", (launching.server_entry("mcpServers", programs, type="stdio", tools=["*"]),)),
        ConfigFile(DIALECT.hooks_file, hooks, required={"version": 1}),
        RulesFile(".github/copilot-instructions.md"),
    )


_USER_PATHS = {
    ".github/mcp.json": "mcp-config.json",
    DIALECT.hooks_file: "hooks/ctxbox.json",
    ".github/copilot-instructions.md": "copilot-instructions.md",
}

AGENT = Agent(
    title="GitHub Copilot",
    read=_read,
    reply=_reply,
    call_origin=lambda meta: CallOrigin(session=text(meta, "vscode.conversationId")),
    configs=_configs,
    user=UserSettings(USER_FOLDER, lambda programs: moved(_configs(programs), _USER_PATHS)),
    signs=(".vscode", ".github/copilot-instructions.md", ".github/instructions", "~/.vscode/extensions/*copilot*"),
    program="copilot",
    next_step="trust this folder in VS Code or in the CLI, and trust the ctxbox server when it asks.",
    abilities=Abilities(denies=True),
)
