"""OpenCode: all that the hook needs to know of it. `adapter.py` has the rest."""

from ctxbox.agents.dialect import Dialect, Wording

# Our plugin names the events and fields, and marks MCP tools.
DIALECT = Dialect(
    wording=Wording(
        tools={
            "bash": "Bash",
            "shell": "Bash",
            "read": "Read",
            "task": "Task",
            "subagent": "Task",
            "patch": "apply_patch",
        },
        inputs={
            "filePath": "file_path",
            "path": "file_path",
            "patchText": "command",
            "workdir": "cwd",
            "agent": "subagent_type",
        },
    ),
    rules_files=("AGENTS.md",),
)
