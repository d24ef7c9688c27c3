"""A list of paths, each perhaps after a short status."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping

from ctxbox.base.text import shorten, size
from ctxbox.compressor.digest.factoring import braced, joined, leading
from ctxbox.compressor.digest.lines import Lines
from ctxbox.compressor.digest.page import Shown, fair_shares
from ctxbox.compressor.digest.slots import Slot

_MAX_KEPT = 5_000  # more could not be listed anyway
_MAX_HEADED_LINES = 200_000
_MAX_DEPTH = 8
_LINE_BYTES = 300

_ENTRY = re.compile(r"(\s*+(?:[A-Z?!]{1,2}\d{0,3}\s++|[a-z][a-z ]{1,15}:\s++)?)((?:[A-Za-z]:)?[^\s:,]*[/\\][^:,\t]*+)")
_HEADING = re.compile(r"(?:\.|[^\s:]*/[^:]*+|[\w.-]++):")
_DETAILS = re.compile(r"(?m)^([-dlcbps][-rwxsStT]{9})\S? ++(?:\S++ ++){7}")
_FOLDER = re.compile(r"(?<![^/\\])[^/\\]*+[/\\]")
_SPACED_NAME = re.compile(r"(?:\S++ ){1,3}\S+\.[A-Za-z]\w{0,4}")


def is_entry(line: str) -> bool:
    return _entry(line) is not None


def is_listing(lines: Lines) -> bool:
    sample = [lines[number] for number in lines.sample() if lines[number].strip()]
    return 10 * sum(map(is_entry, sample)) > 6 * len(sample)


def digest(lines: Lines, room_bytes: int) -> Shown | None:
    return _word(lines, room_bytes) if is_listing(lines) else None


def _word(lines: Lines, room_bytes: int) -> Shown:
    if len(lines.numbers) <= _MAX_KEPT and not lines.has_long_lines:
        texts = [text for _, text in lines.numbered()]
        layouts = [("a list, all shown", texts)]
        if all(is_entry(text) or " " not in text for text in texts):  # with no headings, order says little
            layouts.append(("a list, sorted, all shown", sorted(texts)))
        for claim, items in layouts:
            if size(body := joined(braced(items))) <= room_bytes:
                return Shown(claim, body)
    return _counted_by_folder(lines, room_bytes)


def under_headings(lines: Lines, room_bytes: int) -> Shown | None:
    """A listing in which each folder's names stand under `folder:`. Of a long listing's details, a rare mode stays."""
    if not _HEADING.fullmatch(lines[lines.first]) or len(lines.numbers) > _MAX_HEADED_LINES:
        return None
    text = "\n".join(block for _, block in lines.blocks())
    folders = [paragraph.split("\n") for paragraph in text.rstrip().split("\n\n")]
    if len(folders) < 3 or not all(_HEADING.fullmatch(heading) for heading, *_ in folders):
        return None
    modes = Slot(mode for mode in _DETAILS.findall(text) if mode.startswith("-"))
    rare_modes = {unusual.value for unusual in modes.unusual()}
    found = []
    for heading, *entries in folders:
        for entry in [entry for entry in entries if not re.fullmatch(r"total \d\S*", entry)] or [""]:
            name = _DETAILS.sub("", entry) + f" ({entry[:10]})" * (entry[:10] in rare_modes)
            found += [f"{heading[:-1].rstrip('/')}/{name}"] if name not in (".", "..") else []
    shown = _word(Lines("\n".join(found)), room_bytes)
    return Shown(f"only the names, as {shown.summary}", shown.body)


def by_folder(counts: Mapping[str, int], room_bytes: int) -> list[str]:
    """The total of each folder, at the greatest depth that fits."""
    folders = counts
    for depth in range(_MAX_DEPTH, -1, -1):
        merged: Counter[str] = Counter()
        for path, count in folders.items():
            merged["".join(_FOLDER.findall(path)[:depth]) or "./"] += count
        folders = merged
        if len(folders) * 8 <= room_bytes:
            rows = braced([f"{folder} ×{count}" for folder, count in sorted(folders.items())])
            if size(joined(rows)) <= room_bytes:
                return rows
    return []


def _entry(line: str) -> re.Match[str] | None:
    found = _ENTRY.fullmatch(line) if len(line) < 1000 else None
    if not found or found[2].startswith(("//", "/*", "<", '"', "'")):
        return None
    return found if " " not in found[2] or _SPACED_NAME.fullmatch(found[2]) else None


def _counted_by_folder(lines: Lines, room_bytes: int) -> Shown:
    """Each status is listed whole if it fits its share of the room, and is otherwise counted by folder."""
    by_status: dict[str, list[str]] = defaultdict(list)
    for _, line in lines.numbered():
        if line.strip():
            entry = _entry(line)
            by_status[entry[1].rstrip() if entry else "other lines"].append(shorten(line, _LINE_BYTES))
    listed = {status: braced(items[:_MAX_KEPT]) for status, items in by_status.items()}
    shares = fair_shares([size(joined(rows)) for rows in listed.values()], room_bytes)
    body = ""
    for (status, items), share_bytes in zip(by_status.items(), shares, strict=True):
        rows = listed[status]
        if size(joined(rows)) > share_bytes or len(items) > _MAX_KEPT:
            folders = Counter(item.removeprefix(status).strip() for item in items)
            heading = f"[{status.strip()} ×{len(items):,}, by folder, then the first:]"
            nearly_fits = size(joined(rows)) <= 2 * share_bytes
            counts = by_folder(folders, share_bytes // (4 if nearly_fits else 2))
            rows = [heading, *counts, *(rows if nearly_fits else items[:10])]
        body += joined(leading(rows, share_bytes))
    return Shown("a list, only some listed", body)
