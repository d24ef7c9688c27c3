"""GitHub Copilot in VS Code: all that the hook needs to know of it. `adapter.py` has the rest."""

from ctxbox.agents.dialect import FILE_CHANGE, Dialect, Tool, Wording

DIALECT = Dialect(
    wording=Wording(
        fields={"sessionId": "session_id", "hookEventName": "hook_event_name"},
        tools={"run_in_terminal": "Bash", "read_file": "Read", "runSubagent": "Task"},
        inputs={"filePath": "file_path", "input": "command", "agentName": "subagent_type"},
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
    rules_files=(".github/copilot-instructions.md", "AGENTS.md"),
    hooks_file=".github/hooks/ctxbox.json",
)
