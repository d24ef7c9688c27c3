"""When to fold, what a fold takes, and the history that results."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field, replace

from ctxbox.folding import index, keeping
from ctxbox.folding.archive import Archive, Exchange, Page
from ctxbox.folding.history import History, Item, MessageKind
from ctxbox.folding.rereads import supplied_texts

_PROMPT_START_CHARS = 1000
_MODEL_STEPS = (MessageKind.REPLY, MessageKind.CALL)


@dataclass(frozen=True, kw_only=True)
class Policy:
    """Each fold costs a rewrite of the provider's cache, so batches are large, unless that cache has expired."""

    bytes_per_token: float
    keep_tokens: int = 45_000
    batch_tokens: int = 42_000
    batch_at_prompt_tokens: int = 34_000  # between turns, the model loses no thinking that it is in the midst of
    batch_when_cold_tokens: int = 20_000


@dataclass(frozen=True, kw_only=True)
class Fold:
    """The state of a folded conversation: all that is needed to write the same prefix again. Numbers count steps."""

    mark: str = ""  # of the last step when the fold was made. It applies to every history that has this mark
    seen: int = 0  # the steps there were then. Thinking among them was bound to another prefix, and is dropped
    cut: int = 0  # replies and calls before this step are folded
    kept: tuple[int, ...] = ()  # but for these
    cut_prompts: Mapping[str, str] = field(default_factory=dict)  # by mark, the note that ends each
    listings: tuple[str, ...] = ()  # a handle for each fold so far
    lines: tuple[str, ...] = ()
    index: str = ""
    search_tool: str = ""  # the index is written as its result


UNFOLDED = Fold()


def latest_mark(history: History, known: Container[str]) -> str | None:
    """Which known fold applies. After a rewind, that is the one under which the remaining thinking was done."""
    return next((mark for mark in reversed(history.marks) if mark in known), None)


def advance(
    history: History, fold: Fold, policy: Policy, archive: Archive, *, search_tool: str, cold: bool = False
) -> Fold:
    """A new fold if enough has gathered, with all that it takes stored; otherwise the fold given."""
    cut = due_cut(history, fold, policy, cold=cold)
    if cut is None:
        return fold
    return replace(_make(history, fold, cut, archive), search_tool=search_tool)


def apply(history: History, fold: Fold) -> list[Item]:
    """What the model is sent."""
    if not fold.cut:
        return list(history.items)
    start = history.steps[fold.cut]
    last_seen = history.steps[fold.seen - 1]
    items = _what_stays(history, fold)
    items.append(Item(MessageKind.INDEX, fold.index, call_id=f"ctxbox_{fold.mark[:16]}", tool=fold.search_tool))
    supplied = supplied_texts(history, start)
    for position, item in enumerate(history.items[start:], start):
        if position in supplied:
            items.append(replace(item, text=supplied[position], rewritten=True))
        elif item.kind is not MessageKind.THINKING or position > last_seen:
            items.append(item)
    return items


def due_cut(history: History, fold: Fold, policy: Policy, *, cold: bool) -> int | None:
    """The step before which to fold, if a batch has gathered ahead of the part that is kept."""
    cut = _start_of_kept_part(history, fold, policy)
    if cut is None:
        return None
    gathered = 0
    for number in range(fold.cut, cut):
        if history.step(number).kind in _MODEL_STEPS and not keeping.always_stays(history, number):
            result = history.result_of(number)
            gathered += history.step(number).size_bytes + (result.size_bytes if result else 0)
    if not gathered:
        return None
    since = history.steps[fold.seen - 1] if fold.seen else 0
    gathered += sum(item.size_bytes for item in history.items[since:] if item.kind is MessageKind.THINKING)
    if cold:
        batch_tokens = policy.batch_when_cold_tokens
    elif history.step(-1).kind is MessageKind.PROMPT:
        batch_tokens = policy.batch_at_prompt_tokens
    else:
        batch_tokens = policy.batch_tokens
    return cut if gathered >= batch_tokens * policy.bytes_per_token else None


def _start_of_kept_part(history: History, fold: Fold, policy: Policy) -> int | None:
    """The latest step that begins a response, parts no call from its result, and has enough after it."""
    supplied = supplied_texts(history, history.steps[fold.cut]) if fold.cut else {}
    room = policy.keep_tokens * policy.bytes_per_token
    earliest_call = len(history.items)
    for number in range(len(history.steps) - 1, fold.cut, -1):
        position = history.steps[number]
        item = history.items[position]
        room -= item.size_bytes + len(supplied.get(position, ""))
        earliest_call = min(earliest_call, history.partners.get(position, position))
        begins_response = item.kind in _MODEL_STEPS and history.step(number - 1).kind not in _MODEL_STEPS
        if room <= 0 and begins_response and earliest_call >= position:
            return number
    return None


