"""Google's Gemini CLI: all that the hook needs to know of it. `adapter.py` has the rest."""

from ctxbox.agents.dialect import Dialect, Json, Tool, Wording

_OPENING_MESSAGES = 4  # a summary comes first, but for Gemini CLI's description of the project
_FILE_CHANGE = Tool("file_path", keeps_text=True)  # its first line says whether the file is new


def _summary_in_request(event: Json) -> str:
    request = event.get("llm_request")
    messages = request.get("messages") if isinstance(request, dict) else None
    for message in messages[:-1][:_OPENING_MESSAGES] if isinstance(messages, list) else ():
        match message:
            case {"role": "user", "content": str(content)}:
                if summary := content.partition("<state_snapshot>")[2].rpartition("</state_snapshot>")[0]:
                    return summary
    return ""


DIALECT = Dialect(
    wording=Wording(
        events={
            "BeforeAgent": "UserPromptSubmit",
            "BeforeTool": "PreToolUse",
            "AfterTool": "PostToolUse",
            "AfterAgent": "Stop",
            "PreCompress": "PreCompact",
        },
        fields={"prompt_response": "last_assistant_message"},
        tools={"run_shell_command": "Bash", "read_file": "Read", "invoke_agent": "Task"},
        inputs={"dir_path": "cwd", "start_line": "offset", "end_line": "limit", "agent_name": "subagent_type"},
    ),
    tools={
        "write_file": _FILE_CHANGE,
        "replace": _FILE_CHANGE,
        "write_todos": Tool("todos.description todos.status"),
        "ask_user": Tool("questions.question", keeps_text=True),
        "activate_skill": Tool("name"),
        "web_fetch": Tool("url|prompt"),
        "google_web_search": Tool("query"),
    },
    silence="{}",  # or it parses stderr
    restores_late=True,
    drops_context_on_error=True,
    summary_in_request=_summary_in_request,
    project_variable="GEMINI_PROJECT_DIR",
    shell_variable="GEMINI_CLI",
    rules_files=("GEMINI.md",),
)
