"""Checks what a digest claims against its input. It reads only the printed text, and shares no code with the digest.

Counts and ranges are checked exactly where the input is CSV, or where a template's words pick out just its lines.
Elsewhere they are checked as bounds: a value must occur in the input at least as often as the digest says.
"""

import csv
import html
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

from benchmarks.digest_needs import COLOUR

HEADER = re.compile(r"\[digest of ([\d,]+) lines?, ([\d,]+) bytes")
TEMPLATE = re.compile(r"×([\d,]+) from line (\d+): (.*)")
SLOT = re.compile(r"‹([^›]*)›")
COUNTED = re.compile(r"(.+?) ×([\d,]+)(?:, |$)")
RANGE = re.compile(r"(-?[\d.]+) to (-?[\d.]+)(?:, |$)")
TABLE = re.compile(r"\[.*?([\d,]+) (?:row|record)s?, (each|only some) listed\]")
FAILED = re.compile(r"\[([\d,]+) marked as failed")
GROUP = re.compile(r"\[×([\d,]+) with ")
AFTER_LIST = re.compile(r"\[(?:\d+ lines? besides|not shown: |lines \d)")

Claim = tuple[str, bool]  # what was said, and whether it is true


def claims(text: str, digest: str) -> Iterator[Claim]:
    header = HEADER.match(digest)
    if not header:
        return
    lines = [" ".join(line.split()) for line in COLOUR.sub("", text).removesuffix("\n").split("\n")]
    rows = digest.splitlines()
    yield rows[0], number(header[2]) == len(text.encode())
    if "its lines end in CR" in rows[0]:
        return
    yield rows[0], number(header[1]) == len(lines)
    if "JSON events" not in rows[0]:
        for template in filter(None, map(TEMPLATE.fullmatch, rows)):
            yield from template_claims(template, lines)
    starts = [index for index, row in enumerate(rows) if TABLE.fullmatch(row)]
    for start, end in zip(starts, [*starts[1:], len(rows)], strict=False):
        yield from table_claims(rows[start:end], text)


def template_claims(template: re.Match[str], lines: list[str]) -> Iterator[Claim]:
    said, count = template[0], number(template[1])
    start = template[3].partition("[…]")[0]
    words = [word for word in re.findall(r"[^\s,|]+", SLOT.sub(" ", start).partition("‹")[0])[:-1] if "…" not in word]
    own = [line for line in lines[int(template[2]) - 1 :] if all(word in line for word in words)]
    yield said, len(own) >= count and own[0] == lines[int(template[2]) - 1]
    slots = SLOT.findall(start)
    for slot in slots:
        if (extent := RANGE.match(slot)) and len(slots) == 1 and len(own) == count and start == template[3]:
            fixed = Counter(SLOT.sub(" ", start).split())
            values = [float(word) for line in own for word in Counter(line.split()) - fixed if is_number(word)]
            yield said, not values or (min(values), max(values)) == (float(extent[1]), float(extent[2]))
        yield from bound_claims(said, slot, "\n".join(own), count)


def table_claims(rows: list[str], text: str) -> Iterator[Claim]:
    total, extent = TABLE.fullmatch(rows[0]).groups()
    columns = csv_columns(text) if "; a table: " in rows[0] else {}
    if columns:
        yield rows[0], number(total) == len(next(iter(columns.values())))
    decoded = " ".join(html.unescape(re.sub(r"(?<!\\)\\[nrt]", " ", text)).replace("\\", "").split())
    for row in section(rows, "[values by column]"):
        name, _, summary = row.partition(": ")
        if name in columns:
            yield from exact_claims(row, summary, columns[name])
        elif not name.startswith("parent."):  # a parent's value is printed once for all of its members
            yield from bound_claims(row, summary.replace("\\", ""), decoded, number(total))
    if extent == "each":
        yield rows[0], listed(rows) == number(total)


def listed(rows: list[str]) -> int:
    """How many items stand under the heading `[every …]`. It is -1 if a group's own count is wrong."""
    start = next(index for index, row in enumerate(rows) if row.startswith("[every "))
    body = list(takewhile(lambda row: not AFTER_LIST.match(row), rows[start + 1 :]))
    groups = [[-1, 0]]  # for each, the count that it claims and the items that were found
    for row in body:
        if group := GROUP.match(row):
            groups.append([number(group[1]), 0])
        elif not row.startswith("[columns: "):
            is_one_item = " | " in body[0] or (len(body) > 2 and len(groups) == 1)  # short ones share a line
            shared = sum(braces.count(", ") for braces in re.findall(r"[/\\:]\{[^{}]*\}", row))
            groups[-1][1] += 1 if is_one_item else row.count("; ") + 1 + shared
    if any(said not in (-1, found) and found for said, found in groups):
        return -1
    failed = [number(match[1]) for match in map(FAILED.match, rows) if match and "other" in rows[start]]
    return sum(failed) + sum(max(group) for group in groups)


def exact_claims(said: str, summary: str, cells: list[str]) -> Iterator[Claim]:
    if extent := RANGE.match(summary):
        values = [float(cell) for cell in cells if is_number(cell)]
        yield said, (min(values), max(values)) == (float(extent[1]), float(extent[2]))
    counts = Counter(cell or "(none)" for cell in cells)
    for value, count in counted_values(summary):
        yield said, any(counts[value.split(", ", skip)[-1]] == count for skip in range(value.count(", ") + 1))


def bound_claims(said: str, summary: str, text: str, total: int) -> Iterator[Claim]:
    if extent := RANGE.match(summary):
        yield said, extent[1] in text and extent[2] in text and float(extent[1]) <= float(extent[2])
    counted = counted_values(summary)
    for value, count in counted:
        last = " ".join(value.rpartition(", ")[2].split())
        is_found = last in ("(none)", "yes") or text.count(last) >= count
        yield said, is_found and sum(count for _, count in counted) <= total


def counted_values(summary: str) -> list[tuple[str, int]]:
    """Each `value ×count` whose value was not cut."""
    return [(value, number(count)) for value, count in COUNTED.findall(summary) if "…" not in value]


def csv_columns(text: str) -> dict[str, list[str]]:
    """Empty unless the text is regular CSV under a heading, with commas or tabs."""
    with suppress(csv.Error, ValueError):
        delimiter = max(",\t", key=text.partition("\n")[0].count)
        table = filter(None, csv.reader(io.StringIO(text.removeprefix("\ufeff")), delimiter=delimiter))
        columns = [[cell.strip() for cell in column] for column in zip(*table, strict=True)]
        return {name: cells for name, *cells in columns} if len(columns) > 1 and not re.match(r"\w*\d", text) else {}
    return {}


def section(rows: list[str], title: str) -> Iterator[str]:
    for row in rows[rows.index(title) + 1 :] if title in rows else ():
        if row.startswith("["):
            return
        yield row


def is_number(word: str) -> bool:
    return re.fullmatch(r"-?\d+(?:\.\d+)?(?:e-?\d+)?", word) is not None


def number(digits: str) -> int:
    return int(digits.replace(",", ""))
