"""OpenAI's Codex: all that the hook needs to know of it. `adapter.py` has the rest."""

from ctxbox.agents.dialect import Dialect

DIALECT = Dialect(
    narrates_in_transcript=True,
    replaces=("mcp",),
    shell_variable="CODEX_THREAD_ID",
    rules_files=("AGENTS.override.md", "AGENTS.md"),
)
