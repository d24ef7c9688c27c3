"""Claude Code answers a repeated read by pointing at the earlier result, which may have been folded."""

from ctxbox.folding.history import History, Item, MessageKind

_POINTERS = ("Wasted call", "File unchanged since last read")


def supplied_texts(history: History, start: int) -> dict[int, str]:
    """By position, the text for each such answer from `start` on whose earlier result lies before `start`."""
    texts = {}
    for position in range(start, len(history.items)):
        if _is_pointer(history.items[position]) and position in history.partners:
            reads = _earlier_results(history, history.partners[position])
            source = next((at for at in reads if at >= start or not _is_pointer(history.items[at])), start)
            if source < start and not history.items[source].opaque:
                texts[position] = history.items[source].text
    return texts


def _is_pointer(item: Item) -> bool:
    return item.kind is MessageKind.RESULT and item.text.startswith(_POINTERS)


def _earlier_results(history: History, call_position: int) -> list[int]:
    """Of the successful calls like this one, newest first."""
    call = history.items[call_position]
    return [
        history.partners[position]
        for position in reversed(range(call_position))
        if history.items[position].tool == call.tool
        and _span(history.items[position]) == _span(call)
        and position in history.partners
        and not history.items[history.partners[position]].failed
    ]


def _span(call: Item) -> tuple[object, ...]:
    return call.arguments.get("file_path"), call.arguments.get("offset") or 1, call.arguments.get("limit")
