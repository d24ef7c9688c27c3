"""Claude Code: all that the hook needs to know of it. `adapter.py` has the rest."""

from ctxbox.agents.dialect import Dialect

DIALECT = Dialect(
    narrates_in_transcript=True,
    replaces=("shell", "search", "mcp", "subagent"),
    project_variable="CLAUDE_PROJECT_DIR",
    session_variable="CLAUDE_CODE_SESSION_ID",
    shell_variable="CLAUDECODE",
    guests={"cursor": "cursor_version", "vscode": "timestamp"},
)
