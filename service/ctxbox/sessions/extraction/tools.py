"""Events in finished tool calls."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from ctxbox.base.text import head_and_tail, shorten
from ctxbox.sessions import observations as seen
from ctxbox.sessions.events import DECLINED_CALL, TEXT_LIMIT_BYTES, Category, Event, State
from ctxbox.sessions.extraction import failures, shell

SLOW_CALL_MS = 10_000

_RULE_FILES = {"CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md", ".cursorrules", "copilot-instructions.md"}
_RULE_FOLDERS = (".claude/rules/", ".cursor/rules/")
_DATA_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".log", ".pdf")
_REASON = re.compile(r"(?:reason for the rejection|the user said):(.+)", re.DOTALL)
_WAITS_FOR_USER = (seen.AskUser, seen.SubmitPlan)


def from_call(call: seen.ToolFinished, recent: Sequence[Event]) -> list[Event]:
    action, name = call.action, _name(call.action)
    output = failures.plain(head_and_tail(call.output, TEXT_LIMIT_BYTES))
    if call.failed is not False and failures.interrupted(output):
        return []
    if call.failed is not False and failures.DECLINED.match(output) and not isinstance(action, _WAITS_FOR_USER):
        reason = _REASON.search(output)
        because = f": {reason[1].strip()}" if reason else ""
        return [Event(Category.REJECTED, f"{DECLINED_CALL}{shorten(name, 80)}{because}")]
    if isinstance(action, seen.Shell):
        events = shell.from_command(action.command, output, call.failed, recent)
    elif isinstance(action, seen.SubmitPlan):
        state = State.DECLINED if call.failed else State.APPROVED
        events = [Event(Category.PLAN, action.text, state=state)] if action.text.strip() else []
    elif call.failed:
        minor = not isinstance(action, seen.CallMcp)
        events = shell.failure(name, name, output, failures.headline(output), recent, minor=minor)
    else:
        events = _succeeded(action, name, output)
        if isinstance(action, seen.CallMcp):
            events += shell.resolution(name, name, recent)
    if (call.duration_ms or 0) >= SLOW_CALL_MS and not isinstance(action, _WAITS_FOR_USER):
        events.append(Event(Category.SLOW, f"{(call.duration_ms or 0) // 1000} s: {name}", name))
    return events


def _succeeded(action: seen.Action, name: str, output: str) -> list[Event]:
    match action:
        case seen.ReadFile(path) if PurePosixPath(path).name in _RULE_FILES or path.startswith(_RULE_FOLDERS):
            return [Event(Category.RULE, path, path)]
        case seen.ReadFile(path) if path.endswith(_DATA_SUFFIXES):
            return [Event(Category.DATA, path, path)]
        case seen.ReadFile(path):
            return [Event(Category.FILE, path, path, State.READ)]
        case seen.ChangeFiles(changes):
            return [Event(Category.FILE, path, path, change) for path, change in changes]
        case seen.UpdateTasks(tasks, replaces_all):
            reset = [Event(Category.TASK, "", state=State.RESET)] if replaces_all else []
            return reset + [Event(Category.TASK, task.title or "", task.id, task.status or "") for task in tasks]
        case seen.AskUser(answers):
            # The answer leads, so that a cut takes the question.
            return [Event(Category.DECISION, f"{a} (asked: {q})", q, State.ANSWER) for q, a in answers if a.strip()]
        case seen.RunSubagent(kind, task):
            finding = [Event(Category.FINDING, output, kind)] if output and not _only_launched(output) else []
            return [Event(Category.SUBAGENT, f"{kind}: {task}" if kind else task), *finding]
        case seen.UseSkill(skill):
            return [Event(Category.SKILL, skill, skill)]
        case seen.Browse(target):
            return [Event(Category.REFERENCE, target, target)]
        case seen.CallMcp(arguments=arguments):
            return [Event(Category.MCP, f"{name} {arguments}", name)]
        case _:
            return []


def _only_launched(output: str) -> bool:
    return output.startswith(("Async agent launched", "Spawned successfully"))


def _name(action: seen.Action) -> str:
    match action:
        case seen.Shell(command):
            name = command
        case seen.ReadFile(path):
            name = f"read {path}"
        case seen.ChangeFiles(changes):
            name = f"edit {', '.join(path for path, _ in changes)}"
        case seen.CallMcp(server, tool):
            name = f"{server}.{tool}"
        case seen.Browse(target):
            name = f"fetch {target}"
        case seen.RunSubagent(kind):
            name = f"subagent {kind}"
        case seen.UseSkill(tool) | seen.OtherTool(tool):
            name = tool
        case _:
            name = type(action).__name__
    return shorten(" ".join(name[:1000].split()), 200)
