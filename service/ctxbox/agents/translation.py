"""Puts an agent's event into the words of Claude Code's hooks, which the hook and the adapters all read.

The hook does this first, so that redaction finds every output in the same place.
"""

import json
import os

from ctxbox.agents.dialect import OWN_TOOL_PREFIX, SERVER_NAME, Json, Wording
from ctxbox.base.hashing import sha256_hex

_OWN_TOOLS = "ctx_"
_READ_IN_FULL = ("Bash", "Task", "mcp__")
_AGENTS_OWN_ARGUMENTS = ("wait_for_previous",)  # Gemini CLI adds this to every tool, for its scheduler


def translate(original: Json, wording: Wording) -> Json:
    event = {key: _decoded(value) if key in wording.json_fields else value for key, value in original.items()}
    event = wording.reshaped(event)
    event |= {ours: event.pop(theirs) for theirs, ours in wording.fields.items() if theirs in event}
    if isinstance(event_name := event.get("hook_event_name"), str):
        event["hook_event_name"] = wording.events.get(event_name, event_name)
    event["cwd"] = _folder(event)
    if isinstance(name := event.get("tool_name"), str):
        mcp_name = _mcp_name(name, event.pop("mcp_context", None), wording.mcp_prefix)
        event |= _call(event, mcp_name or wording.tools.get(name, name), wording)
    return event


def call_fingerprint(tool: str, arguments: object) -> str:
    """Stands in for a call's id where the agent sends none with the call: the hook and the server both work it out."""
    given = arguments if isinstance(arguments, dict) else {}
    kept = {key: value for key, value in given.items() if key not in _AGENTS_OWN_ARGUMENTS}
    return "call-" + sha256_hex(json.dumps([tool, kept], sort_keys=True).encode())[:32]


def _call(event: Json, name: str, wording: Wording) -> Json:
    given = event.get("tool_input")
    changes: Json = {"tool_name": name}
    if name.startswith(OWN_TOOL_PREFIX):
        changes["tool_use_id"] = call_fingerprint(name.removeprefix(OWN_TOOL_PREFIX), given)
    elif isinstance(given, dict) and not name.startswith("mcp__"):
        changes["tool_input"] = given = {wording.inputs.get(key, key): value for key, value in given.items()}
        if name == "Bash" and isinstance(folder := given.get("cwd"), str) and folder:
            changes["cwd"] = os.path.normpath(os.path.join(str(event["cwd"]), folder))
    if "tool_response" in event and not name.startswith(_READ_IN_FULL):
        # Every agent lays out search hits in its own way, so those from secret files could not be picked out.
        changes["tool_response"] = _first_lines(event["tool_response"])
    return changes


def _mcp_name(name: str, context: object, prefix: str) -> str:
    if isinstance(context, dict) and "server_name" in context:
        return f"mcp__{context['server_name']}__{context.get('tool_name')}"
    if not name.startswith(prefix) or name.startswith("mcp__"):
        return ""
    tool = name.removeprefix(prefix)
    if prefix.endswith("_"):
        server, _, tool = tool.partition("_")
    else:
        server = SERVER_NAME if tool.startswith(_OWN_TOOLS) else "mcp"
    return f"mcp__{server}__{tool}"


def _folder(event: Json) -> str:
    roots = event.get("workspace_roots")
    folder = event.get("cwd") or (roots[0] if isinstance(roots, list) and roots else None)
    if not isinstance(folder, str) or "\0" in folder:
        return os.getcwd()
    return folder[1:] if folder[:1] == "/" and folder[2:4] == ":/" else folder  # "/c:/shop" is a URI's path


def _decoded(value: object) -> object:
    try:
        return json.loads(value, strict=False) if isinstance(value, str) and value[:1] in ("{", "[", '"') else value
    except ValueError:
        return value


def _first_lines(value: object) -> object:
    if isinstance(value, dict):
        return {key: _first_lines(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_first_lines(item) for item in value[:1]]
    return value.lstrip().partition("\n")[0] if isinstance(value, str) else value
