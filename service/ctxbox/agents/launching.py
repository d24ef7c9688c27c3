"""The config entries that start our two programs.

Claude Code and Copilot could start a hook without a shell. We do not use that form, because a missing program would
then be an error, and Copilot refuses a call whose hook fails.
"""

import re
from collections.abc import Callable, Mapping

from ctxbox.agents.contract import Item, Member, Programs
from ctxbox.agents.dialect import GLOBAL_FLAG, SERVER_NAME
from ctxbox.agents.fields import text

HOOK_TIMEOUT_SECONDS = 10  # a backstop: the hook gives up by itself much sooner
SCRIPT_MARK = "// ctxbox: `ctxbox init` maintains this file."  # the first line of each script that we install
_PLAIN_PATH = re.compile(r"[\w:./-]+", re.ASCII)
# What any release has written around a hook's program and its argument.
_BEFORE_PROGRAM = r"(?:& |\$\{CTXBOX_[^}]*\} ; )?"
_AFTER_ARGUMENT = rf"(?: {GLOBAL_FLAG})?(?: ?(?:;|\|\|) exit 0)?"
_APOSTROPHES = "'‘’‚‛"  # PowerShell takes each of these for a single quote


def hook_command(programs: Programs, agent: str, *, always_succeeds: bool = True) -> str:
    return command_line(programs.hook, agent, *programs.flags, always_succeeds=always_succeeds)


def command_line(program: str, *arguments: str, always_succeeds: bool = True) -> str:
    """The line that starts a hook. It means the same to sh, to Windows PowerShell and to PowerShell 7.

    It ends with `exit 0`, so that a teammate without the client works on. Windows PowerShell cannot parse `||`.
    The space before the semicolon is for cmd, which would otherwise take it for part of the argument.
    """
    command = " ".join([_quoted(program), *arguments])
    return f"{command} ; exit 0" if always_succeeds else command


def _quoted(path: str) -> str:
    """Quotes an absolute path for sh and PowerShell at once, as in `C:/'My Tools/ctxbox-hook.exe'`.

    The root stays outside the quotes, since PowerShell reads a word that starts with a quote as a mere string.
    The two shells escape an apostrophe differently, so each goes between double quotes.
    """
    if _PLAIN_PATH.fullmatch(path):
        return path
    root, slash, rest = path.partition("/")
    runs = re.findall(f"[{_APOSTROPHES}]+|[^{_APOSTROPHES}]+", rest)
    return root + slash + "".join(f'"{run}"' if run[0] in _APOSTROPHES else f"'{run}'" for run in runs)


def command_hooks(
    programs: Programs,
    agent: str,
    matchers: Mapping[str, str],
    guards: Mapping[str, str] | None = None,
    **options: Mapping[str, object],
) -> tuple[Item, ...]:
    """A group with one command hook for each event.

    For the events that they name, `guards` has text to go before the command, and `options` has more keys.
    """

    def hook(event: str) -> object:
        timeout = 3 if event == "SessionEnd" else HOOK_TIMEOUT_SECONDS  # Codex allows no more there
        command = (guards or {}).get(event, "") + hook_command(programs, agent)
        return {"type": "command", "command": command, "timeout": timeout, **options.get(event, {})}

    return hook_groups(agent, matchers, hook)


def hook_groups(agent: str, matchers: Mapping[str, str], hook: Callable[[str], object]) -> tuple[Item, ...]:
    """In Claude Code's shape: for each event, a group with its matcher and its hook."""
    groups = {event: ({"matcher": m} if m else {}) | {"hooks": [hook(event)]} for event, m in matchers.items()}
    return tuple(Item(("hooks", event), group, runs("ctxbox-hook", agent), "hooks") for event, group in groups.items())


def hook_list(agent: str, matchers: Mapping[str, str], hook: Mapping[str, object]) -> tuple[Item, ...]:
    """For each event, the hook alone, which holds its matcher."""
    hooks = {event: {**hook, **({"matcher": m} if m else {})} for event, m in matchers.items()}
    return tuple(Item(("hooks", event), each, runs("ctxbox-hook", agent)) for event, each in hooks.items())


def server_entry(table: str, programs: Programs, **extra: object) -> Member:
    """The stdio bridge, which knows the project's folder and keeps the token out of the project."""
    entry = {"command": programs.ctxbox, "args": ["mcp", *programs.flags], **extra}
    return Member((table, SERVER_NAME), entry, starts_bridge)


def starts_bridge(entry: object) -> bool:
    match entry:
        case {"command": str(program) | [str(program), *_]}:
            return _names(program, "ctxbox")
        case _:
            return False


def runs(program: str, argument: str) -> Callable[[object], bool]:
    """A test of whether a hook's entry runs this program of ours, with this argument."""

    def is_ours(entry: object) -> bool:
        command = text(entry, "command") if isinstance(entry, Mapping) else ""
        found = re.fullmatch(rf"{_BEFORE_PROGRAM}(.+) {argument}{_AFTER_ARGUMENT}", command)
        return found is not None and _names(found[1], program)

    return is_ours


def _names(command: str, program: str) -> bool:
    return re.split(r"[/\\]", command.strip("'\""))[-1].lower().removesuffix(".exe") == program
