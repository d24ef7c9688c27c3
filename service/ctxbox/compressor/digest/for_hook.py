"""The hook's digest. The agent did not ask for one, so only a log or a report loses lines."""

import re
from dataclasses import dataclass
from itertools import groupby

from ctxbox.base.text import clean, size
from ctxbox.compressor.digest.code import diff
from ctxbox.compressor.digest.data import text_tables
from ctxbox.compressor.digest.evidence import is_code_line, is_run, is_stamped
from ctxbox.compressor.digest.factoring import braced, joined
from ctxbox.compressor.digest.lines import Lines
from ctxbox.compressor.digest.lists import hits, paths
from ctxbox.compressor.digest.logs import log
from ctxbox.compressor.digest.logs.findings import read_findings
from ctxbox.compressor.digest.output import DEFAULT_LIMIT_BYTES, LEAST_SAVING, MIN_DIGEST_BYTES, Source, raw_size
from ctxbox.compressor.digest.signals import ESCAPE, Signal
from ctxbox.compressor.digest.templates import Templates

_MIN_FACTORED_BYTES = 400
_MIN_GROUPED_CHARS = 1_024
_MAX_FACTORED_BYTES = 1_000_000
_MAX_FACTORED_LINES = 50_000
_MIN_LOG_BYTES = 2_000
_MAX_SHOWN_BYTES = 51_200  # no agent shows more of a result
_PREVIEW_CHARS = 2_000  # of a longer one, an agent shows at least this much of the start
_MIN_SAVED_BYTES = 100
_MIN_LIST_ITEMS = 3
_MIN_CODE_LINES = 8

_DOCUMENT = re.compile(r"\ufeff?\s*+(?:<[?!a-z]|\{\s*?\n|\[\s*+[{\"])")


@dataclass(frozen=True)
class Strict:
    text: str
    lossless: bool  # every item is still there, so the original need not be stored


def strict_digest(text: str, *, limit_bytes: int = DEFAULT_LIMIT_BYTES) -> Strict | None:
    """A shorter result, or None if it is to stay whole. Only a digest that drops lines is held to `limit_bytes`."""
    total_bytes = raw_size(text)
    is_worth_a_digest = total_bytes >= _MIN_LOG_BYTES and limit_bytes >= MIN_DIGEST_BYTES
    digest = _digest(Source(text), limit_bytes) if is_worth_a_digest else ""
    if digest and size(digest) <= min(limit_bytes, total_bytes * (1 - LEAST_SAVING)):
        return Strict(digest, lossless=False)
    factored = _without_loss(text)
    return Strict(factored, lossless=True) if factored else None


def grouped_hits(text: str) -> str:
    """Search hits under their files, with nothing lost. Any other text is returned as it is."""
    is_search = len(text) > _MIN_GROUPED_CHARS and hits.is_search(Lines(text))
    return (_without_loss(text) if is_search else "") or text


def _without_loss(text: str) -> str:
    """Hits or paths with each file, text or folder named once. Empty for other text, or if that saves little."""
    total_bytes = raw_size(text)
    if not _MIN_FACTORED_BYTES <= total_bytes <= _MAX_FACTORED_BYTES:
        return ""
    factored = "" if text.count("\n") > _MAX_FACTORED_LINES or "\n@@ -" in text else _factored(text)
    return factored if total_bytes - size(factored) >= max(_MIN_SAVED_BYTES, total_bytes // 20) else ""


def _digest(source: Source, limit_bytes: int) -> str:
    """Empty unless the text is a log, and its digest has every kind of line that the agent would have seen."""
    lines = source.lines
    if not source.is_events and not _is_log(source.text, lines):
        return ""
    templates = Templates(lines)
    # A history or a listing can have a time on each line too, but its lines do not repeat.
    if 3 * len(templates.all) > len(lines.numbers) and not is_run(lines, weakly=False):
        return ""
    may_be_seen_whole = source.total_bytes <= _MAX_SHOWN_BYTES
    previewed = 0 if may_be_seen_whole else source.text.count("\n", 0, _PREVIEW_CHARS) + 1
    room_bytes = source.room_within(limit_bytes)
    shown = log.digest(lines, room_bytes, templates, thorough=may_be_seen_whole, previewed=previewed)
    if may_be_seen_whole and (not shown.is_complete or _holds_list_or_code(lines, templates)):
        return ""
    return source.with_header(shown)


def _factored(text: str) -> str:
    """Empty if nothing can be written once."""
    texts = ESCAPE.sub("", clean(text)).removesuffix("\n").split("\n")
    if paths.is_listing(Lines(text)):
        rows = []
        for is_entry, group in groupby(texts, key=paths.is_entry):
            run = list(group)
            rows += braced(run) if is_entry else run
        return joined(["[every path; a/{b, c} is a/b and a/c]", *rows]) if rows != texts else ""
    parsed = hits.with_one_name(list(map(hits.parse, texts)))
    layouts = [hits.by_file(parsed)]
    if layouts[0] == texts:
        layouts.clear()
    # Grouping by text gives up the order, so it must save much more.
    if all(hit.mark == ":" and hit.line for hit in parsed):
        same_texts = hits.by_text(parsed)
        if 3 * size(joined(same_texts)) < 2 * size(joined(layouts[0] if layouts else texts)):
            return joined(["[every hit; a/{b, c} is a/b and a/c]", *same_texts])
    return joined(["[every line; hits stand under their file]", *layouts[0]]) if layouts else ""


def _is_log(text: str, lines: Lines) -> bool:
    is_data = _DOCUMENT.match(text) or diff.HUNK.search(text) or text_tables.find(lines)
    return not is_data and not paths.is_listing(lines) and not hits.is_search(lines) and is_run(lines)


def _holds_list_or_code(lines: Lines, templates: Templates) -> bool:
    """Whether another command of the same call printed a list or source code. What a failure quotes does not count."""
    quoted = {number for found in read_findings(lines, templates) for number in range(found.number, found.last + 1)}

    def nature(pair: tuple[int, str]) -> str:
        number, text = pair
        is_plain = templates.signal(number) in (Signal.ROUTINE, Signal.MENTION)
        if number in quoted or is_stamped(lines[number]):
            return ""
        if paths.is_entry(text) or (is_plain and not text.startswith(" ") and hits.parse(text).line):
            return "list"
        return "code" if is_plain and (is_code_line(text) or text.startswith("\t")) else ""

    filled = (pair for pair in lines.numbered(bare=True) if pair[1].strip())
    runs = ((kind, len(list(pairs))) for kind, pairs in groupby(filled, key=nature) if kind)
    return any(length >= (_MIN_LIST_ITEMS if kind == "list" else _MIN_CODE_LINES) for kind, length in runs)
