"""Folders and what they hold: a heading for each folder, or a line of details for each file, or both."""

import re
from collections import Counter
from dataclasses import dataclass

from ctxbox.base.text import counted, shorten, size
from ctxbox.compressor.digest.factoring import joined, leading
from ctxbox.compressor.digest.lines import Lines
from ctxbox.compressor.digest.shapes import Shown
from ctxbox.compressor.digest.shapes.paths import by_folder

_MAX_LINES = 200_000
_MAX_EXAMPLES = 1_000
_MIN_HEADINGS = 3
_RARITY = 30  # a mode and owner are shown if fewer than one entry in this many has them
_LINE_BYTES = 200

_HEADING = re.compile(r"([^\s:][^:]*+):")
_DATE = r"(?:\S++ ++\S++ ++(?:\d\d?:\d\d|\d{4})|\d{4}-\d\d-\d\d \d\d:\d\d)"
_DETAILS = re.compile(
    r"(?P<mode>[-dlcbps][-rwxsStT]{9})\S? ++(?:\d++ ++)?(?P<owner>\S++(?: ++\S++)??) ++(?P<size>\d[\w.,]*+)"
    rf" ++{_DATE} (?P<name>.++)"
)
_TOTAL = re.compile(r"total \S++")


@dataclass(frozen=True, slots=True)
class _Entry:
    name: str
    size: str = ""
    access: str = ""  # its mode and owner


def digest(lines: Lines, room_bytes: int) -> Shown | None:
    if len(lines.numbers) > _MAX_LINES or lines.has_long_lines:
        return None
    sample = [lines[number] for number in lines.sample() if lines[number]]
    has_details = 2 * sum(_DETAILS.fullmatch(text) is not None for text in sample) > len(sample)
    if not has_details and not _has_headings(lines):
        return None
    folders, others = _read(lines, has_details=has_details)
    if not folders:
        return None
    ending = leading(others[::-1], room_bytes // 5)[::-1]
    if len(ending) < len(others):
        ending.append(f"[{len(others) - len(ending):,} more lines that are not entries]")
    room_bytes -= size(joined(ending))
    title = f"{counted(sum(map(len, folders.values())), 'name')} in {counted(len(folders), 'folder')}"
    rare = _rare_access(folders)
    layouts = [("all listed with their sizes", True)] if has_details else []
    for claim, with_sizes in [*layouts, ("all listed by name", False)]:
        rows = []
        for folder, entries in folders.items():
            labels = [_label(entry, rare, with_size=with_sizes) for entry in entries]
            rows.append(f"{folder}/: {' | '.join(labels)}")
        if size(joined(rows)) <= room_bytes:
            return Shown(f"{title}, {claim}", joined([*rows, *ending]))
    counts = by_folder({f"{folder}/": len(entries) for folder, entries in folders.items()}, room_bytes // 2)
    placed = [(folder, entry) for folder, entries in folders.items() for entry in entries]
    placed.sort(key=lambda pair: pair[1].access not in rare)
    some = [f"{folder}/{_label(entry, rare, with_size=True)}" for folder, entry in placed[:_MAX_EXAMPLES]]
    rows = leading([*counts, "[any with a rare mode or owner, then the first:]", *some], room_bytes)
    return Shown(f"{title}, counted by folder", joined([*rows, *ending]))


def _has_headings(lines: Lines) -> bool:
    """Each folder's heading follows an empty line, and most lie within the first folder."""
    top = _HEADING.fullmatch(lines[lines.first])
    if not top:
        return False
    after_gaps = [lines[number + 1] for number, text in lines.numbered() if not text and number < lines.last]
    within = sum(text.startswith(top[1].rstrip("/") + "/") and text.endswith(":") for text in after_gaps)
    return within >= _MIN_HEADINGS and 2 * within > len(after_gaps)


def _read(lines: Lines, *, has_details: bool) -> tuple[dict[str, list[_Entry]], list[str]]:
    folders: dict[str, list[_Entry]] = {}
    others = []
    folder = "."
    previous = ""
    for _, text in lines.numbered():
        if details := _DETAILS.fullmatch(text):
            parent, entry = _entry(details)
            folders.setdefault(parent or folder, []).append(entry)
        elif not previous and text.endswith(":"):
            folder = text[:-1].rstrip("/")
            folders.setdefault(folder, [])
        elif text and not has_details and ": " not in text:
            folders.setdefault(folder, []).append(_Entry(text))
        elif text and not _TOTAL.fullmatch(text):
            others.append(shorten(text, _LINE_BYTES))
        previous = text
    return folders, others


def _entry(details: re.Match[str]) -> tuple[str, _Entry]:
    """The folder that the line itself names, if any, and its entry."""
    path, arrow, target = details["name"].partition(" -> ")
    parent, _, name = path.rstrip("/").rpartition("/")
    access = " ".join([details["mode"], *details["owner"].split()])
    if access.startswith("d"):
        return parent, _Entry(f"{name}/", access=access)
    return parent, _Entry(name + arrow + target, details["size"], access)


def _rare_access(folders: dict[str, list[_Entry]]) -> set[str]:
    counts = Counter(entry.access for entries in folders.values() for entry in entries)
    total = counts.total()
    return {access for access, count in counts.items() if _RARITY * count < total}


def _label(entry: _Entry, rare_access: set[str], *, with_size: bool) -> str:
    notes = [entry.size if with_size else "", entry.access if entry.access in rare_access else ""]
    note = " ".join(filter(None, notes))
    return f"{entry.name} ({note})" if note else entry.name