def _make(history: History, previous: Fold, cut: int, archive: Archive) -> Fold:
    candidates = [*previous.kept, *range(previous.cut, cut)]
    open_tasks = keeping.open_tasks(history)
    kept = [
        number
        for number in candidates
        if history.step(number).kind in _MODEL_STEPS and (number in open_tasks or keeping.always_stays(history, number))
    ]
    leaving = dict(_exchanges(history, sorted(set(candidates) - set(kept))))
    long_prompts = [n for n in keeping.prompts_to_cut(history, cut) if history.marks[n] not in previous.cut_prompts]
    leaving |= {number: Exchange(history.step(number).text) for number in long_prompts}

    screened = {number: archive.screen(exchange) for number, exchange in leaving.items()}
    pages = [_page(history, number, exchange) for number, exchange in screened.items()]
    handles = dict(zip(screened, archive.store(pages), strict=True))

    lines = []
    for number in candidates:
        item = history.step(number)
        if item.kind is MessageKind.PROMPT and not keeping.is_local(item):
            lines.append(index.line_for_prompt(archive.screen(Exchange(item.text)).words))
        elif number in handles:
            lines.append(index.line_for(screened[number], handles[number]))
    mark = history.marks[-1]
    listing = index.listing_text(lines, previous.listings[-1] if previous.listings else "")
    listings = (*previous.listings, *archive.store([Page(f"{previous.mark}-{mark}", "list of calls", listing)]))
    text, shown_lines = index.render(archive.snapshot(), listings, [*previous.lines, *lines])
    notes = {history.marks[number]: _note(screened[number], handles[number]) for number in long_prompts}
    return Fold(
        mark=mark,
        seen=len(history.steps),
        cut=cut,
        kept=tuple(kept),
        cut_prompts={**previous.cut_prompts, **notes},
        listings=listings,
        lines=shown_lines,
        index=text,
    )


def _exchanges(history: History, numbers: list[int]) -> Iterator[tuple[int, Exchange]]:
    """The replies and calls among these steps. Words that lead straight to a call are stored with it."""
    leaving = set(numbers)
    words: list[str] = []
    for number in numbers:
        item = history.step(number)
        if item.kind is MessageKind.REPLY:
            words.append(item.text)
            if number + 1 not in leaving or history.step(number + 1).kind not in _MODEL_STEPS:
                yield number, Exchange("\n".join(words))
                words = []
        elif item.kind is MessageKind.CALL and (result := history.result_of(number)):
            yield number, Exchange("\n".join(words), item.tool, item.arguments, result.text, result.failed)
            words = []


def _page(history: History, number: int, exchange: Exchange) -> Page:
    label = index.subject(exchange) if exchange.tool else history.step(number).kind.name.lower()
    return Page(history.marks[number], label, exchange.text())


def _note(prompt: Exchange, handle: str) -> str:
    remark = f" ({prompt.omission})" if prompt.omission else ""
    return f"\n[ctxbox cut this long message here. ctx_read gives all of it: {handle}{remark}]"


def _what_stays(history: History, fold: Fold) -> list[Item]:
    """Of the items before the cut. A notice that was given several times stays once, at its last place."""
    kept = {history.steps[number] for number in fold.kept}
    opening = history.opening_length()
    marks = dict(zip(history.steps[: fold.cut], history.marks, strict=False))
    notices: set[str] = set()
    staying = []
    for position in reversed(range(opening, history.steps[fold.cut])):
        item = history.items[position]
        if item.kind is MessageKind.PROMPT:
            if note := fold.cut_prompts.get(marks[position]):
                item = replace(item, text=item.text[:_PROMPT_START_CHARS] + note, rewritten=True)
            staying.append(item)
        elif item.kind is MessageKind.NOTICE:
            if item.opaque or item.text not in notices:
                staying.append(item)
                notices.add(item.text)
        elif item.kind is MessageKind.RESULT:
            if position not in history.partners or history.partners[position] in kept:
                staying.append(item)
        elif position in kept:
            staying.append(item)
    return [*history.items[:opening], *reversed(staying)]
