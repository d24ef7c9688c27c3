"""Keeps the contents of secret files out of a tool call, whichever agent and tool touched them."""

import re
from itertools import islice

from ctxbox.client.screening.names import SecretNames, after_cd
from ctxbox.client.screening.sweeps import sweeps_hidden_file
from ctxbox.git.printed_paths import paths_of_diff, plain_line
from ctxbox.redaction import scrub

WITHHELD = "[withheld: secret or hidden]"

_COMMAND_KEYS = ("command", "cmd", "chars")  # the last is what Codex types into a running shell
_CODE_KEYS = ("code", "input")
_PATH_SUFFIXES = ("path", "paths", "file", "files", "filename", "glob", "uri", "include", "workdir", "cwd")
_SIGNS_OF_WRITING = ("\n", ">", "tee ", "sponge ", "sed ", "perl ")
_PATCH_START = "*** Begin Patch"
_AFTER_PATH = r"(?<!^[A-Za-z])(?::\d{1,9}:|:)|-(?=\d{1,9}-)"  # of a hit, or of a line beside one
_MAX_PATH_CHARS = 300
_MAX_PATHS_IN_A_LINE = 6
_DIFF_LINE = r"[-+ @<>|]"
_ANY_LINE = r"."
_GRAPH_BEFORE_HEADING = r"(?m)^(?:[| ]|\x1b\[[\d;]{0,20}m){1,200}(?=diff -)"
_NUMBERED_LINE = r"\d{1,9}[:-]|--$"


def safe_call(arguments: object, result: object, folder: str) -> tuple[object, object]:
    """A tool call's arguments and result as they may leave this machine: withheld, and then redacted.

    Both are JSON values. `folder` is where the agent works.
    """
    return screened_call(arguments, result, SecretNames(folder))


def screened_call(arguments: object, result: object, names: SecretNames) -> tuple[object, object]:
    """Like `safe_call`, for a shell that may have left the agent's folder."""
    if exposes_secret(arguments, names):
        return scrub(outline(arguments, names)), WITHHELD
    if prints_credentials(arguments):
        return scrub(arguments), WITHHELD
    return scrub(arguments), scrub(without_hits(result, arguments, names))


def exposes_secret(arguments: object, names: SecretNames) -> bool:
    """Whether a call with these arguments may show or change a secret or hidden file."""
    return _touches_secret(_with_command_as_text(arguments), "", _in_workdir(arguments, names))


def prints_credentials(arguments: object) -> bool:
    """Whether the call runs a command that exists to print secrets, such as `printenv DB_PASSWORD`."""
    from ctxbox.client.screening.credentials import code_prints_credentials, command_prints_credentials

    given = _with_command_as_text(arguments)
    if not isinstance(given, dict):
        return False
    scripts = {key: value for key, value in given.items() if isinstance(value, str) and _PATCH_START not in value}
    if any(command_prints_credentials(scripts[key]) for key in _COMMAND_KEYS if key in scripts):
        return True
    judge = command_prints_credentials if given.get("language") == "shell" else code_prints_credentials
    return any(judge(scripts[key]) for key in _CODE_KEYS if key in scripts)


def may_hold_contents(arguments: dict[str, object]) -> bool:
    """False if the arguments are only paths, numbers and a command of one line that writes no file."""
    for key, value in arguments.items():
        if key in _COMMAND_KEYS and isinstance(value, str):
            if any(sign in value.replace("2>&1", "").replace("2>/dev/null", "") for sign in _SIGNS_OF_WRITING):
                return True
        elif not (isinstance(value, int) or key.lower().endswith(_PATH_SUFFIXES)):
            return True
    return False


def outline(arguments: object, names: SecretNames) -> object:
    """What may be kept of the arguments of a call that exposes a secret file: its paths and its command."""
    return _outline(_with_command_as_text(arguments), "", _in_workdir(arguments, names))


def _in_workdir(arguments: object, names: SecretNames) -> SecretNames:
    if isinstance(arguments, dict) and isinstance(arguments.get("workdir"), str):
        return names.at(after_cd(names.folders, arguments["workdir"]))
    return names


def _with_command_as_text(given: object) -> object:
    """Some agents give a command as a list of words."""
    if not isinstance(given, dict) or not isinstance(given.get("command"), list):
        return given
    import shlex

    return given | {"command": shlex.join(map(str, given["command"]))}


