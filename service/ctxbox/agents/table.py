"""The supported agents. Each has a folder beside this file."""

from __future__ import annotations

from ctxbox.agents import claude_code, codex, cursor, gemini_cli, opencode, vscode
from ctxbox.base.errors import InvalidInputError

TYPE_CHECKING = False  # importing `typing` would slow every hook
if TYPE_CHECKING:
    from ctxbox.agents.contract import Agent
    from ctxbox.agents.deny_rules import DenyRules

DIALECTS = {
    "claude-code": claude_code.DIALECT,
    "codex": codex.DIALECT,
    "gemini-cli": gemini_cli.DIALECT,
    "cursor": cursor.DIALECT,
    "vscode": vscode.DIALECT,
    "opencode": opencode.DIALECT,
}
PROJECT_VARIABLES = [dialect.project_variable for dialect in DIALECTS.values() if dialect.project_variable]


def shown_of_command(agent: str, output_bytes: int, *, failed: bool = False) -> int:
    """How much of a command's output this agent shows its model. For an unknown one, the least that any would."""
    names = [agent] if agent in DIALECTS else list(DIALECTS)
    return min(load_agent(name).limits.shown_of_command(output_bytes, failed=failed) for name in names)


def load_deny_rules() -> list[DenyRules]:
    """How each agent that has such rules forbids reading a file. Most hook events need none of them."""
    from ctxbox.agents.claude_code.deny_rules import DENY_RULES as CLAUDE_CODE
    from ctxbox.agents.codex.deny_rules import DENY_RULES as CODEX
    from ctxbox.agents.cursor.deny_rules import DENY_RULES as CURSOR
    from ctxbox.agents.gemini_cli.deny_rules import DENY_RULES as GEMINI_CLI
    from ctxbox.agents.opencode.deny_rules import DENY_RULES as OPENCODE

    return [CLAUDE_CODE, CODEX, CURSOR, GEMINI_CLI, OPENCODE]


def load_agent(name: str) -> Agent:
    """The rest of what is known of an agent, from the `adapter.py` in its folder."""
    if name not in DIALECTS:
        raise InvalidInputError(f"unknown agent {name[:40]!r}; use one of {', '.join(DIALECTS)}")
    module = name.replace("-", "_")
    agent: Agent = __import__(f"{__package__}.{module}.adapter", fromlist=["AGENT"]).AGENT
    return agent
