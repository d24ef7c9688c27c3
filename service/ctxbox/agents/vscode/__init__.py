"""GitHub Copilot in VS Code: all that the hook needs to know of it. `adapter.py` has the rest."""

from ctxbox.agents.dialect import Dialect, Wording

DIALECT = Dialect(
    wording=Wording(
        fields={"sessionId": "session_id", "hookEventName": "hook_event_name"},
        tools={"run_in_terminal": "Bash", "read_file": "Read", "runSubagent": "Task"},
        inputs={"filePath": "file_path", "input": "command", "agentName": "subagent_type"},
    ),
    replaces=(),
    restores_late=True,
    rules_files=(".github/copilot-instructions.md", "AGENTS.md"),
    hooks_file=".github/hooks/ctxbox.json",
)
