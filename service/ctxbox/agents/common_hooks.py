"""The hook protocol that Claude Code defined and other agents follow: its events, tools and replies."""

import json
import re
from collections.abc import Mapping

from ctxbox.agents.contract import Answer, Checkout, Fields, ParsedEvent
from ctxbox.agents.dialect import Dialect
from ctxbox.agents.fields import mapping, text
from ctxbox.sessions import observations as seen

_STARTS = {"resume": seen.Start.RESUMED, "fork": seen.Start.RESUMED, "compact": seen.Start.COMPACTED}
_TASK_STATUSES = {
    "pending": seen.TaskStatus.PENDING,
    "not-started": seen.TaskStatus.PENDING,
    "blocked": seen.TaskStatus.PENDING,
    "in_progress": seen.TaskStatus.IN_PROGRESS,
    "in-progress": seen.TaskStatus.IN_PROGRESS,
    "completed": seen.TaskStatus.DONE,
    "cancelled": seen.TaskStatus.DROPPED,
    "deleted": seen.TaskStatus.DROPPED,
}
_RANGE_KEYS = ("offset", "limit", "pages", "startLine")
_PATCH_LINE = re.compile(r"^\*\*\* (Add File|Update File|Delete File|Move to): (.+)$", re.MULTILINE)
_PATCH_CHANGES = {"Update File": seen.Change.EDITED, "Delete File": seen.Change.DELETED}


def parsed(event: Fields, observation: seen.Observation | None, dialect: Dialect) -> ParsedEvent:
    """What an event says: its observation, if it is one to record, and whose it is."""
    subagent = text(event, "agent_id")
    action = observation.action if isinstance(observation, seen.ToolFinished) else None
    is_subagents_own_list = bool(subagent) and isinstance(action, seen.UpdateTasks) and action.replaces_all
    observations = () if observation is None or is_subagents_own_list else (observation,)
    restricted = dialect.may_lack_our_tools(event)
    session = text(event, "session_id")
    parent = text(event, "parent_session_id")
    return ParsedEvent(session, observations, subagent, restricted, parent=parent, narration=_narration(event))


def _narration(event: Fields) -> tuple[seen.Narrated, ...]:
    texts = event.get("narration")
    return tuple(seen.Narrated(each) for each in texts if isinstance(each, str)) if isinstance(texts, list) else ()


def observation_in(event: Fields, call: seen.Action, output: str, failed: bool | None) -> seen.Observation | None:
    """The last three are how the adapter reads the event, should it be about a tool."""
    kind, call_id, duration = text(event, "agent_type"), text(event, "tool_use_id"), event.get("duration_ms")
    duration_ms = int(duration) if isinstance(duration, int | float) and 0 <= duration < 2**31 else None
    match event.get("hook_event_name"):
        case "PreToolUse":
            return seen.ToolRequested(call, call_id)
        case "PostToolUse":
            return seen.ToolFinished(call, output, failed, duration_ms, call_id)
        case "PostToolUseFailure" if not event.get("is_interrupt"):  # the user's Esc is no error to fix
            return seen.ToolFinished(call, text(event, "error"), True, duration_ms, call_id)
        case "SessionStart":
            return seen.SessionStarted(_STARTS.get(text(event, "source"), seen.Start.NEW))
        case "UserPromptSubmit" if "prompt" in event and not event.get("agent_id"):
            return seen.Prompted(text(event, "prompt"))
        case "Stop":
            return seen.Replied(text(event, "last_assistant_message"))
        case "SubagentStart" if kind:
            return seen.SubagentStarted(kind)
        case "SubagentStop" if kind:  # the summariser of a compaction stops as a subagent with no type
            return seen.SubagentFinished(kind, text(event, "last_assistant_message"))
        case "PreCompact":
            return seen.Compacting()
        case "SessionEnd":
            return seen.SessionEnded()
        case _:
            return None


def action(event: Fields, checkout: Checkout) -> seen.Action:
    """For the tools that several agents share, and any that an adapter does not know."""
    name, given = text(event, "tool_name"), mapping(event, "tool_input")
    match name:
        case "Bash" | "PowerShell":
            return seen.Shell(text(given, "command"))
        case "Read" if path := checkout.relative(text(given, "file_path")):
            return seen.ReadFile(path, ranged=any(given.get(key) is not None for key in _RANGE_KEYS))
        case "apply_patch":
            return _patch(text(given, "command"), checkout)
        case "Agent" | "Task":
            return seen.RunSubagent(text(given, "subagent_type"), text(given, "description", "prompt"))
        case _ if name.startswith("mcp__"):
            server, _, tool = name.removeprefix("mcp__").partition("__")
            return seen.CallMcp(server, tool, json.dumps(given, ensure_ascii=False))
        case _:
            return seen.OtherTool(name)


def file_change(event: Fields, checkout: Checkout, change: seen.Change) -> seen.Action:
    path = checkout.relative(text(mapping(event, "tool_input"), "file_path", "notebook_path"))
    return seen.ChangeFiles(((path, change),)) if path else seen.OtherTool(text(event, "tool_name"))


def _patch(patch: str, checkout: Checkout) -> seen.ChangeFiles:
    changes: list[tuple[str, seen.Change]] = []
    for verb, path in _PATCH_LINE.findall(patch):
        if verb == "Move to" and changes:
            changes[-1] = (changes[-1][0], seen.Change.DELETED)
        changes.append((checkout.relative(path.strip()), _PATCH_CHANGES.get(verb, seen.Change.CREATED)))
    return seen.ChangeFiles(tuple(changes))


def answers_in(response: str) -> Fields:
    """The user's answers, from a result that is a JSON object."""
    try:
        return mapping({**json.loads(response)}, "answers")
    except (ValueError, TypeError, RecursionError):
        return {}


def task_status(source: Fields) -> seen.TaskStatus | None:
    return _TASK_STATUSES.get(text(source, "status"))


def task_list(items: list[Fields], title_field: str) -> seen.UpdateTasks:
    tasks = (
        seen.Task(text(item, "id") or str(number), text(item, title_field), task_status(item))
        for number, item in enumerate(items, 1)
    )
    return seen.UpdateTasks(tuple(tasks), replaces_all=True)


def reply(event: Fields, answer: Answer, **specific: object) -> str:
    """Context and denials, with the agent's own `specific` fields. One unknown field makes Codex drop a whole reply."""
    if answer.context:
        specific["additionalContext"] = answer.context
    if answer.denial:
        specific |= {"permissionDecision": "deny", "permissionDecisionReason": answer.denial}
    if not specific:
        return ""
    return json.dumps({"hookSpecificOutput": {"hookEventName": text(event, "hook_event_name"), **specific}})


def is_all_text(response: object) -> bool:
    """Whether an MCP result has no image or other part that a replacement would drop."""
    blocks = response.get("content") if isinstance(response, Mapping) else response
    if isinstance(blocks, list):
        return all(isinstance(block, Mapping) and block.get("type") == "text" for block in blocks)
    return isinstance(blocks, str)
