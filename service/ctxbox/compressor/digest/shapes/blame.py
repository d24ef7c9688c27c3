"""A file's lines, each after the commit that last changed it: every commit once with its lines, then the text."""

import re
from itertools import groupby

from ctxbox.base.text import counted, shorten, size
from ctxbox.compressor.digest.factoring import joined, leading
from ctxbox.compressor.digest.lines import Lines
from ctxbox.compressor.digest.selection import omission, span
from ctxbox.compressor.digest.shapes import Shown

_MAX_LINES = 60_000
_LINE_BYTES = 300
_NOTES_BYTES = 100
_ANNOTATED = re.compile(r"(\^?[0-9a-f]{7,64} [^()]{0,300}+\(.{1,200}?) ++(\d{1,7})\)(?: |$)")


def digest(lines: Lines, room_bytes: int) -> Shown | None:
    if len(lines.numbers) > _MAX_LINES or not all(_ANNOTATED.match(lines[number]) for number in lines.sample()):
        return None
    found = [match for _, text in lines.numbered() if (match := _ANNOTATED.match(text))]
    if len(found) < len(lines.numbers):
        return None
    commits: dict[str, list[int]] = {}
    for match in found:
        commits.setdefault(" ".join(match[1].split()), []).append(int(match[2]))
    rows = [f"{commit}): {_spans(numbers)}" for commit, numbers in commits.items()]
    rows = leading(rows, room_bytes - _NOTES_BYTES)
    title = f"{counted(len(commits), 'commit')}, each with its lines of the file"
    if len(rows) < len(commits):
        title += f"; {len(commits) - len(rows):,} not listed"
    texts = [f"{match[2]}: {shorten(match.string[match.end() :], _LINE_BYTES)}" for match in found]
    texts = leading(texts, room_bytes - _NOTES_BYTES - size(joined(rows)))
    rest = omission(lines.first + len(texts), lines.last) if len(texts) < len(found) else ""
    return Shown(title, joined([*rows, "[the text:]", *texts]) + rest)


def _spans(numbers: list[int]) -> str:
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return ", ".join(span(run[0], run[-1]) for run in runs)
