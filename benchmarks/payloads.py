"""Plays a long session as its agent's hooks would report it, and records it as the hook and the server do."""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.long_sessions import Session
from ctxbox.agents.received import read_envelope
from ctxbox.client.hook.envelope import build_envelope
from ctxbox.sessions import observations as seen
from ctxbox.sessions.events import Event
from ctxbox.sessions.extraction import RECENT_EVENTS, extract

Json = dict[str, Any]

# Stored under the user's role, but written by the client, which calls no prompt hook for them.
_NOT_TYPED = (
    *("[Request interrupted", "<local-command-", "<bash-", "<task-notification>"),
    *("<environment_context>", "<turn_aborted>", "<subagent_notification>"),
)
_PROJECT_FOLDER = re.compile(r'(/Users/user/[\w./-]+?)/(?:cmd|internal|docs)/|"workdir": "([^"]+)"')
# The data has neither, and each takes room in a real snapshot.
_BRANCH_AND_RULES = (seen.BranchSeen("user/some-feature-branch"), seen.RulesLoaded("AGENTS.md"))
_CODEX_SHELL = re.compile(r"(?:Command: (?P<command>.*?)\n)?Chunk ID: .*?\nOutput:\n(?P<output>.*)", re.DOTALL)
_ANSWER = re.compile(r'"([^"]+)"="([^"]+)"')


def typed_prompts(entries: list[Json]) -> dict[int, str]:
    """What the user typed for the agent, by position. A command that the client answers itself is left out."""
    following = [entry.get("text", "") for entry in entries[1:]] + [""]
    return {
        position: entry["text"]
        for position, entry in enumerate(entries)
        if entry["kind"] == "prompt"
        and not entry["text"].lstrip().startswith(_NOT_TYPED)
        and not following[position].startswith("<local-command-")
    }


def record(session: Session, position: int) -> list[Event]:
    """The events of the entries before `position`, with a compaction there."""
    events = [event for observation in _BRANCH_AND_RULES for event in extract(observation)]
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, CTXBOX_HOME=folder):
        transcript = Path(folder, "transcript.jsonl")
        common = {"session_id": session.name, "transcript_path": str(transcript), "cwd": _folder(session)}
        for payload in _payloads(session, position, transcript):
            envelope = build_envelope(session.agent, common | payload)
            assert envelope, "only a call that has yet to run may have none"
            report = read_envelope(envelope.to_line()).parsed
            for observation in (*report.narration, *report.observations):
                events += extract(observation, events[-RECENT_EVENTS:])
    return events


def call_payloads(agent: str, call: Json, commands: dict[str, str]) -> list[Json]:
    """What the hook is given after a call, if anything. Pass the same `commands`, at first empty, for a session."""
    return list(_codex_call(call, commands)) if agent == "codex" else [_claude_call(call)]


def _folder(session: Session) -> str:
    """The data has no working folder, so it is the project's folder that the calls name most often."""
    arguments = json.dumps([call["arguments"] for call in session.calls])
    named = ["".join(groups) for groups in _PROJECT_FOLDER.findall(arguments)]
    return max(sorted(set(named)), key=named.count, default="/project")


def _payloads(session: Session, position: int, transcript: Path) -> Iterator[Json]:
    """Writes the transcript as it goes, since the hook reads that too."""
    entries = session.entries
    prompts = typed_prompts(entries)
    commands: dict[str, str] = {}
    for number, entry in enumerate(entries[:position]):
        if entry["kind"] in ("reply", "call") or number in prompts:
            with transcript.open("a", encoding="utf-8") as file:
                file.write(json.dumps(_transcript_record(entry, session.agent)) + "\n")
        if number in prompts:
            yield {"hook_event_name": "UserPromptSubmit", "prompt": entry["text"]}
        elif entry["kind"] == "reply" and _ends_turn(entries[number + 1 :]):
            yield {"hook_event_name": "Stop", "last_assistant_message": entry["text"]}
        elif entry["kind"] == "call":
            yield from call_payloads(session.agent, entry, commands)
    yield {"hook_event_name": "PreCompact", "trigger": "auto"}


def _ends_turn(later: list[Json]) -> bool:
    kinds = (entry["kind"] for entry in later if entry["kind"] in ("prompt", "reply", "call"))
    return next(kinds, "prompt") == "prompt"


def _transcript_record(entry: Json, agent: str) -> Json:
    role = "user" if entry["kind"] == "prompt" else "assistant"
    kind = "text" if agent == "claude-code" else "output_text"
    block = {"type": "tool_use"} if entry["kind"] == "call" else {"type": kind, "text": entry["text"]}
    return {"message" if agent == "claude-code" else "payload": {"role": role, "content": [block]}}


def _claude_call(call: Json) -> Json:
    tool = call["tool"]
    result = call["result"]
    payload = {"tool_name": tool, "tool_input": call["arguments"]}
    if call["failed"]:
        return payload | {"hook_event_name": "PostToolUseFailure", "error": result}
    task = re.match(r"Task #(\d+)", result)
    report = {"status": "completed", "content": [{"type": "text", "text": result}]}
    responses = {
        "Bash": {"stdout": result, "stderr": ""},
        "Grep": {"mode": call["arguments"].get("output_mode"), "content": result},
        "Agent": report,
        "Task": report,
        "Write": {"type": "create" if result.startswith("File created") else "update"},
        "TaskCreate": {"task": {"id": task[1] if task else ""}},
        "AskUserQuestion": {"answers": dict(_ANSWER.findall(result))},
    }
    return payload | {"hook_event_name": "PostToolUse", "tool_response": responses.get(tool, result)}


def _codex_call(call: Json, commands: dict[str, str]) -> Iterator[Json]:
    """A command is reported when it ends, without its exit code. `commands` holds those that still run."""
    tool = call["tool"]
    given = call["arguments"]
    result = call["result"]
    if tool in ("exec_command", "write_stdin"):
        command = given.get("cmd") or commands.get(str(given.get("session_id")))
        if running := re.search(r"^Process running with session ID (\d+)", result, re.MULTILINE):
            commands[running[1]] = command or ""
        if running or not command:
            return
        shell = _CODEX_SHELL.match(result)
        tool = "Bash"
        given = {"command": command}
        result = shell["output"] if shell else result
    elif tool == "apply_patch":
        given = {"command": given["input"]}
    yield {"hook_event_name": "PostToolUse", "tool_name": tool, "tool_input": given, "tool_response": result}
