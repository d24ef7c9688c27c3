"""The config entries that start our two programs."""

import re
import shlex
from collections.abc import Callable, Mapping

from ctxbox.agents.contract import Item, Member, Programs
from ctxbox.agents.dialect import SERVER_NAME
from ctxbox.agents.fields import text

HOOK_TIMEOUT_SECONDS = 10  # a backstop: the hook gives up by itself much sooner
SCRIPT_MARK = "// ctxbox: `ctxbox init` maintains this file."  # the first line of each script that we install
# Lets a teammate without the client work on. Unlike `||`, it means the same to sh and to Windows PowerShell.
FAIL_OPEN = "; exit 0"


def sh_command(programs: Programs, agent: str) -> str:
    return f"{shlex.quote(programs.hook)} {agent}"


def native_command(programs: Programs, agent: str) -> str:
    """For an agent that uses PowerShell on Windows and sh elsewhere. A bare name suits both, and cmd too."""
    if programs.hook[1:2] != ":" and not programs.hook.startswith("//"):
        return sh_command(programs, agent)
    quoted = re.sub("['‘’‚‛]", r"\g<0>\g<0>", programs.hook)  # PowerShell takes each of these for a quote
    return f"& '{quoted}' {agent}"


def command_hooks(programs: Programs, agent: str, matchers: Mapping[str, str]) -> tuple[Item, ...]:
    """For an agent that runs hooks with sh or cmd. To both, `|| exit 0` lets a teammate without the client work on."""

    def hook(event: str) -> object:
        timeout = 3 if event == "SessionEnd" else HOOK_TIMEOUT_SECONDS  # Codex allows no more there
        return {"type": "command", "command": f"{sh_command(programs, agent)} || exit 0", "timeout": timeout}

    return hook_groups(agent, matchers, hook)


def hook_groups(agent: str, matchers: Mapping[str, str], hook: Callable[[str], object]) -> tuple[Item, ...]:
    """In Claude Code's shape: for each event, a group with its matcher and its hook."""
    groups = {event: ({"matcher": m} if m else {}) | {"hooks": [hook(event)]} for event, m in matchers.items()}
    return tuple(Item(("hooks", event), group, _is_hook_of(agent), "hooks") for event, group in groups.items())


def hook_list(agent: str, matchers: Mapping[str, str], hook: Mapping[str, object]) -> tuple[Item, ...]:
    """For each event, the hook alone, which holds its matcher."""
    hooks = {event: {**hook, **({"matcher": m} if m else {})} for event, m in matchers.items()}
    return tuple(Item(("hooks", event), each, _is_hook_of(agent)) for event, each in hooks.items())


def server_entry(table: str, programs: Programs, **extra: object) -> Member:
    """The stdio bridge, which knows the project's folder and keeps the token out of the project."""
    return Member((table, SERVER_NAME), {"command": programs.ctxbox, "args": ["mcp"], **extra}, starts_bridge)


def starts_bridge(entry: object) -> bool:
    match entry:
        case {"command": str(program) | [str(program), *_]}:
            return _names(program, "ctxbox")
        case _:
            return False


def _is_hook_of(agent: str) -> Callable[[object], bool]:
    def is_ours(entry: object) -> bool:
        command = text(entry, "command") if isinstance(entry, Mapping) else ""
        found = re.fullmatch(rf"(?:& )?(.+) {agent}(?:(?:;| \|\|) exit 0)?", command)
        return found is not None and _names(found[1], "ctxbox-hook")

    return is_ours


def _names(command: str, program: str) -> bool:
    return re.split(r"[/\\]", command.strip("'\""))[-1].lower().removesuffix(".exe") == program
