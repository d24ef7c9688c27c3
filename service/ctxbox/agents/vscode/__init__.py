"""GitHub Copilot: all that the hook needs to know of it. `adapter.py` has the rest.

Two harnesses read the same hooks file: VS Code's Local agent, and Copilot's own, which VS Code shares with Copilot CLI.
"""

import os

from ctxbox.agents.dialect import FILE_CHANGE, SERVER_NAME, Dialect, Json, Tool, Wording

USER_FOLDER = os.environ.get("COPILOT_HOME") or "~/.copilot"

_PATCH_START = "*** Begin Patch"


def _reshaped(event: Json) -> Json:
    """Puts an event of Copilot's own harness into the Local agent's shape."""
    name, given = str(event.get("tool_name")), event.get("tool_input")
    result = event.pop("tool_result", None)
    if isinstance(result, dict):
        event["tool_response"] = result.get("text_result_for_llm")
    is_harness_result = result is not None or "error" in event
    if "-" in name and (is_harness_result or name.startswith(f"{SERVER_NAME}-")):  # an MCP tool, as SERVER-TOOL
        server, _, tool = name.rpartition("-")
        event["tool_name"] = f"mcp__{server}__{tool}"
    elif isinstance(given, str) and given.lstrip().startswith(_PATCH_START):
        event |= {"tool_name": "apply_patch", "tool_input": {"command": given}}
    return event


DIALECT = Dialect(
    wording=Wording(
        fields={"sessionId": "session_id", "hookEventName": "hook_event_name"},
        tools={
            **dict.fromkeys(("run_in_terminal", "bash", "powershell"), "Bash"),
            **dict.fromkeys(("read_file", "view"), "Read"),
            **dict.fromkeys(("runSubagent", "task", "Agent"), "Task"),
            **dict.fromkeys(("create", "Write"), "create_file"),
            **dict.fromkeys(("edit", "Edit"), "replace_string_in_file"),
            **dict.fromkeys(("web_fetch", "WebFetch"), "fetch_webpage"),
        },
        inputs={
            "filePath": "file_path",
            "path": "file_path",
            "view_range": "offset",
            "input": "command",
            "agentName": "subagent_type",
            "agent_type": "subagent_type",
            "url": "urls",
        },
        reshaped=_reshaped,
    ),
    tools={
        "create_file": FILE_CHANGE,
        "replace_string_in_file": FILE_CHANGE,
        "insert_edit_into_file": FILE_CHANGE,
        "edit_notebook_file": FILE_CHANGE,
        "multi_replace_string_in_file": Tool("replacements.filePath"),
        "manage_todo_list": Tool("todoList.id todoList.title todoList.status"),
        "fetch_webpage": Tool("urls"),
    },
    shell_keeps_folder=True,
    replaces=(),
    restores_late=True,
    may_ignore_prompt_context=True,
    rules_files=(".github/copilot-instructions.md", "AGENTS.md"),
    hooks_file=".github/hooks/ctxbox.json",
    user_hooks_file=f"{USER_FOLDER}/hooks/ctxbox.json",
)
