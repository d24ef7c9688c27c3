"""Google's Gemini CLI: all that the hook needs to know of it. `adapter.py` has the rest."""

from ctxbox.agents.dialect import Dialect, Wording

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
    silence="{}",  # or it parses stderr
    restores_late=True,
    drops_context_on_error=True,
    summary_tag="state_snapshot",
    project_variable="GEMINI_PROJECT_DIR",
    shell_variable="GEMINI_CLI",
    rules_files=("GEMINI.md",),
)
