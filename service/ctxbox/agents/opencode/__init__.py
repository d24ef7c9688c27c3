"""OpenCode: all that the hook needs to know of it. `adapter.py` has the rest."""

from ctxbox.agents.dialect import FILE_CHANGE, Dialect, Tool, Wording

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
    tools={
        **dict.fromkeys(("write", "edit", "multiedit"), FILE_CHANGE),
        **dict.fromkeys(("webfetch", "websearch"), Tool("url|query")),
        "todowrite": Tool("todos.id todos.content todos.status"),
        "skill": Tool("name|id"),
    },
    result_flags="exit existed",
    reports_exit_code=True,
    equipped_subagents=("general",),
    rules_files=("AGENTS.md",),
)
