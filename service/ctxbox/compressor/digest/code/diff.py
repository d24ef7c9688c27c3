"""A unified diff, or a history with diffs: each file with its counts and lines, then the changes, logic first."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import chain, pairwise

from ctxbox.base.text import counted, shorten, size
from ctxbox.compressor.digest.factoring import braced, joined, leading
from ctxbox.compressor.digest.lines import Lines, cut, span
from ctxbox.compressor.digest.lists.paths import by_folder
from ctxbox.compressor.digest.logs import log
from ctxbox.compressor.digest.page import Shown, fair_shares

HUNK = re.compile(r"@@ -\d{1,9}(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@")
_REMARK = re.compile(r"(new) file mode|(deleted) file mode|(rename from .*)|(Binary) files|(new mode \d+)")
_NOT_LOGIC = re.compile(
    r"[+-]\s*+(?:$|//|#(?: |$|include)|/\*|\*(?: |/|$)|(?:import|using|use|package) |from \S++ import "
    r"|export (?:\*|\{|type \{))"
)
_GENERATED = re.compile(r"[.-]lock(?:\.\w++)?$|\.min\.\w++$|\.(?:snap|map|sum|svg)$")
_HEADER = ("index ", "--- ", "old mode", "similarity ", "dissimilarity ", "rename to", "copy ", "\\ ")
_MAX_HUNKS = 200  # of a file: more than a digest can show
_MAX_BETWEEN = 3  # lines between two files, such as a commit and its subject
_MAX_HUNK_LINES = 2_000
_MIN_SHARE_BYTES = 300
_LINE_BYTES = 200
_HUNK_LINE_BYTES = 300


@dataclass(slots=True)
class _File:
    path: str
    first: int
    last: int
    before: list[str]  # what introduced it, such as its commit
    added: int = 0
    removed: int = 0
    remark: str = ""
    hunk_count: int = 0
    hunks: list[tuple[int, int]] = field(default_factory=list)  # the first and last line of each

    def row(self) -> str:
        counts = f" +{self.added} -{self.removed}" if self.hunk_count else ""
        return f"{self.path}{counts}{self.remark} (lines {span(self.first, self.last)})"


def digest(lines: Lines, room_bytes: int) -> Shown | None:
    if not any(HUNK.search(block) for _, block in lines.blocks()):
        return None
    files = _read(lines)
    if not files:
        return None
    first = files[0].first
    last = files[-1].last
    if 4 * sum(file.last - file.first + 1 for file in files) < last - first:
        return None  # a log with a diff here and there
    before = log.beside(lines.section(lines.first, first - 1), room_bytes // 4)
    after = log.beside(lines.section(last + 1, lines.last), room_bytes // 4)
    shown = _word(lines, files, room_bytes - size(before + after))
    return Shown(shown.summary, before + shown.body + after)


def _read(lines: Lines) -> list[_File]:
    files: list[_File] = []
    between: list[str] = []
    old = new = start = 0  # lines that the open hunk has yet to give, and where it began
    old_path = ""
    for number, text in lines.numbered(bare=True):
        if (old > 0 or new > 0) and text[:1] in ("+", "-", " ", "", "\\"):
            file = files[-1]
            file.added += text.startswith("+")
            file.removed += text.startswith("-")
            old -= text[:1] in ("-", " ", "")
            new -= text[:1] in ("+", " ", "")
            file.last = number
            if file.hunk_count <= _MAX_HUNKS:
                file.hunks[-1] = (start, number)
            continue
        old = new = 0
        is_in_header = bool(files) and not files[-1].hunk_count and files[-1].last == number - 1
        if text.startswith("diff -") or (text.startswith("+++ ") and old_path and not is_in_header):
            opening = number if text.startswith("diff") else number - 1
            files.append(_File(_path(text, old_path), opening, number, between[:_MAX_BETWEEN] if files else []))
            between = []
        elif files and (hunk := HUNK.search(text, 0, _LINE_BYTES)):
            old = int(hunk[1] or 1)
            new = int(hunk[2] or 1)
            start = files[-1].last = number
            files[-1].hunk_count += 1
            if files[-1].hunk_count <= _MAX_HUNKS:
                files[-1].hunks.append((number, number))
        elif is_in_header and ((remark := _REMARK.match(text)) or text.startswith((*_HEADER, "+++ "))):
            files[-1].last = number
            files[-1].remark += f" {shorten(remark[remark.lastindex or 0], _LINE_BYTES)}" if remark else ""
        elif files and text.strip() and not text.startswith((*_HEADER, "Author:", "Date:")):
            between.append(shorten(text, _LINE_BYTES))
        old_path = text if text.startswith("--- ") else ""
    return files


def _path(text: str, old_path: str) -> str:
    if text.startswith("diff"):
        path = text.rpartition(" b/")[2] if " b/" in text else text.split()[-1]
    else:
        path = (old_path if "/dev/null" in text else text)[4:].partition("\t")[0]
    return shorten(path, _LINE_BYTES)


def _word(lines: Lines, files: list[_File], room_bytes: int) -> Shown:
    added = sum(file.added for file in files)
    removed = sum(file.removed for file in files)
    title = f"a diff of {counted(len(files), 'file')}, +{added:,} -{removed:,}"
    rows = [row for file in files[:2000] for row in (*file.before, file.row())]
    if size(joined(rows)) > room_bytes // 2:
        rows = braced(rows)
    if len(files) > 2000 or size(joined(rows)) > room_bytes:
        folders = ["[files by folder:]", *by_folder(Counter(file.path for file in files), room_bytes // 2)]
        opening = leading([row for file in files[:200] for row in (*file.before, file.row())], room_bytes // 2 - 60)
        return Shown(f"{title}, not all listed", joined([*folders, "[the first files:]", *opening]))
    room_bytes -= size(joined(rows))
    could_fit = len(lines.numbers) <= _MAX_HUNK_LINES and all(file.hunk_count <= _MAX_HUNKS for file in files)
    for context in (3, 1) if could_fit else ():
        changes = [_changes(lines, file, context) for file in files]
        if sum(size(joined(change)) for change in changes) <= room_bytes:
            claim = f"every change, with up to {counted(context, 'line')} of context"
            return Shown(f"{title}; {claim}", joined([*rows, *chain(*changes)]))
    logic = [_changes(lines, file, 1, only_logic=True) for file in files if not _GENERATED.search(file.path)]
    distinct: dict[tuple[str, ...], list[str]] = {}  # a change that many files have is shown once
    for change in logic:
        distinct.setdefault(tuple(row for row in change if row.startswith(("+", "-"))), change)
    logic = [change for changed, change in distinct.items() if changed][: room_bytes // _MIN_SHARE_BYTES]
    shares = fair_shares([size(joined(change)) for change in logic], room_bytes)
    for change, share_bytes in zip(logic, shares, strict=True):
        rows += change if size(joined(change)) <= share_bytes else [*leading(change, share_bytes - 10), "[…]"]
    return Shown(f"{title}; some changes, without imports, exports and comments", joined(rows))


def _changes(lines: Lines, file: _File, context: int, *, only_logic: bool = False) -> list[str]:
    """A file's changed lines and those near them, under its name. `…` stands for lines that are left out."""
    rows = [f"[changes in {file.path}]"] if file.hunks else []
    for first, last in file.hunks:
        texts = [lines.bare(number) for number in range(first + 1, min(last, first + _MAX_HUNK_LINES) + 1)]
        skipped = {index for index, text in enumerate(texts) if only_logic and _NOT_LOGIC.match(text)}
        changed = [index for index, text in enumerate(texts) if text.startswith(("+", "-")) and index not in skipped]
        near = {index + step for index in changed for step in range(-context, context + 1)}
        kept = sorted(near.intersection(range(len(texts))) - skipped)
        rows += [cut(lines.bare(first), _LINE_BYTES)] if kept else []
        for previous, index in pairwise([*kept[:1], *kept]):
            rows += ["…"] if index > previous + 1 else []
            rows.append(cut(texts[index], _HUNK_LINE_BYTES))
        if len(rows) > _MAX_HUNK_LINES:
            break
    return rows
