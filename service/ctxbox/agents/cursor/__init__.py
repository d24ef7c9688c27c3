"""Cursor: all that the hook needs to know of it. `adapter.py` has the rest."""

from ctxbox.agents.dialect import FILE_CHANGE, Dialect, Tool, Wording

DIALECT = Dialect(
    wording=Wording(
        events={
            "sessionStart": "SessionStart",
            "beforeSubmitPrompt": "UserPromptSubmit",
            "preToolUse": "PreToolUse",
            "postToolUse": "PostToolUse",
            "postToolUseFailure": "PostToolUseFailure",
            "subagentStop": "SubagentStop",
            "afterAgentResponse": "Stop",
            "preCompact": "PreCompact",
            "sessionEnd": "SessionEnd",
        },
        fields={
            "conversation_id": "session_id",
            "tool_output": "tool_response",
            "error_message": "error",
            "duration": "duration_ms",
            "subagent_type": "agent_type",
            "summary": "last_assistant_message",
            "text": "last_assistant_message",
        },
        json_fields=("tool_input", "tool_output"),
        tools={"Shell": "Bash"},
        inputs={"working_directory": "cwd", "path": "file_path"},
        mcp_prefix="MCP:",
    ),
    tools={
        **dict.fromkeys(("Write", "StrReplace", "Edit", "Delete"), FILE_CHANGE),
        **dict.fromkeys(("Fetch", "WebFetch", "WebSearch"), Tool("url|search_term|query")),
        "TodoWrite": Tool("merge todos.id todos.content todos.status"),
    },
    result_flags="exitCode isError",
    reports_exit_code=True,
    shell_keeps_folder=True,
    replaces=("mcp",),
    silence="{}",  # anything but JSON blocks the call
    warns=False,
    restores_late=True,
    may_ignore_prompt_context=True,
    project_variable="CURSOR_PROJECT_DIR",
    shell_variable="CURSOR_AGENT",
    rules_files=("AGENTS.md", "CLAUDE.md", ".cursorrules"),
    hooks_file=".cursor/hooks.json",
    user_hooks_file="~/.cursor/hooks.json",
)
