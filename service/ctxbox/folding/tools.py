"""What the agents' tools are, by name. Claude Code's come first in each row, then Codex's and OpenCode's."""

import re

# Their calls stay however old they are: plans, the user's answers, goals, and tools that were loaded.
STAYING = frozenset({"ExitPlanMode", "AskUserQuestion", "request_user_input", "create_goal", "question"})
LOADING = frozenset({"Skill", "ToolSearch", "skill"})  # of two calls that load the same, the later stays
NOTE = "ctx_note"  # under whichever prefix the agent gives it
TASK_LISTS = frozenset({"TodoWrite", "update_plan", "todowrite"})  # each call replaces the list
TASK_KEEPING = TASK_LISTS | {"TaskCreate", "TaskUpdate"}

LOOKING = frozenset({"Read", "Grep", "Glob", "LSP", "view_image", "read", "grep", "glob", "list"})
EDITING = frozenset({"Edit", "MultiEdit", "Write", "NotebookEdit", "edit", "multiedit", "write"})
SHELLS = frozenset({"Bash", "PowerShell", "exec_command", "shell_command", "shell", "bash"})
MARKS_FAILURE = frozenset({"Bash", "PowerShell"})  # the others' results may not say that a command failed
SCRIPT = "exec"  # in Codex's code mode, the model calls every tool from a script
WAITING = frozenset({"TaskOutput", "BashOutput", "write_stdin"})  # for a command that runs in the background
STOPPING = frozenset({"TaskStop", "KillShell", "KillBash"})
DELEGATING = frozenset({"Agent", "Task", "wait_agent", "task"})  # the result is a subagent's report

# The arguments that say most about a call, best first.
PATH_KEYS = ("file_path", "notebook_path", "filePath", "path")
COMMAND_KEYS = ("command", "cmd")
SUBJECT_KEYS = ("pattern", "query", "queries", *PATH_KEYS, "url", "handle", "subject", "description", *COMMAND_KEYS)
TASK_KEYS = ("task_id", "shell_id", "bash_id", "session_id")
OLD_TEXT_KEYS = ("old_string", "oldString")
NEW_TEXT_KEYS = ("new_string", "newString", "content", "new_source")

# What results say.
STARTED = re.compile(
    r"^(?:Command [^\n]{0,80}background(?:ed)?[^\n]{0,20}ID: |Process running with session ID "
    r"|Async agent launched[^\n]*\nagentId: )(\w{1,40})",
    re.MULTILINE,
)
REPORTED_TASK = re.compile(r"<task-id>(\w{1,40})</task-id>")
REPORTED_FAILURE = "<status>failed</status>"
SCRIPT_FAILED = "Script failed"
EXIT_CODE = re.compile(r"^(?:Exit code:? |Process exited with code |<exit_code>)(-?\d{1,3})(?:$|<)", re.MULTILINE)
OUTPUT_HEADING = re.compile(r"^Wall time:? .*\n(?:.*\n){0,3}?Output:\n?", re.MULTILINE)  # Codex's lines come before
SCRIPT_COMMAND = re.compile(r"""\bcmd["']?\s*:\s*(["'`])((?:\\.|(?!\1)[^\\]){1,4000})\1""")
PATCHED_FILE = re.compile(r"\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)(?=\n|\\n\*|\\n@|\\n[-+ ]|$)")
PATCH_FAILED = re.compile(r"(?!Success).{0,60}?(?:fail|error|abort|reject|invalid)", re.IGNORECASE)
SKILL_FILE = re.compile(r"""[^\s"'`]{0,300}\bSKILL\.md\b""")
