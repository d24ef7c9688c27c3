"""The supported agents. Each has a folder beside this file."""

from __future__ import annotations

from ctxbox.agents import claude_code, codex, cursor, gemini_cli, opencode, vscode
from ctxbox.agents.claude_code import deny_rules as claude_code_rules
from ctxbox.agents.codex import deny_rules as codex_rules
from ctxbox.agents.cursor import deny_rules as cursor_rules
from ctxbox.agents.gemini_cli import deny_rules as gemini_cli_rules
from ctxbox.agents.opencode import deny_rules as opencode_rules
from ctxbox.base.errors import InvalidInputError

TYPE_CHECKING = False  # importing `typing` would slow every hook
if TYPE_CHECKING:
    from ctxbox.agents.contract import Agent

DIALECTS = {
    "claude-code": claude_code.DIALECT,
    "codex": codex.DIALECT,
    "gemini-cli": gemini_cli.DIALECT,
    "cursor": cursor.DIALECT,
    "vscode": vscode.DIALECT,
    "opencode": opencode.DIALECT,
}
DENY_RULES = [
    claude_code_rules.DENY_RULES,
    codex_rules.DENY_RULES,
    cursor_rules.DENY_RULES,
    gemini_cli_rules.DENY_RULES,
    opencode_rules.DENY_RULES,
]
PROJECT_VARIABLES = [dialect.project_variable for dialect in DIALECTS.values() if dialect.project_variable]


def shown_of_command(agent: str, output_bytes: int, *, failed: bool = False) -> int:
    """How much of a command's output this agent shows its model. For an unknown one, the least that any would."""
    names = [agent] if agent in DIALECTS else list(DIALECTS)
    return min(load_agent(name).limits.shown_of_command(output_bytes, failed=failed) for name in names)


def load_agent(name: str) -> Agent:
    """The rest of what is known of an agent, from the `adapter.py` in its folder."""
    if name not in DIALECTS:
        raise InvalidInputError(f"unknown agent {name[:40]!r}; use one of {', '.join(DIALECTS)}")
    module = name.replace("-", "_")
    agent: Agent = __import__(f"{__package__}.{module}.adapter", fromlist=["AGENT"]).AGENT
    return agent
