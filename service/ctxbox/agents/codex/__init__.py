"""OpenAI's Codex: all that the hook needs to know of it. `adapter.py` has the rest."""

from ctxbox.agents.dialect import Dialect, Json, Tool


def _transcript_message(record: Json) -> object:
    if record.get("type") == "compacted":  # its summary stands just before this, as if it were a reply
        return {"role": "user", "content": "compacted"}
    return record.get("payload")


DIALECT = Dialect(
    tools={
        "apply_patch": Tool("command", keeps_text=True),  # only the text says whether it applied
        "update_plan": Tool("plan.step plan.status"),
        "spawn_agent": Tool("agent_type message", keeps_text=True),
        "request_user_input": Tool("questions.id questions.question", keeps_text=True),
    },
    result_flags="isError",
    equipped_subagents=("default",),
    transcript_message=_transcript_message,
    replaces=("search", "mcp"),
    session_variable="CODEX_THREAD_ID",
    shell_variable="CODEX_THREAD_ID",
    rules_files=("AGENTS.override.md", "AGENTS.md"),
)
