"""Whether the server has a use for a result's text: to replace it, or to keep a part of it.

These are quick looks, which err towards yes. The server's own reading decides.
"""

import os
import re

from ctxbox.agents.dialect import OWN_TOOL_PREFIX, Dialect, Json
from ctxbox.base.file_printers import FILE_PRINTERS, SEARCHERS, VIEWERS
from ctxbox.base.paths import holds
from ctxbox.base.text import RESULT_LIMIT_BYTES
from ctxbox.client.hook.allowed_fields import outcome_fields, strings_in, text_fields
from ctxbox.client.screening.rough_parsing import RoughProgram, rough_programs

_SMALL_RESULT_BYTES = 1024  # what could be saved on a result of this size is not worth a wait for the server
_KINDS = {"Bash": "shell", "PowerShell": "shell", "Grep": "search", "Agent": "subagent", "Task": "subagent"}
_FAILURE_FLAGS = ("exit", "exitCode", "isError")
# Every line by which `sessions/extraction/failures.py` knows a failure holds one of these.
_FAILURE_WORDS = (
    *("err", "fail", "fatal", "panic", "exception", "traceback", "assert", "conflict", "reject", "denied", "exit"),
    *("not found", "no such", "no module", "not ok", "segmentation", "elifecycle", "abort", "interrupt", "signal: "),
    *("curl: (", ".go:", ": ***", "`", "失败", "错误"),
)
_COMPLAINT_CHARS = 600  # a program that prints files says no more than this when it fails
_SILENT_PROGRAMS = ("cd", "echo", "pwd", "ls", "wc")  # they stand between the reads of one command
_GIT_PRINTERS = frozenset(["diff", "show", "blame"])
_GIT_NEWS = r"(?m)^(?:\[[^\]\n]{1,200} [0-9a-f]{7,40}\] |Switched to |Already on )"
# A search hit or a path at the start of a line.
_LIST_ITEM = (
    r"(?m)^(?:\x1b\[[\d;]{0,9}[mK]){0,3}"
    r"(?:[^\s:,@|]{1,300}\.\w{1,12}|[^\t\n:,|/]{0,300}+/[^\t\n:,|]{0,300}?)(?:[:\x1b]|-\d+-|\r?$)"
    r"|^\t(?:[a-z ]{1,16}: +)?\S{1,300}/\S{0,200}$"  # as `git status` lists them
)
_JSON_DOCUMENT = r"\s*(?:\{\s*\n|\[\s*[{\"])"
_MIN_LIST_ITEMS = 3
_MIN_LINES = 10


def may_be_replaced(event: Json, dialect: Dialect) -> bool:
    """Whether the server might shorten this result. It is then sent uncut, if it fits."""
    kind = kind_of(event)
    if event.get("hook_event_name") != "PostToolUse" or dialect.may_lack_our_tools(event):
        return False
    starts = [program for program in _programs(event) if not program.piped and program.name != "cd"]
    if len(starts) == 1 and starts[0].name in SEARCHERS and "search" in dialect.replaces:
        kind = "search"
    if kind not in dialect.replaces:
        return False
    if kind == "subagent":
        return True
    text = text_of(event)
    text_bytes = len(text.encode(errors="replace"))
    if text_bytes <= _SMALL_RESULT_BYTES:
        return False
    if kind == "mcp":
        return text_bytes > RESULT_LIMIT_BYTES and text.count("\n") + text.count("\\n") >= _MIN_LINES
    if any(each.name in VIEWERS or _prints_versions(each) or each.name == "ctxbox" for each in starts):
        return False
    is_search = kind == "search" or any(each.name in SEARCHERS for each in starts)
    if text_bytes > RESULT_LIMIT_BYTES and not is_search and not re.match(_JSON_DOCUMENT, text):
        return True  # it may be a log
    return len(re.findall(_LIST_ITEM, text[: 4 * RESULT_LIMIT_BYTES])) >= _MIN_LIST_ITEMS


def may_be_kept(event: Json, dialect: Dialect) -> bool:
    """Whether the server may record some of this result's text, as it does with a failure or a subagent's report."""
    if has_failed(event, dialect) or dialect.tool(str(event.get("tool_name"))).keeps_text:
        return True
    if kind_of(event) != "shell":
        return False
    command = _command_of(event)
    text = text_of(event)
    if "git" in command and re.search(_GIT_NEWS, text):
        return True
    if dialect.reports_exit_code and not any(sign in command.replace("2>&1", "").replace("&&", "") for sign in "|;&\n"):
        return False
    only_reads = all(_only_reads(program) for program in _programs(event) if not program.piped)
    if only_reads and len(text) > _COMPLAINT_CHARS:
        return False
    lowered = text.lower()
    return any(word in lowered for word in _FAILURE_WORDS)


def has_failed(event: Json, dialect: Dialect) -> bool:
    """Whether the agent itself says that the call failed."""
    result = event.get("tool_response")
    if event.get("hook_event_name") == "PostToolUseFailure" or (isinstance(result, dict) and result.get("error")):
        return True
    return any(map(outcome_fields(event, dialect).get, _FAILURE_FLAGS))


def reads_outside(event: Json, folder: str, root: str) -> bool:
    """Whether a call prints a file that is outside the project, and that the call did not write itself."""
    arguments = event.get("tool_input")
    if not isinstance(arguments, dict) or kind_of(event) == "subagent":
        return False
    paths = [str(arguments[key]) for key in ("file_path", "path") if arguments.get(key)]
    programs = _programs(event)
    if any(program.name in FILE_PRINTERS and not program.piped for program in programs):
        written = re.findall(r"(?:>|\btee (?:-a )?)\s*[\"']?([^\s\"';|&]+)", _command_of(event))
        reading = [program for program in programs if program.name in FILE_PRINTERS or program.name == "cd"]
        paths += [word for program in reading for word in program.words[1:] if word not in written]
    for path in paths:
        whole = os.path.join(folder, os.path.expandvars(os.path.expanduser(path.partition("*")[0])))
        is_there = os.path.isfile(whole) or (os.path.isdir(whole) and path.strip("/"))
        if is_there and not holds(os.path.realpath(root), os.path.realpath(whole)):
            return True
    return False


def kind_of(event: Json) -> str:
    """One of the kinds that `Dialect.replaces` names, or nothing."""
    tool = str(event.get("tool_name"))
    if tool.startswith("mcp__") and not tool.startswith(OWN_TOOL_PREFIX):
        return "mcp"
    return _KINDS.get(tool, "")


def text_of(event: Json) -> str:
    return "\n".join(strings_in(text_fields(event.get("tool_response"))))


def _command_of(event: Json) -> str:
    arguments = event.get("tool_input")
    return str(arguments.get("command")) if kind_of(event) == "shell" and isinstance(arguments, dict) else ""


def _programs(event: Json) -> list[RoughProgram]:
    """Those that may print something."""
    programs = rough_programs(_command_of(event))
    return [program for program in programs if not (program.writes and program.name in FILE_PRINTERS)]


def _prints_versions(program: RoughProgram) -> bool:
    return program.name == "git" and not _GIT_PRINTERS.isdisjoint(program.words[1:2])


def _only_reads(program: RoughProgram) -> bool:
    return program.name in FILE_PRINTERS or program.name in _SILENT_PROGRAMS or _prints_versions(program)
