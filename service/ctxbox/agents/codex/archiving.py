"""What to archive when Codex has compacted, and the text that its model then gets.

Nothing is remembered between compactions. The transcript shows the last index that reached the model, and all work
since then is due. So a compaction whose archive failed is made up for at the next one.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ctxbox.base.text import clean, size
from ctxbox.folding import folds, index
from ctxbox.folding.history import History, Item, MessageKind
from ctxbox.folding.recording import Compacted, Recorded

EXPLANATION = """\
The archive is on. Codex still writes its own summary when its context fills. ctxbox then stores what was summarised,
and gives the model an index of it. For a longer session between summaries, use `ctxbox wrap -- codex`.
  Stored on the server: the tool calls, their results (file contents and command output) and the agent's replies,
  without secrets and hidden files. They last as long as the session does, and `ctxbox purge` erases them.
  Allowed without asking: ctx_read and ctx_search, with which the agent reads them back, and the sandboxed tools.
  To turn it off, put `fold = false` in .ctxbox.toml."""

CONTEXT_LIMIT_TOKENS = 8000  # of a hook's text, which Codex counts at 4 bytes each. Its default is 2,500

_BACKLOG_BYTES = 12 * 2**20  # about twelve full contexts, which can be stored well before Codex ends the hook
_READ_BYTES = 32_768  # the most that one `ctx_read` gives
_READ_NOTE_BYTES = 200
_READ_NUMBERS = 200
_LINE_NUMBER_BYTES = 6
_INDEX_START = "[ctxbox folded calls "
_GATEWAY_LINE = "The gateway had folded the calls before some of these. ctx_read lists those: "


@dataclass(frozen=True)
class Backlog:
    """The work that compactions have summarised, and that no index covers."""

    history: History
    earlier_index: str
    gateway_handle: str  # of the gateway's last fold, if `ctxbox wrap` has stored a part of the conversation
    is_cut: bool  # its oldest part was left out


def lacks_index(recorded: Sequence[Recorded]) -> bool:
    """Whether there was a compaction, and no index has reached the model since the last one."""
    for each in reversed(recorded):
        if isinstance(each, Compacted):
            return True
        if isinstance(each, Item) and _is_index(each):
            break
    return False


def backlog(recorded: Sequence[Recorded], gateway_fold: Callable[[History], folds.Fold], *, is_whole: bool) -> Backlog:
    """What is due, by a transcript that may lack its start.

    `gateway_fold` gives the fold that the gateway has made of a history. What that holds is not stored again.
    """
    earlier_index = ""
    gateway_handle = ""
    stretches: list[list[Item]] = []
    for kept, items in _summarised(recorded):
        for item in filter(_is_index, items):
            earlier_index = item.text
            gateway_handle = _gateway_handle_in(item.text)
            stretches = []
        history = History([*kept, *items])
        if (fold := gateway_fold(history)).cut:
            gateway_handle = fold.listings[-1]
            unfolded = {id(item.native) for item in folds.apply(history, fold)}
            items = [item for item in items if id(item.native) in unfolded]
        stretches.append([item for item in items if item.kind is not MessageKind.THINKING])
    due = _newest(stretches)
    history = History(item for stretch in due for item in stretch)
    is_cut = len(due) < len(stretches) or not (is_whole or earlier_index)
    return Backlog(history, earlier_index, gateway_handle, is_cut)


def restored_text(index_text: str, due: Backlog, stored: Mapping[int, str]) -> str:
    """The index, and where the newest work is. `stored` has the text of each number that was stored just now.

    A hook's text has the developer's voice, so it offers results by their handles and quotes none.
    """
    newest = f"{index.handle_in(index_text)}#{_newest_numbers(stored)}"
    lines = [
        index_text,
        f'Your newest work, with its results, is one call away: ctx_read with the handle "{newest}" and max_bytes '
        f"{_READ_BYTES}. Read it before you repeat any of it.",
    ]
    if due.is_cut:
        lines.append("Some earlier work could not be stored. It is not listed here, and cannot be read back.")
    if due.gateway_handle:
        lines.append(f'{_GATEWAY_LINE}"{due.gateway_handle}#list"')
    return "\n".join(lines)


def _summarised(recorded: Sequence[Recorded]) -> Iterator[tuple[Sequence[Item], list[Item]]]:
    """For each compaction: what the one before it had kept, and the items since."""
    ends = [(place, each) for place, each in enumerate(recorded) if isinstance(each, Compacted)]
    for (start, previous), (end, compacted) in pairwise([(-1, Compacted()), *ends]):
        items = [each for each in recorded[start + 1 : end] if isinstance(each, Item)]
        if items and _is_summary(items[-1], compacted):
            items.pop()  # the model has it already
        yield previous.kept, items


def _is_summary(item: Item, compacted: Compacted) -> bool:
    """A summary that Codex asked the model for is recorded as a reply. One that the provider made is not."""
    reports = (kept.text for kept in compacted.kept if kept.kind is MessageKind.REPORT)
    return item.kind is MessageKind.REPLY and any(report.endswith(item.text) for report in reports)


def _is_index(item: Item) -> bool:
    """Only a hook speaks as the developer. A prompt or a result that looks like an index is none."""
    return item.native.get("role") == "developer" and item.text.startswith(_INDEX_START)


def _gateway_handle_in(text: str) -> str:
    last_line = text.rpartition("\n")[2]
    if not last_line.startswith(_GATEWAY_LINE):
        return ""
    return last_line.removeprefix(_GATEWAY_LINE).strip('"').removesuffix("#list")


def _newest(stretches: Sequence[list[Item]]) -> Sequence[list[Item]]:
    """The last stretch, and as many before it as fit."""
    room = _BACKLOG_BYTES
    for count, stretch in enumerate(reversed(stretches)):
        room -= sum(item.size_bytes for item in stretch)
        if count and room < 0:
            return stretches[-count:]
    return stretches


def _newest_numbers(stored: Mapping[int, str]) -> str:
    """The last number, with as many before it as one `ctx_read` can show."""
    last = first = max(stored)
    room = _READ_BYTES - _READ_NOTE_BYTES
    for number in sorted(stored, reverse=True)[:_READ_NUMBERS]:
        text = clean(f"#{number} {stored[number]}\n")
        room -= size(text) + _LINE_NUMBER_BYTES * text.count("\n")
        if room < 0:
            break
        first = number
    return f"{first}-{last}" if first < last else str(last)