def _touches_secret(value: object, key: str, names: SecretNames) -> bool:
    if isinstance(value, dict):
        return any(_touches_secret(item, name.lower(), names) for name, item in value.items())
    if isinstance(value, list):
        return any(_touches_secret(item, key, names) for item in value)
    if not isinstance(value, str):
        return False
    if key.endswith(_PATH_SUFFIXES):
        return names.is_secret(value)
    if key not in _COMMAND_KEYS + _CODE_KEYS:
        return False
    if value.startswith(_PATCH_START):
        return any(names.is_secret(line.partition(": ")[2].strip()) for line in _patch_headers(value))
    if key in _COMMAND_KEYS and sweeps_hidden_file(value, names):
        return True
    if not (names.are_mentioned_in(value) or names.in_hidden_folder()):
        return False
    from ctxbox.client.screening import commands  # it loads the shell parser, which few calls need

    judge = commands.command_exposes if key in _COMMAND_KEYS else commands.code_exposes
    return judge(value, names)


def _patch_headers(patch: str) -> list[str]:
    return [line for line in patch.split("\n") if line.startswith("*** ")]


def _outline(value: object, key: str, names: SecretNames) -> object:
    if isinstance(value, dict):
        return {name: _outline(item, name.lower(), names) for name, item in value.items()}
    if isinstance(value, list):
        return [_outline(item, key, names) for item in value]
    if not isinstance(value, str) or key.endswith(_PATH_SUFFIXES):
        return value
    if value.startswith(_PATCH_START):
        return "\n".join(_patch_headers(value))
    if key not in _COMMAND_KEYS:
        return WITHHELD
    from ctxbox.client.screening import commands

    return commands.outline(value, names, WITHHELD)


def without_hits(result: object, arguments: object, names: SecretNames) -> object:
    """A result without the lines that a search or a diff shows of secret files."""
    given = _with_command_as_text(arguments)
    commands = [str(given[key]) for key in _COMMAND_KEYS if key in given] if isinstance(given, dict) else []
    command = " ".join(commands)
    return _without_hits(result, _in_workdir(arguments, names).along(command), command)


def _without_hits(value: object, names: SecretNames, command: str) -> object:
    if isinstance(value, dict):
        return {key: _without_hits(item, names, command) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_hits(item, names, command) for item in value]
    if not isinstance(value, str) or not names.may_be_in(value):
        return value
    lines = value.split("\n")
    secret_lines = ""  # after a secret file's heading, the pattern of the lines that belong to it
    diff_lines = _ANY_LINE if "-word" in command else _DIFF_LINE  # a diff by words marks no line
    if "--graph" in command:
        value = re.sub(_GRAPH_BEFORE_HEADING, "", value)
    for number, line in enumerate(map(plain_line, value.split("\n"))):
        if paths := paths_of_diff(line):
            secret_lines = diff_lines if any(map(names.by_name_in_checkout, paths)) else ""
        elif line.startswith("==> ") and line.endswith(" <=="):  # how `head` and `tail` name each of several files
            secret_lines = _ANY_LINE if names.by_name(line[4:-4]) else ""
        elif secret_lines and re.match(secret_lines, line):
            lines[number] = WITHHELD
        elif path := _path_of_secret_hit(line, names):
            lines[number] = f"{path}: {WITHHELD}"
        elif " " not in line and names.by_name(line.rstrip()):  # a search that groups its hits by file
            secret_lines = _NUMBERED_LINE
        elif secret_lines == _NUMBERED_LINE:
            secret_lines = ""
    return "\n".join(lines)


def _path_of_secret_hit(line: str, names: SecretNames) -> str:
    """The file that a line of a search's output comes from, if that is a secret one."""
    for mark in islice(re.finditer(_AFTER_PATH, line[:_MAX_PATH_CHARS]), _MAX_PATHS_IN_A_LINE):
        path = line[: mark.start()]
        # Without a line number or a folder, `event.key: ...` may as well be a line of code.
        is_evident = " " not in path and (mark[0] != ":" or "/" in path or path.startswith("."))
        if is_evident and names.by_name(path):
            return path
        may_be_file = "*" not in path and ("." in path[-12:] or " " not in path or mark[0] != ":")
        if not is_evident and may_be_file and names.on_disk(path):
            return path
        if mark[0].startswith(":"):
            break
    return ""
