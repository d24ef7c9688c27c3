"""A list of paths, each perhaps after a short status."""

import re
from collections import Counter
from collections.abc import Mapping

from ctxbox.base.text import counted, shorten, size
from ctxbox.compressor.digest.factoring import braced, joined, leading
from ctxbox.compressor.digest.lines import Lines
from ctxbox.compressor.digest.page import Shown
from ctxbox.compressor.digest.slots import Slot

_MAX_KEPT = 5_000  # more could not be listed anyway
_MAX_HEADED_LINES = 200_000
_MAX_DEPTH = 12
_MAX_STATUSES = 30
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
    modes = Slot(Counter(mode for mode in _DETAILS.findall(text) if mode.startswith("-")))
    rare_modes = {unusual.value for unusual in modes.unusual()}
    found = []
    for heading, *entries in folders:
        for entry in [entry for entry in entries if not re.fullmatch(r"total \d\S*", entry)] or [""]:
            name = _DETAILS.sub("", entry) + f" ({entry[:10]})" * (entry[:10] in rare_modes)
            found += [f"{heading[:-1].rstrip('/')}/{name}"] if name not in (".", "..") else []
    shown = _word(Lines("\n".join(found)), room_bytes)
    return Shown(f"only the names, as {shown.summary}", shown.body)


def by_folder(counts: Mapping[str, int], room_bytes: int) -> list[str]:
    """The total of each folder at the greatest depth that fits, then the largest folders of the next depth."""
    folders = _merged(counts, None)
    deeper: Counter[str] = Counter()
    deepest = max(folder.count("/") + folder.count("\\") for folder in folders)
    for depth in range(min(deepest - 1, _MAX_DEPTH), -1, -1):
        if len(folders) * 8 <= room_bytes:
            rows = [f"{folder} ×{count}" for folder, count in sorted(folders.items())]
            rows = rows if size(joined(rows)) <= room_bytes // 4 else braced(rows)
            if size(joined(rows)) <= room_bytes:
                largest = [f"{folder} ×{count}" for folder, count in deeper.most_common(200) if folder not in folders]
                largest = leading(["[the largest within those:]", *largest], room_bytes - size(joined(rows)))
                return rows + (largest if len(largest) > 1 else [])
        deeper = folders
        folders = _merged(folders, depth)
    return leading([f"./ ×{folders.total()}"], room_bytes)


def _merged(counts: Mapping[str, int], depth: int | None) -> Counter[str]:
    merged: Counter[str] = Counter()
    for path, count in counts.items():
        merged["".join(_FOLDER.findall(path)[:depth]) or "./"] += count
    return merged


def _entry(line: str) -> re.Match[str] | None:
    found = _ENTRY.fullmatch(line) if len(line) < 1000 else None
    if not found or found[2].startswith(("//", "/*", "<", '"', "'")):
        return None
    return found if " " not in found[2] or _SPACED_NAME.fullmatch(found[2]) else None


def _counted_by_folder(lines: Lines, room_bytes: int) -> Shown:
    """The rarer statuses go first, and are listed whole if they fit."""
    folders: dict[str, Counter[str]] = {}
    firsts: dict[str, list[str]] = {}
    for _, line in lines.numbered():
        if not line.strip():
            continue
        entry = _entry(line)
        status = entry[1].rstrip() if entry else "other lines"
        if status not in folders and len(folders) >= _MAX_STATUSES:
            status = "other lines"
        path = entry[2] if entry else ""
        folders.setdefault(status, Counter())[path[: max(path.rfind("/"), path.rfind("\\")) + 1]] += 1
        if len(firsts.setdefault(status, [])) < _MAX_KEPT:
            firsts[status].append(shorten(line, _LINE_BYTES))
    rows: list[str] = []
    statuses = sorted(folders, key=lambda status: folders[status].total())
    for index, status in enumerate(statuses):
        share = (room_bytes - size(joined(rows))) // min(len(statuses) - index, 2)
        total = folders[status].total()
        listed = braced(firsts[status])
        if total > _MAX_KEPT or size(joined(listed)) > share:
            heading = f"[{f'{status.strip()} ' if status.strip() else ''}×{total:,}, by folder, then the first:]"
            listed = [heading, *by_folder(folders[status], share * 3 // 4 - size(heading)), *listed]
        rows += leading(listed, share)
    total = sum(counts.total() for counts in folders.values())
    return Shown(f"a list of {counted(total, 'line')}, only some listed", joined(rows))
