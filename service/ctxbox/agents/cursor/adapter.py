"""Cursor: the editor and its command line."""

import json
from dataclasses import replace

from ctxbox.agents import common_hooks, launching
from ctxbox.agents.contract import (
    Abilities,
    Agent,
    Answer,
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
from ctxbox.agents.cursor import DIALECT
from ctxbox.agents.fields import mapping, mappings, output_text, text
from ctxbox.base.text import size
from ctxbox.sessions import observations as seen

_MATCHERS = {
    "sessionStart": "",
    "beforeSubmitPrompt": "",
    "preToolUse": "Shell|Read|MCP:ctx_.*",
    "postToolUse": "",
    "postToolUseFailure": "",
    "subagentStop": "",
    "afterAgentResponse": "",
    "preCompact": "",
    "sessionEnd": "",
}
_MCP_LIMIT_BYTES = 40_000  # Cursor moves a longer result to a file, so the model is spared it anyway


def _read(event: Fields, checkout: Checkout) -> ParsedEvent:
    action, result = _action(event, checkout), mapping(event, "tool_response")
    failed = result.get("exitCode", 0) != 0 or result.get("isError") is True
    observation = common_hooks.observation_in(event, action, output_text(event.get("tool_response")), failed)
    if event.get("failure_type") == "permission_denied":  # our own redirects too: nothing ran, so nothing failed
        observation = None
    return replace(common_hooks.parsed(event, observation, DIALECT), reuses_id=False)


def _action(event: Fields, checkout: Checkout) -> seen.Action:
    given = mapping(event, "tool_input")
    match event.get("tool_name"):
        case "Write" | "StrReplace" | "Edit":
            return common_hooks.file_change(event, checkout, seen.Change.EDITED)
        case "Delete":
            return common_hooks.file_change(event, checkout, seen.Change.DELETED)
        case "TodoWrite":
            tasks = common_hooks.task_list(mappings(given, "todos"), "content")
            return replace(tasks, replaces_all=given.get("merge") is not True)
        case "Fetch" | "WebFetch" | "WebSearch":
            return seen.Browse(text(given, "url", "search_term", "query"))
        case _:
            return common_hooks.action(event, checkout)


def _replaceable_bytes(event: Fields, call: seen.ToolFinished) -> int | None:
    is_text = isinstance(call.action, seen.CallMcp) and common_hooks.is_all_text(event.get("tool_response"))
    return size(call.output) if is_text and not call.failed and size(call.output) <= _MCP_LIMIT_BYTES else None


def _reply(event: Fields, answer: Answer) -> str:
    reply: dict[str, object] = {"additional_context": answer.context} if answer.context else {}
    if answer.denial:  # the documentation sends the model one message, and the local runtime the other
        reply |= {"permission": "deny", "agent_message": answer.denial, "user_message": answer.denial}
    if answer.output:
        reply["updated_mcp_tool_output"] = {"content": [{"type": "text", "text": answer.output}]}
    return json.dumps(reply) if reply else ""


def _configs(programs: Programs) -> tuple[WiredFile, ...]:
    # Cursor fails open by itself when a program is missing. Exit 0 with no JSON could count as a refusal.
    command = launching.hook_command(programs, "cursor", always_succeeds=False)
    hook = {"command": command, "timeout": launching.HOOK_TIMEOUT_SECONDS}
    server = launching.server_entry("mcpServers", programs, env={"CURSOR_PROJECT_DIR": "${workspaceFolder}"})
    hooks = launching.hook_list("cursor", _MATCHERS, hook)
    return (
        ConfigFile(".cursor/mcp.json", (server,), trailing_commas=True),
        ConfigFile(DIALECT.hooks_file, hooks, required={"version": 1}),
        RulesFile(".cursor/rules/ctxbox.mdc", preamble="---\nalwaysApply: true\n---\n"),
    )


_USER_PATHS = {".cursor/mcp.json": "mcp.json", DIALECT.hooks_file: "hooks.json"}  # a user's rules are in no file

AGENT = Agent(
    title="Cursor",
    read=_read,
    reply=_reply,
    configs=_configs,
    user=UserSettings(
        "~/.cursor",
        lambda programs: moved(_configs(programs), _USER_PATHS),
        "restart it, and enable the ctxbox server in the MCP settings.",
    ),
    signs=(".cursor", ".cursorrules", "~/.cursor"),
    program="cursor",
    next_step="open this folder as a trusted workspace, and enable the ctxbox server in the MCP settings.",
    abilities=Abilities(denies=True, replaceable_bytes=_replaceable_bytes),
)
