"""Public Claude Code and pi transcripts, as the observations that a hook would have reported, with raw tool results."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ctxbox.base.text import clean
from ctxbox.sessions import observations as seen

Json = dict[str, Any]

_STATUSES = {
    "pending": seen.TaskStatus.PENDING,
    "in_progress": seen.TaskStatus.IN_PROGRESS,
    "completed": seen.TaskStatus.DONE,
    "deleted": seen.TaskStatus.DROPPED,
}
# Stored under the user's role, but written by the client, which calls no prompt hook for them.
_NOT_TYPED = ("[Request interrupted", "<local-command-", "<bash-", "<command-", "This session is being continued")


@dataclass(frozen=True)
class Step:
    observation: seen.Observation
    text: str  # what the step added to the model's context
    line: int  # in the transcript's file, from 1
    tool: str = ""  # the agent's own name for it


def load(folder: Path) -> dict[str, list[Step]]:
    """Every transcript in a folder, by file name."""
    transcripts = {path.name: list(read(path)) for path in sorted(folder.glob("*.jsonl"))}
    if not transcripts:
        raise SystemExit(f"no *.jsonl transcripts in {folder}; pass --data")
    return transcripts


def read(path: Path) -> Iterator[Step]:
    """The main thread of one transcript. `ToolFinished.output` is the whole result, as the model saw it."""
    root, branch = "", ""
    calls: dict[str, tuple[str, Json]] = {}
    reply: Step | None = None
    for line, raw in enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1):
        record = json.loads(raw) if raw.strip() else {}
        root = root or record.get("cwd", "")
        message = record.get("message")
        if not isinstance(message, dict) or record.get("isSidechain") or record.get("isMeta"):
            continue
        if record.get("gitBranch", branch) != branch:
            branch = record["gitBranch"]
            yield Step(seen.BranchSeen(branch), "", line)
        text = _text(message.get("content"))
        if message.get("role") == "assistant":
            reply = Step(seen.Replied(text), text, line) if text else reply
            for block in _blocks(message, "tool_use", "toolCall"):
                calls[block["id"]] = block["name"], block.get("input") or block.get("arguments") or {}
                reply = None
        elif results := _results(message):
            for call_id, output, failed in results:
                if call_id in calls:
                    name, arguments = calls.pop(call_id)
                    action = _action(name, arguments, record.get("toolUseResult"), root)
                    shown = f"{name} {json.dumps(arguments, ensure_ascii=False)}\n{output}"
                    yield Step(seen.ToolFinished(action, output, failed, call_id=call_id), clean(shown), line, name)
        elif message.get("role") == "user" and text.strip() and not text.lstrip().startswith(_NOT_TYPED):
            if reply:
                yield reply
            reply = None
            yield Step(seen.Prompted(text), text, line)
    if reply:
        yield reply


def _blocks(message: Json, *kinds: str) -> list[Json]:
    content = message.get("content")
    return [block for block in content if block.get("type") in kinds] if isinstance(content, list) else []


def _text(content: Any) -> str:
    if isinstance(content, list):
        content = "\n".join(block["text"] for block in content if block.get("type") == "text")
    return clean(content or "")


def _results(message: Json) -> list[tuple[str, str, bool]]:
    if message.get("role") == "toolResult":
        return [(message["toolCallId"], _text(message["content"]), bool(message.get("isError")))]
    blocks = _blocks(message, "tool_result")
    return [(block["tool_use_id"], _text(block.get("content")), bool(block.get("is_error"))) for block in blocks]


def _action(name: str, arguments: Json, result: Any, root: str) -> seen.Action:
    details = result if isinstance(result, dict) else {}
    path = str(arguments.get("file_path") or arguments.get("path") or "")
    path = path.removeprefix(f"{root}/") if root else path
    match name.lower():
        case "bash":
            return seen.Shell(clean(arguments.get("command", "")))
        case "read":
            return seen.ReadFile(path, ranged="offset" in arguments or "limit" in arguments)
        case "edit" | "multiedit" | "write":
            change = seen.Change.CREATED if details.get("type") == "create" else seen.Change.EDITED
            return seen.ChangeFiles(((path, change),))
        case "todowrite":
            todos = enumerate(arguments.get("todos", []), 1)
            tasks = tuple(seen.Task(str(n), todo["content"], _STATUSES.get(todo["status"])) for n, todo in todos)
            return seen.UpdateTasks(tasks, replaces_all=True)
        case "taskcreate" if "task" in details:
            return seen.UpdateTasks((seen.Task(details["task"]["id"], arguments["subject"], seen.TaskStatus.PENDING),))
        case "taskupdate" if "taskId" in arguments:
            status = _STATUSES.get(arguments.get("status", ""))
            return seen.UpdateTasks((seen.Task(arguments["taskId"], arguments.get("subject"), status),))
        case "exitplanmode":
            return seen.SubmitPlan(arguments.get("plan") or details.get("plan") or "")
        case "askuserquestion":
            return seen.AskUser(tuple(details.get("answers", {}).items()))
        case "task" | "agent":
            return seen.RunSubagent(arguments.get("subagent_type", ""), arguments.get("description", ""))
        case "skill":
            return seen.UseSkill(arguments.get("skill", ""))
        case "webfetch" | "websearch":
            return seen.Browse(arguments.get("url") or arguments.get("query", ""))
    if mcp := re.fullmatch(r"mcp__(.{1,100}?)__(.+)", name):
        return seen.CallMcp(mcp[1], mcp[2], json.dumps(arguments))
    return seen.OtherTool(name)
