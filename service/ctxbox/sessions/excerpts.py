"""A message shown in part, and a budget of bytes that many such excerpts share."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from ctxbox.base.text import head, shorten, size, tail
from ctxbox.sessions.sentences import Sentence, printable

GAP = "…"
_SMALLEST_CUT_BYTES = 40  # a shorter fragment says nothing
_LONGEST_WORD_CHARS = 20
_LINE_LIMIT_BYTES = 4000
_NEGATION = re.compile(
    r"\b(?:not|never|cannot|don['’]?t|without|nicht|nie(?:mals)?|kein\w{0,2}|ohne) |不[要能许准得]|别|禁止",
    re.IGNORECASE,
)


@dataclass(eq=False)
class Excerpt:
    """One entry of a snapshot or a recap. It starts empty, and a `Budget` fills it."""

    sentences: Sequence[Sentence]
    order: Sequence[int] = ()  # the sentences' indexes, the most telling first
    label: str = ""
    tags: tuple[str, ...] = ()  # the elements around it, the outermost first
    keeps_ends: bool = False  # a cut sentence keeps its end too, as a path or a run-on request must
    shown: dict[int, str] = field(default_factory=dict)  # by index: the sentence, whole or cut

    @classmethod
    def of_line(cls, text: str, label: str = "", *, keeps_ends: bool = False) -> "Excerpt":
        """For a text that has no sentences, such as a path or a command."""
        line = " ".join(shorten(printable(text[: 2 * _LINE_LIMIT_BYTES]), _LINE_LIMIT_BYTES).split())
        return cls([Sentence(line)], [0], label, keeps_ends=keeps_ends)

    def text(self) -> str:
        """The label and what is shown, with a mark at each gap. Every line but the first is indented."""
        if not self.shown:
            return ""
        parts = []
        expected = 0
        for index, text in sorted(self.shown.items()):
            parts.append(self.sentences[index].space_before if index == expected else f" {GAP} ")
            parts.append(text)
            expected = index + 1
        if expected < len(self.sentences):
            parts.append(f" {GAP}")
        joined = "".join(parts).replace(f"{GAP} {GAP}", GAP).strip()
        return self.label + joined.replace("\n", "\n ")


Place = tuple[Excerpt, int]  # one sentence of an excerpt
_Change = tuple[Excerpt, int, str]  # and the text to show for it


class Budget:
    """`cost` gives the bytes of a text as it will be written. Tags are paid for once, and have a limit of their own."""

    def __init__(self, room_bytes: int, cost: Callable[[str], int] = size, tag_bytes: int = 0) -> None:
        self.room_bytes = room_bytes
        self._cost = cost
        self._tag_bytes = tag_bytes
        self._open_tags: set[str] = set()

    def show(self, places: Iterable[Place]) -> bool:
        """Shows all of these sentences whole, or none of them."""
        return self._change([(excerpt, index, excerpt.sentences[index].text) for excerpt, index in places])

    def grow(self, excerpt: Excerpt, limit_bytes: int) -> None:
        """Shows the excerpt's most telling sentences, each with its lead-in, until it has this size.

        The first that does not fit is cut, if the excerpt would otherwise stay less than half full.
        """
        for index in excerpt.order:
            text = excerpt.sentences[index].text
            if excerpt.shown.get(index) == text:
                continue
            used = self._size(excerpt)
            free = min(limit_bytes - used, self.room_bytes) + size(excerpt.shown.get(index, ""))
            lead_ins = [at for _, at in with_lead_ins(excerpt, index)[1:] if at not in excerpt.shown]
            free -= sum(self._cost(excerpt.sentences[at].text) for at in lead_ins)
            context = [(excerpt, at, excerpt.sentences[at].text) for at in lead_ins]
            if self._cost(text) <= free and self._change([*context, (excerpt, index, text)]):
                continue
            is_code = excerpt.sentences[index].pasted and "\n" in text  # a part of it would mislead
            if not used or index in excerpt.shown or (2 * used < limit_bytes and not is_code):
                self._show_cut(excerpt, index, free, context)
            return

    def _show_cut(self, excerpt: Excerpt, index: int, room: int, context: list[_Change]) -> None:
        text = excerpt.sentences[index].text
        kept = min(room, size(text) - 1)
        while kept > size(excerpt.shown.get(index, GAP)) and room >= _SMALLEST_CUT_BYTES:
            cut = _cut(text, kept, keeps_end=excerpt.keeps_ends)
            if self._cost(cut) <= room:
                if self._change([*context, (excerpt, index, cut)]):
                    return
                room = self._cost(cut) - 1  # the label and the tags need their share
            kept -= max(kept // 8, 1)

    def _change(self, changes: list[_Change]) -> bool:
        if sum(size(text) for excerpt, index, text in changes if index not in excerpt.shown) > self.room_bytes:
            return False
        before = {excerpt: dict(excerpt.shown) for excerpt, _, _ in changes}
        new_tags = {tag for excerpt in before for tag in excerpt.tags} - self._open_tags
        tag_bytes = sum(len(f"<{tag}></{tag}>\n") for tag in new_tags)
        old_bytes = sum(map(self._size, before))
        for excerpt, index, text in changes:
            excerpt.shown[index] = text
        growth = sum(map(self._size, before)) - old_bytes + tag_bytes
        if growth > self.room_bytes or tag_bytes > self._tag_bytes:
            for excerpt, shown in before.items():
                excerpt.shown = shown
            return False
        self.room_bytes -= growth
        self._tag_bytes -= tag_bytes
        self._open_tags |= new_tags
        return True

    def _size(self, excerpt: Excerpt) -> int:
        return self._cost(excerpt.text()) + len("\n") if excerpt.shown else 0


def with_lead_ins(excerpt: Excerpt, index: int) -> list[Place]:
    """A sentence, and the lines that it stands under: "Out of scope:" changes what a list item means."""
    places = [(excerpt, index)]
    lead_in = excerpt.sentences[index].lead_in
    while lead_in is not None:
        places.append((excerpt, lead_in))
        lead_in = excerpt.sentences[lead_in].lead_in
    return places


def _cut(text: str, limit_bytes: int, *, keeps_end: bool) -> str:
    """The start of a text, and perhaps its end, without half words where there are spaces to cut at."""
    room = limit_bytes - size(f" {GAP} ")
    end = _ending(text, room) if keeps_end else ""
    start = head(text, room - size(end))
    if " " in start[-_LONGEST_WORD_CHARS:]:
        start = start.rpartition(" ")[0]
    return f"{start} {GAP} {end}".rstrip()


def _ending(text: str, room_bytes: int) -> str:
    """A third of the room, or up to two thirds to reach a negation: "… drop the table" may be half of a ban."""
    end = tail(text, room_bytes // 3)
    if " " in end[:_LONGEST_WORD_CHARS]:
        end = end.partition(" ")[2]
    longer = tail(text, 2 * room_bytes // 3)
    negation = _NEGATION.search(longer)
    return max(end, longer[negation.start() :], key=len) if negation else end
