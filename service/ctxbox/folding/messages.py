"""Anthropic's Messages format."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from ctxbox.folding.formats import CACHE_SECONDS, INDEX_ARGUMENTS, READ_TOOL, SEARCH_TOOL, Format, images_in, text_of
from ctxbox.folding.history import History, Item, Json, MessageKind
from ctxbox.folding.keeping import user_kind
from ctxbox.folding.policy import Policy


def _read(request: Json) -> History:
    history = History()
    for message in request["messages"]:
        if message["role"] == "system":
            text, opaque = text_of(message["content"])
            history.append(Item(MessageKind.NOTICE, text, None, message, opaque=opaque or len(message) > 2))
            continue
        for item in items_of(message, history.items[-1] if history.items else None):
            history.append(item)
    return history


def items_of(message: Json, previous: Item | None) -> Iterator[Item]:
    """An item for each block of a user's or an assistant's message, which follows the item `previous`."""
    for block in _blocks(message):
        previous = _item(block, message, previous)
        yield previous


def _blocks(message: Json) -> list[Json]:
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _item(block: Json, message: Json, previous: Item | None) -> Item:
    match message["role"], block["type"]:
        case "user", "tool_result":
            content = block.get("content", "")
            text, opaque = text_of(content)
            failed = bool(block.get("is_error"))
            call_id = block["tool_use_id"]
            images = images_in(content)
            return Item(MessageKind.RESULT, text, block, message, call_id, failed=failed, images=images, opaque=opaque)
        case "assistant", "tool_use":
            return Item(MessageKind.CALL, "", block, message, block["id"], block["name"], dict(block["input"]))
        case "assistant", "text":
            return Item(MessageKind.REPLY, block["text"], block, message)
        case "assistant", "thinking" | "redacted_thinking":
            # Only its size matters. Where the text is left out or summarised, the signature carries the whole.
            text = max(block.get("thinking", ""), block.get("signature", ""), block.get("data", ""), key=len)
            return Item(MessageKind.THINKING, text, block, message)
        case "user", "text":
            return Item(user_kind(block["text"], previous), block["text"], block, message)
        case "user", "image":
            return Item(MessageKind.NOTICE, "", block, message, images=images_in([block]))
        case "user" | "assistant", _:
            return Item(MessageKind.NOTICE, "", block, message, opaque=True)
    raise ValueError("an unknown role")


def _write(request: Json, items: Sequence[Item]) -> Json:
    """A system message must follow a user's and precede an assistant's, so it waits for such a place."""
    written: list[Json] = []
    waiting: list[Json] = []
    for message in _messages(items):
        if message["role"] == "system":
            waiting.append(message)
        elif written and written[-1]["role"] == message["role"]:
            written[-1] = written[-1] | {"content": _blocks(written[-1]) + _blocks(message)}
        elif message["role"] == "assistant":
            written += [*waiting, message]
            waiting = []
        else:
            written.append(message)
    return request | {"messages": written + waiting}


def _messages(items: Sequence[Item]) -> Iterator[Json]:
    for _, group in groupby(items, key=lambda item: id(item.message)):
        parts = list(group)
        message = parts[0].message
        if parts[0].kind is MessageKind.INDEX:
            yield from _index_messages(parts[0])
        elif message["role"] == "system":
            yield message
        else:
            blocks = [_block(item) for item in parts]
            yield message if blocks == _blocks(message) else message | {"content": blocks}


def _block(item: Item) -> Json:
    block: Json = item.native
    if not item.rewritten:
        return block
    if block["type"] == "image":
        return {"type": "text", "text": item.text}
    return block | {"content" if item.kind is MessageKind.RESULT else "text": item.text}


def _index_messages(index: Item) -> Iterator[Json]:
    call = {"type": "tool_use", "id": index.call_id, "name": index.tool, "input": INDEX_ARGUMENTS}
    yield {"role": "assistant", "content": [call]}
    yield {"role": "user", "content": [{"type": "tool_result", "tool_use_id": index.call_id, "content": index.text}]}


def _search_tool(request: Json) -> str | None:
    names = [tool.get("name", "") for tool in request.get("tools") or ()]
    return next((name.removesuffix(READ_TOOL) + SEARCH_TOOL for name in names if name.endswith(READ_TOOL)), None)


def _cache_seconds(request: Json) -> int:
    last = _blocks(request["messages"][-1])
    is_long = any((block.get("cache_control") or {}).get("ttl") == "1h" for block in last)
    return 3600 if is_long else CACHE_SECONDS


MESSAGES = Format(
    policy=Policy(bytes_per_token=3),
    read=_read,
    write=_write,
    search_tool=_search_tool,
    cache_seconds=_cache_seconds,
)
