"""Claude Code: all that the hook needs to know of it. `adapter.py` has the rest."""

import json
import os

from ctxbox.agents.claude_code.forks import parent_of
from ctxbox.agents.dialect import FILE_CHANGE, Dialect, Json, Tool
from ctxbox.base.small_files import read_bytes

TASK_NOTIFICATION = "<task-notification>"  # starts a prompt that holds a background task's result
CARRIED_VARIABLE = "CTXBOX_CARRIED"  # names the session while `events_mod.js` carries one of its events
CARRIED_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")

_SHELL = Tool("command", result="isImage interrupted backgroundTaskId persistedOutputPath")
_SUBAGENT = Tool("subagent_type description|prompt", result="status", keeps_text=True)


def is_carried(event: Json) -> bool:
    """Whether the mod has already handed this event to a hook that stays."""
    session = os.environ.get(CARRIED_VARIABLE)
    return bool(session) and session == event.get("session_id") and event.get("hook_event_name") in CARRIED_EVENTS


def _transcript_message(record: Json) -> object:
    message = record.get("message")
    is_made_up = isinstance(message, dict) and message.get("model") == "<synthetic>"
    return None if is_made_up or record.get("isSidechain") or record.get("isMeta") else message


def _with_whole_result(event: Json, limit_bytes: int) -> Json | None:
    """Claude Code moves a command's long output to a file, and gives hooks only its start."""
    result = event.get("tool_response")
    is_shell = event.get("tool_name") in ("Bash", "PowerShell")
    if not (is_shell and isinstance(result, dict) and "persistedOutputPath" in result):
        return event
    content = read_bytes(str(result["persistedOutputPath"]), limit_bytes + 1, follow=False)
    if not 0 < len(content) <= limit_bytes:
        return None
    return event | {"tool_response": result | {"stdout": content.decode(errors="replace")}}


def _completed_reply(reply: str, event: Json) -> str:
    """Claude Code ignores a replacement that lacks any field of the tool's own result."""
    result = event.get("tool_response")
    if '"updatedToolOutput"' not in reply or not isinstance(result, dict):
        return reply
    parsed = json.loads(reply)
    specific = parsed["hookSpecificOutput"]
    if isinstance(specific.get("updatedToolOutput"), dict):
        # The `persisted` keys would wrap it in the notice of a preview.
        kept = {key: value for key, value in result.items() if not key.startswith("persisted")}
        specific["updatedToolOutput"] = kept | specific["updatedToolOutput"]
    return json.dumps(parsed)


DIALECT = Dialect(
    tools={
        "Bash": _SHELL,
        "PowerShell": _SHELL,
        "Agent": _SUBAGENT,
        "Task": _SUBAGENT,
        "Grep": Tool(result="mode"),
        "Write": Tool("file_path", result="type"),
        "Edit": FILE_CHANGE,
        "MultiEdit": FILE_CHANGE,
        "NotebookEdit": FILE_CHANGE,
        "TodoWrite": Tool("todos.id todos.content todos.status"),
        "TaskCreate": Tool("subject", result="task.id"),
        "TaskUpdate": Tool("taskId subject status", result="success"),
        "ExitPlanMode": Tool("plan", result="plan"),
        "AskUserQuestion": Tool("answers.*", result="answers.*"),
        "Skill": Tool("skill|command"),
        "WebFetch": Tool("url"),
        "WebSearch": Tool("query"),
    },
    replaces=("shell", "search", "mcp", "subagent"),
    equipped_subagents=("general-purpose",),
    reports_exit_code=True,
    shell_keeps_folder=True,
    reports_shell_folder=True,
    project_variable="CLAUDE_PROJECT_DIR",
    session_variable="CLAUDE_CODE_SESSION_ID",
    shell_variable="CLAUDECODE",
    captures_in_file=True,
    guests={"cursor": "cursor_version", "vscode": "timestamp"},
    has_mod=True,
    parent_of_fork=parent_of,
    machine_prompts=(TASK_NOTIFICATION,),
    transcript_message=_transcript_message,
    with_whole_result=_with_whole_result,
    completed_reply=_completed_reply,
)
