"""What a fold takes, and the history that results. The gateway and a compaction both fold through this."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace

from ctxbox.base.text import clean, counted
from ctxbox.folding import entries, index, keeping
from ctxbox.folding.archive import MAX_BATCH_CHARS, MAX_BATCH_ENTRIES, Archive, Batch, Entry, Exchange, Receipt
from ctxbox.folding.history import INDEX_ID_PREFIX, MODEL_STEPS, History, Item, Json, MessageKind
from ctxbox.folding.policy import Policy

_PROMPT_START_CHARS = 1000
_PROMPT_END_CHARS = 600


@dataclass(frozen=True, kw_only=True)
class Fold:
    """The state of a folded conversation: all that is needed to write the same prefix again. Numbers count steps."""

    mark: str = ""  # of the last step when the fold was made. It applies to every history that has this mark
    seen: int = 0  # the steps there were then. Thinking among them was bound to another prefix, and is dropped
    cut: int = 0  # replies and calls before this step are folded
    kept: Sequence[int] = ()  # but for these
    reports: Sequence[int] = ()  # those that are folded
    images_until: int = -1  # the user's images up to this step have become lines
    cut_prompts: Mapping[str, str] = field(default_factory=dict)  # by mark, the note that ends each
    listings: Sequence[str] = ()  # the last is the handle of this fold
    index: str = ""
    search_tool: str = ""  # the index is written as its result

    @classmethod
    def from_json(cls, saved: Json) -> "Fold":
        """A fold that was saved to disk, by this release or an earlier one."""
        return cls(**{each.name: saved[each.name] for each in fields(cls) if each.name in saved})


UNFOLDED = Fold()


@dataclass(frozen=True)
class Plan:
    """A fold that is not stored yet, and so has no index."""

    previous: Fold
    fold: Fold
    leaving: Sequence[int]  # replies, calls and reports
    long_prompts: Sequence[int]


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
    return replace(store(history, plan(history, fold, cut), policy, archive), search_tool=search_tool)


def apply(history: History, fold: Fold) -> list[Item]:
    """What the model is sent."""
    if not fold.cut:
        return list(history.items)
    start = history.steps[fold.cut] if fold.cut < len(history.steps) else len(history.items)
    last_seen = history.steps[fold.seen - 1]
    items = _what_stays(history, fold, start)
    items.append(Item(MessageKind.INDEX, fold.index, call_id=INDEX_ID_PREFIX + fold.mark[:16], tool=fold.search_tool))
    for position, item in enumerate(history.items[start:], start):
        if item.kind is not MessageKind.THINKING or position > last_seen:
            items.append(item)
    return items


def due_cut(history: History, fold: Fold, policy: Policy, *, cold: bool) -> int | None:
    """The step before which to fold, if a batch has gathered ahead of the part that is kept."""
    cut = start_of_kept_part(history, fold, policy)
    if cut is None:
        return None
    if cold:
        batch_tokens = policy.batch_when_cold_tokens
    elif history.step(-1).kind is MessageKind.PROMPT:
        batch_tokens = policy.batch_at_prompt_tokens
    else:
        batch_tokens = policy.batch_tokens
    since = history.steps[fold.seen - 1] if fold.seen else 0
    thinking = sum(item.size_bytes for item in history.items[since:] if item.kind is MessageKind.THINKING)
    needed = batch_tokens * policy.bytes_per_token - thinking
    sizes = {}
    for number in range(fold.cut, cut):
        if history.step(number).kind in (*MODEL_STEPS, MessageKind.REPORT):
            result = history.result_of(number)
            sizes[number] = history.step(number).size_bytes + (result.size_bytes if result else 0)
    if sum(sizes.values()) < needed:  # the usual case, which needs no look at the whole history
        return None
    gathered = sum(sizes[number] for number in sizes.keys() - keeping.staying_steps(history))
    return cut if gathered and gathered >= needed else None


def start_of_kept_part(history: History, fold: Fold, policy: Policy) -> int | None:
    """The latest step that begins a response, parts no call from its result, and has enough after it."""
    room = policy.keep_tokens * policy.bytes_per_token
    earliest_call = len(history.items)
    for number in range(len(history.steps) - 1, fold.cut, -1):
        position = history.steps[number]
        item = history.items[position]
        room -= item.size_bytes
        earliest_call = min(earliest_call, history.partners.get(position, position))
        begins_response = item.kind in MODEL_STEPS and history.step(number - 1).kind not in MODEL_STEPS
        if room <= 0 and begins_response and earliest_call >= position:
            return number
    return None


def plan(history: History, previous: Fold, cut: int) -> Plan:
    """Decide what leaves before the cut."""
    staying = keeping.staying_steps(history)
    candidates = [n for n in (*previous.kept, *range(previous.cut, cut)) if history.step(n).kind in MODEL_STEPS]
    reports = [n for n in range(cut) if history.step(n).kind is MessageKind.REPORT and n not in staying]
    fold = Fold(
        mark=history.marks[-1],
        seen=len(history.steps),
        cut=cut,
        kept=tuple(number for number in candidates if number in staying),
        reports=tuple(reports),
        images_until=keeping.last_step_with_old_images(history, cut),
        cut_prompts=previous.cut_prompts,
    )
    leaving = sorted((set(candidates) - staying) | (set(reports) - set(previous.reports)))
    long_prompts = [n for n in keeping.prompts_to_cut(history, cut) if history.marks[n] not in previous.cut_prompts]
    return Plan(previous, fold, leaving, long_prompts)


def store(history: History, planned: Plan, policy: Policy, archive: Archive) -> Fold:
    """Screen and store all that leaves, and return the fold with its index."""
    described = _describe(history, planned, policy, archive)
    tokens_before = policy.tokens(sum(item.size_bytes for item in apply(history, planned.previous)))
    tokens_staying = policy.tokens(sum(item.size_bytes for item in apply(history, planned.fold)))
    receipt = Receipt("", (), planned.previous.index)
    notes = {}
    for part in _parts(described):
        batch = Batch(
            entries=list(part.values()),
            earlier_index=clean(receipt.index),
            index_bytes=policy.index_bytes,
            bytes_per_token=policy.bytes_per_token,
            tokens_before=tokens_before,
            tokens_staying=tokens_staying,
        )
        receipt = archive.store(batch)
        tokens_before = tokens_staying + policy.tokens(len(receipt.index))  # the gain is counted once
        for (step, entry), number in zip(part.items(), receipt.numbers, strict=True):
            if step in planned.long_prompts:
                notes[history.marks[step]] = _note(entry, f"{receipt.handle}#{number}")
    cut_prompts = {**planned.previous.cut_prompts, **notes}
    text = receipt.index + index.shell_line(archive.shell_folders)
    return replace(planned.fold, cut_prompts=cut_prompts, listings=(receipt.handle,), index=text)


def _describe(history: History, planned: Plan, policy: Policy, archive: Archive) -> dict[int, Entry]:
    """By step and in order, an entry for all that leaves and for each prompt that is new to the index."""
    described = {}
    for number, exchange in _screened(history, planned, archive):
        is_report = history.step(number).kind is MessageKind.REPORT
        describe = entries.for_report if is_report else entries.for_exchange
        described[number] = describe(exchange, quoting=policy.quotes_results)
    for number in {*range(planned.previous.cut, planned.fold.cut), *planned.long_prompts}:
        prompt = history.step(number)
        if prompt.kind is MessageKind.PROMPT and not keeping.is_local(prompt):
            described[number] = entries.for_prompt(
                archive.screen(Exchange(prompt.text)),
                is_stored=number in planned.long_prompts,
                is_new=number >= planned.previous.cut,
            )
    return dict(sorted(described.items()))


def _screened(history: History, planned: Plan, archive: Archive) -> Iterator[tuple[int, Exchange]]:
    """All that leaves. Screening follows the shell from folder to folder, also through the calls that stay."""
    leaving = dict(_exchanges(history, planned.leaving))
    staying = dict(_exchanges(history, planned.fold.kept))
    folders = index.shell_folders_in(planned.previous.index) or archive.shell_folders
    archive.shell_folders = folders
    for number in sorted(leaving | staying):
        if number in leaving:
            yield number, archive.screen(leaving[number])
        else:
            archive.follow(staying[number])
        if number < planned.previous.cut:  # an earlier fold has followed this one
            archive.shell_folders = folders


def _exchanges(history: History, numbers: Sequence[int]) -> Iterator[tuple[int, Exchange]]:
    """The replies, calls and reports at these steps. Words that lead straight to a call are stored with it."""
    leaving = set(numbers)
    words: list[str] = []
    for number in numbers:
        item = history.step(number)
        if item.kind is MessageKind.REPORT:
            yield number, Exchange(tool="report", result=item.text)
        elif item.kind is MessageKind.REPLY:
            words.append(item.text)
            if number + 1 not in leaving or history.step(number + 1).kind not in MODEL_STEPS:
                yield number, Exchange("\n".join(words).strip() or "(nothing)")
                words = []
        elif result := history.result_of(number):
            said = "\n".join(words)
            yield number, Exchange(said, item.tool, item.arguments, result.text, result.failed, images=result.images)
            words = []


def _parts(described: Mapping[int, Entry]) -> Iterator[dict[int, Entry]]:
    """The entries in as few requests as can hold them, which is nearly always one. Each has some text to store."""
    part: dict[int, Entry] = {}
    chars = 0
    for number, entry in described.items():
        is_full = chars + len(entry.text) > MAX_BATCH_CHARS or len(part) >= MAX_BATCH_ENTRIES // 2
        if chars and entry.text and is_full:
            yield part
            part = {}
            chars = 0
        part[number] = entry
        chars += len(entry.text)
    yield part


def _note(prompt: Entry, address: str) -> str:
    remark = f" {prompt.outcome}" if prompt.outcome else ""
    end = prompt.text[-_PROMPT_END_CHARS:]
    return f"\n[ctxbox cut the middle of this long message. ctx_read gives all of it: {address}{remark}]\n{end}"


def _what_stays(history: History, fold: Fold, end: int) -> list[Item]:
    """Of the items before the position `end`. A notice that was given several times stays once, at its last place."""
    kept = {history.steps[number] for number in fold.kept}
    reports = {history.steps[number] for number in fold.reports}
    last_with_old_images = history.steps[fold.images_until] if fold.images_until >= 0 else -1
    opening = history.opening_length()
    marks = dict(zip(history.steps[: fold.cut], history.marks, strict=False))
    notices: set[str] = set()
    staying = []
    for position in reversed(range(end)):
        item = history.items[position]
        if item.kind is MessageKind.PROMPT:
            if note := fold.cut_prompts.get(marks[position]):
                item = _without_images(replace(item, text=item.text[:_PROMPT_START_CHARS] + note, rewritten=True))
            stays = True
        elif item.kind is MessageKind.NOTICE:
            stays = position < opening or item.opaque or bool(item.images) or item.text not in notices
            notices.add(item.text)
        elif item.kind is MessageKind.REPORT:
            stays = position not in reports
        elif item.kind is MessageKind.RESULT:
            stays = position not in history.partners or history.partners[position] in kept
        else:
            stays = position in kept
        if stays:
            is_old = position <= last_with_old_images and item.kind is not MessageKind.RESULT and not item.opaque
            staying.append(_without_images(item) if is_old else item)
    return staying[::-1]


def _without_images(item: Item) -> Item:
    if not item.images:
        return item
    line = f"[ctxbox removed {counted(len(item.images), 'old image')} here: {', '.join(item.images)}]"
    return replace(item, text=f"{item.text}\n{line}".lstrip(), images=(), rewritten=True)
