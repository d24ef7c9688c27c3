"""OpenAI's Responses format."""

import json
import re
from collections.abc import Iterator, Sequence

from ctxbox.folding.formats import INDEX_ARGUMENTS, READ_TOOL, SEARCH_TOOL, Format, images_in, text_of
from ctxbox.folding.history import MODEL_STEPS, History, Item, Json, MessageKind
from ctxbox.folding.keeping import user_kind
from ctxbox.folding.policy import CODEX_GATEWAY

_NAMESPACE = "mcp__ctxbox"
# A server that connects late, or goes away, is announced in a later message.
_NAMESPACE_LISTS = re.compile(r"(Deferred|Added deferred|Removed deferred) tool namespaces:((?:\n- .*)+)")
_OURS = re.compile(rf"^- {_NAMESPACE}\b", re.MULTILINE)
_BUILT_IN_CALLS = ("web_search_call", "tool_search_call", "local_shell_call")  # they stay, as unknown items do
_IN_SCRIPT = "tools."  # in Codex's code mode, the model calls every tool from a script


def _read(request: Json) -> History:
    if request.get("previous_response_id") or request.get("conversation") or isinstance(request["input"], str):
        raise ValueError("the history is not in the request")
    return History(read_item(native) for native in request["input"])


def read_item(native: Json) -> Item:
    """One item of a request's input, or of Codex's transcript."""
    match native.get("type", "message"):
        case "function_call_output" | "custom_tool_call_output":
            text, opaque = text_of(native["output"])
            images = images_in(native["output"])
            return Item(MessageKind.RESULT, text, native, call_id=native["call_id"], images=images, opaque=opaque)
        case "function_call":
            return Item(
                MessageKind.CALL, "", native, None, native["call_id"], native["name"], _parsed(native["arguments"])
            )
        case "custom_tool_call":
            arguments = {"code" if native["name"] == "exec" else "command": native["input"]}
            return Item(MessageKind.CALL, "", native, None, native["call_id"], native["name"], arguments)
        case "reasoning":
            return Item(MessageKind.THINKING, native.get("encrypted_content") or "", native)
        case "message":
            text, opaque = text_of(native["content"])
            if native["role"] == "assistant":
                return Item(MessageKind.REPLY, text, native, opaque=opaque)
            images = images_in(native["content"])
            is_step = native["role"] == "user" and not opaque and not images  # as in the marks of saved folds
            kind = user_kind(text, None) if is_step else MessageKind.NOTICE
            return Item(kind, text, native, images=images, opaque=opaque)
    return Item(MessageKind.NOTICE, "", native, opaque=True)


def _parsed(arguments: str) -> Json:
    """A model can write arguments that are no JSON object."""
    try:
        parsed = json.loads(arguments)
    except ValueError:
        parsed = None
    return parsed if isinstance(parsed, dict) else {"command": arguments}


def _write(request: Json, items: Sequence[Item]) -> Json:
    written: list[Json] = []
    follows_reasoning = False
    for item in items:
        if item.kind is MessageKind.INDEX:
            written += _index_items(item)
        elif _is_the_models(item) and not follows_reasoning:
            # By its id, the API would ask for the reasoning that came with the item.
            written.append({key: value for key, value in item.native.items() if key != "id"})
        elif item.rewritten and item.kind is MessageKind.RESULT:
            written.append(item.native | {"output": item.text})
        elif item.rewritten:
            written.append(item.native | {"content": [{"type": "input_text", "text": item.text}]})
        else:
            written.append(item.native)
        if item.kind in (MessageKind.THINKING, MessageKind.PROMPT, MessageKind.RESULT):
            follows_reasoning = item.kind is MessageKind.THINKING
    return request | {"input": written}


def _is_the_models(item: Item) -> bool:
    return item.kind in MODEL_STEPS or item.native.get("type") in _BUILT_IN_CALLS


def _index_items(index: Item) -> Iterator[Json]:
    arguments = json.dumps(INDEX_ARGUMENTS)
    call: Json
    if index.tool.startswith(_IN_SCRIPT):
        call = {"type": "custom_tool_call", "name": "exec", "input": f"text(await {index.tool}({arguments}))"}
    else:
        namespace, _, name = index.tool.rpartition(".")
        call = {"type": "function_call", "name": name, "arguments": arguments}
        call |= {"namespace": namespace} if namespace else {}
    yield call | {"call_id": index.call_id}
    yield {"type": f"{call['type']}_output", "call_id": index.call_id, "output": index.text}


def _search_tool(request: Json) -> str | None:
    """Codex offers our tools in a namespace, or only names that namespace in a developer's message."""
    tools = list(request.get("tools") or ())
    is_named = False
    for native in request["input"]:
        if native.get("type") == "additional_tools":
            tools += native["tools"]
        elif native.get("role") == "developer" and "content" in native:
            text, _ = text_of(native["content"])
            for change, names in _NAMESPACE_LISTS.findall(text):
                if _OURS.search(names):
                    is_named = not change.startswith("Removed")
    offered: set[tuple[str, str]] = {
        (tool.get("name", ""), inner.get("name", "")) for tool in tools for inner in tool.get("tools") or [{}]
    }
    for name, _ in sorted(offered):
        if name.endswith(READ_TOOL):
            return name.removesuffix(READ_TOOL) + SEARCH_TOOL
    if (_NAMESPACE, READ_TOOL) not in offered and not is_named:
        return None
    if any("exec" in names for names in offered):
        return f"{_IN_SCRIPT}{_NAMESPACE}__{SEARCH_TOOL}"
    return f"{_NAMESPACE}.{SEARCH_TOOL}"


RESPONSES = Format(policy=CODEX_GATEWAY, read=_read, write=_write, search_tool=_search_tool)
