"""A unified diff, or a history with diffs: each file with its counts and lines, then as many whole hunks as fit."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

from ctxbox.base.text import counted, shorten, size
from ctxbox.compressor.digest.factoring import braced, joined, leading
from ctxbox.compressor.digest.lines import Lines, indent
from ctxbox.compressor.digest.output_rules import find_error
from ctxbox.compressor.digest.selection import span
from ctxbox.compressor.digest.shapes import Shown
from ctxbox.compressor.digest.shapes.mixed import surrounded
from ctxbox.compressor.digest.shapes.paths import by_folder

HUNK = re.compile(r"@@ -\d{1,9}(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@")
_REMARK = re.compile(r"(new) file mode|(deleted) file mode|(rename from .*)|(Binary) files|(new mode \d+)")
_HEADER = ("index ", "--- ", "old mode", "similarity ", "dissimilarity ", "rename to", "copy ", "\\ ")
_MAX_HUNKS = 200  # of a file: more than a digest can show
_MIN_PART_LINES = 3
_LINE_BYTES = 200
_HUNK_LINE_BYTES = 1000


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
    hunks: list[tuple[int, int, int]] = field(default_factory=list)  # first line, last line, bytes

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
    return surrounded(lines, first, last, room_bytes, lambda room: _word(lines, files, room))


def _read(lines: Lines) -> list[_File]:
    files: list[_File] = []
    between: list[str] = []
    old = new = start = hunk_bytes = 0  # lines that the open hunk has yet to give, where it began, and its size
    old_path = ""
    for number, text in lines.numbered(bare=True):
        if (old > 0 or new > 0) and text[:1] in ("+", "-", " ", "", "\\"):
            file = files[-1]
            file.added += text.startswith("+")
            file.removed += text.startswith("-")
            old -= text[:1] in ("-", " ", "")
            new -= text[:1] in ("+", " ", "")
            hunk_bytes += size(text) + 1
            file.last = number
            if file.hunk_count <= _MAX_HUNKS:
                file.hunks[-1] = (start, number, hunk_bytes)
            continue
        old = new = 0
        is_in_header = bool(files) and not files[-1].hunk_count and files[-1].last == number - 1
        if text.startswith("diff -") or (text.startswith("+++ ") and old_path and not is_in_header):
            opening = number if text.startswith("diff") else number - 1
            files.append(_File(_path(text, old_path), opening, number, _introduction(between) if files else []))
            between = []
        elif files and (hunk := HUNK.search(text, 0, _LINE_BYTES)):
            old = int(hunk[1] or 1)
            new = int(hunk[2] or 1)
            start = files[-1].last = number
            hunk_bytes = size(text) + 1
            files[-1].hunk_count += 1
            if files[-1].hunk_count <= _MAX_HUNKS:
                files[-1].hunks.append((number, number, hunk_bytes))
        elif is_in_header and ((remark := _REMARK.match(text)) or text.startswith((*_HEADER, "+++ "))):
            files[-1].last = number
            files[-1].remark += f" {shorten(remark[remark.lastindex or 0], _LINE_BYTES)}" if remark else ""
        elif files and text.strip() and not text.startswith(_HEADER):
            between.append(shorten(text, _LINE_BYTES))
        old_path = text if text.startswith("--- ") else ""
    return files


def _path(text: str, old_path: str) -> str:
    if text.startswith("diff"):
        path = text.rpartition(" b/")[2] if " b/" in text else text.split()[-1]
    else:
        path = (old_path if "/dev/null" in text else text)[4:].partition("\t")[0]
    return shorten(path, _LINE_BYTES)


def _introduction(between: list[str]) -> list[str]:
    """Of the lines between two files: those that open a paragraph of a history, and errors."""
    kept = []
    for previous, text in zip(["  ", *between], between, strict=False):
        changes_depth = bool(indent(text)) != bool(indent(previous))
        if changes_depth or (not indent(text) and find_error(text) is not None):
            kept.append(text)
    return kept if len(kept) <= 12 else [*kept[:6], "[…]", *kept[-6:]]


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
    chosen = _choose_hunks(files, room_bytes - size(joined(rows)))
    for index, file in enumerate(files):
        hunks = sorted(chosen.get(index, []))
        rows += [_heading(file)] if hunks else []
        rows += [lines.bare(number) for first, last, _ in hunks for number in range(first, last + 1)]
    left_out = ((file, hunk) for n, file in enumerate(files) for hunk in file.hunks if hunk not in chosen.get(n, []))
    for file, (first, last, _) in islice(left_out, 1):
        start = [lines.excerpt(n, _HUNK_LINE_BYTES, bare=True) for n in range(first, min(last, first + 500) + 1)]
        heading = f"[only the start of a hunk of {file.path}, lines {span(first, last)}]"
        start = leading([heading, *start], room_bytes - size(joined(rows)))
        rows += start if len(start) > _MIN_PART_LINES else []
    total = sum(file.hunk_count for file in files)
    shown = sum(map(len, chosen.values()))
    return Shown(f"{title}; {shown:,} of {counted(total, 'hunk')} shown whole", joined(rows))


def _heading(file: _File) -> str:
    return f"[hunks of {file.path}]"


def _choose_hunks(files: list[_File], room_bytes: int) -> dict[int, list[tuple[int, int, int]]]:
    """One hunk of each file in turn, by the file's index."""
    turns = sorted((turn, index, hunk) for index, file in enumerate(files) for turn, hunk in enumerate(file.hunks))
    chosen: dict[int, list[tuple[int, int, int]]] = {}
    for _, index, hunk in turns:
        cost = hunk[2] + (0 if index in chosen else size(_heading(files[index])) + 1)
        if cost <= room_bytes:
            chosen.setdefault(index, []).append(hunk)
            room_bytes -= cost
    return chosen
