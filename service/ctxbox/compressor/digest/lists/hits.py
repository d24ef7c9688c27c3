"""Search hits: `path:line:text`, with or without the line numbers and the lines around each hit."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, islice, pairwise

from ctxbox.base.text import counted, shorten, size
from ctxbox.compressor.digest.factoring import braced, joined, leading
from ctxbox.compressor.digest.lines import Lines
from ctxbox.compressor.digest.lists.paths import by_folder
from ctxbox.compressor.digest.page import Shown

_MAX_KEPT = 5_000  # more could not be listed anyway
_TEXT_WIDTHS = (160, 120, 80, 60, 45, 30)
_LINE_BYTES = 200

_FILE = r"(?:[A-Za-z]:(?=\\))?[^:\s][^:\t]{0,400}?"
_NUMBERED = re.compile(rf"({_FILE}\.[A-Za-z]\w{{0,9}}|[^:\s]{{0,400}}[A-Za-z]):(\d{{1,9}}):")
_CONTEXT = re.compile(r"([^:\s]{1,400}?\.[A-Za-z]\w{0,9})-(\d{1,9})-")
_UNNUMBERED = re.compile(r"([\w@./+-]{1,400}\.[A-Za-z]\w{0,9}):(?![:/]|$| [A-Z])")
_DIAGNOSTIC = re.compile(
    r"\d++[:\]] \S|(?:\d++:)? (?:(?:fatal )?error|warning|note|undefined reference|[A-Z]{1,4}\d{3,4})\b"
)


@dataclass(frozen=True, slots=True)
class Hit:
    path: str  # empty for a line that is no hit
    line: str
    mark: str  # ":" for a match, "-" for a line beside one
    text: str

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path

    @property
    def under_heading(self) -> str:
        return f"{self.line}{self.mark}{self.text}"

    @property
    def whole(self) -> str:
        return f"{self.path}{self.mark if self.line else ''}{self.under_heading}"


def parse(line: str) -> Hit:
    context = _CONTEXT.match(line)
    match = _NUMBERED.match(line)
    if context and not (match and " " not in match[1] and "\t" not in match[1] and "." in match[1][context.end() :]):
        return Hit(context[1], context[2], "-", line[context.end() :])
    if match:
        return Hit(match[1], match[2], ":", line[match.end() :])
    plain = _UNNUMBERED.match(line)
    return Hit(plain[1], "", ":", line[plain.end() :]) if plain else Hit("", "", "", line)


def is_search(lines: Lines) -> bool:
    """A compiler's messages have the same form, but a column, a severity or a rule's code follows the place."""
    sample = [parse(lines[number]) for number in lines.sample() if lines[number] not in ("", "--")]
    hits = [hit for hit in sample if hit.path]
    diagnostics = sum(_DIAGNOSTIC.match(hit.text) is not None for hit in hits)
    return 10 * len(hits) > 7 * len(sample) and 4 * diagnostics < len(hits)


def with_one_name(hits: list[Hit]) -> list[Hit]:
    """A tool may give a match's path from the project's root, and the lines beside it the whole path of that file."""
    names: dict[str, str] = {}
    for before, after in pairwise(hits):
        if before.line and after.line and int(before.line) + 1 == int(after.line):
            match, beside = (before, after) if before.mark == ":" else (after, before)
            if match.mark == ":" and beside.mark == "-" and beside.path.endswith(f"/{match.path}"):
                names[beside.path] = match.path
    return [replace(hit, path=names[hit.path]) if hit.mark == "-" and hit.path in names else hit for hit in hits]


def by_file(hits: list[Hit]) -> list[str]:
    """Every line, in order. A file's hits stand under its path, and an empty line ends them."""
    paths = [hit.path for hit in hits]
    for index in range(1, len(hits) - 1):
        if hits[index].whole == "--" and paths[index - 1] == paths[index + 1]:
            paths[index] = paths[index - 1]
    rows: list[str] = []
    for path, pairs in groupby(zip(paths, hits, strict=True), key=lambda pair: pair[0]):
        run = [hit for _, hit in pairs]
        if path and len(run) > 1:
            rows += [path, *(hit.under_heading for hit in run), ""]
        else:
            rows += [hit.whole for hit in run]
    return rows


def by_text(hits: Iterable[Hit]) -> list[str]:
    """Each text that recurs once, then its places. The others go by file."""
    same: dict[str, list[Hit]] = {}
    for hit in hits:
        same.setdefault(hit.text, []).append(hit)
    rows = by_file([group[0] for group in same.values() if len(group) == 1])
    for text, group in same.items():
        if len(group) > 1:
            rows += [f"[{len(group):,} hits read:] {text}", *braced([hit.place for hit in group])]
    return rows


def digest(lines: Lines, room_bytes: int) -> Shown | None:
    if not is_search(lines):
        return None
    files: Counter[str] = Counter()
    kept: list[Hit] = []
    for _, line in lines.numbered():
        hit = parse(line)
        if hit.mark == ":":
            files[hit.path] += 1
        if len(kept) <= (_MAX_KEPT if hit.path else 2 * _MAX_KEPT):
            kept.append(hit)
    if not files:
        return None
    is_whole = len(kept) <= _MAX_KEPT and not lines.has_long_lines
    # Lines that are not hits, such as the search's own complaints, stay in every layout.
    others = [shorten(hit.text, _LINE_BYTES) for hit in kept if not hit.path and hit.text.strip("- ")]
    ending = leading(others, room_bytes // 5)
    ending += [f"[{len(others) - len(ending):,} more lines that are not hits]"] * (len(ending) < len(others))
    room_bytes -= size(joined(ending))
    kept = with_one_name([hit for hit in kept if hit.path])
    layouts = _layouts(kept) if is_whole else iter(())
    fitting = next((layout for layout in layouts if size(joined(layout[1])) <= room_bytes), None)
    claim, rows = fitting or _counted(files, room_bytes)
    if "text" not in claim:
        first_hits = ["[the first hits:]", *by_file([_cut(hit, _LINE_BYTES) for hit in kept[:8]])]
        rows += leading(first_hits, room_bytes - size(joined(rows)))
    title = f"{counted(files.total(), 'hit')} in {counted(len(files), 'file')}"
    return Shown(f"{title}, {claim}", joined(rows + ending))


def _layouts(kept: list[Hit]) -> Iterator[tuple[str, list[str]]]:
    """From the fullest to the shortest, each with what may be said of it."""
    yield "all shown with their text", by_file(kept)
    matches = [hit for hit in kept if hit.mark == ":"]
    lost = "; the lines around them omitted" if len(matches) < len(kept) else ""
    for layout in (by_file, by_text):
        yield f"all shown with their text{lost}", layout([replace(hit, text=hit.text.strip()) for hit in matches])
    for width in _TEXT_WIDTHS:
        yield f"every place shown, text cut at {width} bytes{lost}", by_file([_cut(hit, width) for hit in matches])
    if all(hit.line for hit in matches):
        yield "every place listed", braced([hit.place for hit in matches])


def _counted(files: Counter[str], room_bytes: int) -> tuple[str, list[str]]:
    rows = braced([f"{path} ×{count}" for path, count in islice(files.items(), _MAX_KEPT)])
    if len(files) <= _MAX_KEPT and size(joined(rows)) <= room_bytes:
        return "counted by file", rows
    return "counted by folder", by_folder(files, room_bytes // 2)


def _cut(hit: Hit, width_bytes: int) -> Hit:
    return replace(hit, text=shorten(hit.text.strip(), width_bytes))
