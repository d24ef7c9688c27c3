"""The allow-list: the fields of an event that the server reads. No other field leaves this machine."""

from ctxbox.agents.dialect import ANY_ARGUMENTS, OWN_TOOL_PREFIX, Dialect, Json

_OF_EVERY_EVENT = "hook_event_name session_id agent_id agent_type"
_OF_A_CALL = "tool_name tool_use_id duration_ms"
# An event that is not listed is not sent.
EVENT_FIELDS = {
    "SessionStart": "source",
    "InstructionsLoaded": "file_path load_reason",
    "UserPromptSubmit": "prompt",
    "PreToolUse": _OF_A_CALL,
    "PostToolUse": f"{_OF_A_CALL} replaceable",
    "PostToolUseFailure": f"{_OF_A_CALL} is_interrupt failure_type",
    "SubagentStart": "",
    "SubagentStop": "last_assistant_message",
    "Stop": "last_assistant_message",
    "PreCompact": "trigger",
    "SessionEnd": "",
}
# The keys under which agents put a result's text, at any depth.
_TEXT_KEYS = ("stdout", "stderr", "text", "content", "result", "output", "llmContent", "error", "message")
_PATCH_HEADER = "*** "


def is_of_use(dialect: Dialect, event: Json) -> bool:
    """Whether the event is one that we act on. An agent may send any, as when an earlier release wired it."""
    name = str(event.get("hook_event_name"))
    if name == "PreToolUse":
        return bool(dialect.about_to_read(event)) or dialect.needs_answer(event)
    return name in EVENT_FIELDS or (name == "BeforeModel" and dialect.summary_in_request is not None)


def event_fields(event: Json, dialect: Dialect) -> Json:
    """An event's own fields, without a call's arguments or result."""
    name = str(event.get("hook_event_name"))
    wanted = EVENT_FIELDS.get(name, "") if dialect.has_words_to_keep(event) else ""
    return picked(event, f"{_OF_EVERY_EVENT} {wanted}")


def argument_fields(event: Json, arguments: object, dialect: Dialect) -> Json:
    """The arguments that the server records of a call. It never records what an edit writes."""
    tool = str(event.get("tool_name"))
    if not isinstance(arguments, dict):
        return {}
    if event.get("hook_event_name") == "PreToolUse" and tool.startswith(OWN_TOOL_PREFIX):
        return {}  # the call's id is all that links it to its session
    wanted = dialect.tool(tool).arguments
    if wanted == ANY_ARGUMENTS:
        return arguments
    fields = picked(arguments, wanted)
    if tool == "apply_patch":
        lines = str(fields.get("command")).split("\n")
        return {"command": "\n".join(line for line in lines if line.startswith(_PATCH_HEADER))}
    return fields


def outcome_fields(event: Json, dialect: Dialect) -> Json:
    """What a result says of how the call ended, without its text."""
    result = event.get("tool_response")
    flags = {name: value for name, value in picked(result, dialect.result_flags).items() if isinstance(value, int)}
    return flags | picked(result, dialect.tool(str(event.get("tool_name"))).result)


def text_fields(result: object) -> object:
    """A result's text, in the result's own shape. Of an image or another part that is no text, only the type stays."""
    if isinstance(result, list):
        return [text_fields(part) for part in result]
    if isinstance(result, dict):
        return {key: text_fields(value) for key, value in result.items() if key in _TEXT_KEYS or key == "type"}
    return result


def strings_in(value: object) -> list[str]:
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key != "type"]
    if isinstance(value, list):
        return [string for item in value for string in strings_in(item)]
    return [value] if isinstance(value, str) else []


def picked(record: object, paths: str) -> Json:
    """The named fields of a JSON object. See `agents.dialect.Tool` for how they are named."""
    if not isinstance(record, dict):
        return {}
    inner_paths: dict[str, list[str]] = {}
    for choices in paths.split():
        path = next((each for each in choices.split("|") if record.get(each)), choices.partition("|")[0])
        name, _, inner = path.partition(".")
        if name in record:
            inner_paths.setdefault(name, []).append(inner)
    return {name: _picked_within(record[name], " ".join(inner)) for name, inner in inner_paths.items()}


def _picked_within(value: object, paths: str) -> object:
    if paths == "*":
        return value
    if isinstance(value, list):
        return [_picked_within(item, paths) for item in value]
    return picked(value, paths) if paths or isinstance(value, dict) else value
