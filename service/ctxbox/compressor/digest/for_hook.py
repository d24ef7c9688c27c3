"""The hook's digest. The agent did not ask for one, so only a log or a report loses lines."""

import re
from dataclasses import dataclass
from itertools import groupby

from ctxbox.base.text import clean, size
from ctxbox.compressor.digest.evidence import is_code_line, is_run, is_stamped
from ctxbox.compressor.digest.factoring import braced, joined
from ctxbox.compressor.digest.lines import Lines
from ctxbox.compressor.digest.output import DEFAULT_LIMIT_BYTES, MIN_DIGEST_BYTES, raw_size, room_within, with_header
from ctxbox.compressor.digest.output_rules import ESCAPE, Signal
from ctxbox.compressor.digest.shapes import Shown, diff, hits, json_data, paths, text_table, xml_report
from ctxbox.compressor.digest.shapes.log import Log
from ctxbox.compressor.digest.survey import Survey

_MIN_FACTORED_BYTES = 400
_MAX_FACTORED_BYTES = 1_000_000
_MAX_FACTORED_LINES = 50_000
_MIN_LOG_BYTES = 2_000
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
    if total_bytes < _MIN_FACTORED_BYTES:
        return None
    is_worth_a_digest = total_bytes >= _MIN_LOG_BYTES and limit_bytes >= MIN_DIGEST_BYTES
    digest = _digest(text, total_bytes, limit_bytes) if is_worth_a_digest else ""
    # A small saving is not worth the chance that the agent has to fetch what was left out.
    if digest and size(digest) <= min(limit_bytes, total_bytes * 7 // 10):
        return Strict(digest, lossless=False)
    if total_bytes > _MAX_FACTORED_BYTES or text.count("\n") > _MAX_FACTORED_LINES or "\n@@ -" in text:
        return None
    factored = _factored(text)
    if factored and total_bytes - size(factored) >= max(_MIN_SAVED_BYTES, total_bytes // 20):
        return Strict(factored, lossless=True)
    return None


def _digest(text: str, total_bytes: int, limit_bytes: int) -> str:
    """Empty unless the text is a log or a report."""
    printed = json_data.printed_output(text)
    lines = Lines(printed or text)
    room_bytes = room_within(limit_bytes, lines, total_bytes)
    shown = xml_report.digest(text, room_bytes)
    if not shown and _is_log(text, lines):
        shown = _log_digest(lines, room_bytes)
    if not shown:
        return ""
    return with_header(json_data.as_events(shown) if printed else shown, lines, total_bytes)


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
    is_data = _DOCUMENT.match(text) or diff.HUNK.search(text) or text_table.find(lines)
    return not is_data and not paths.is_listing(lines) and not hits.is_search(lines) and is_run(lines)


def _log_digest(lines: Lines, room_bytes: int) -> Shown | None:
    """None if it may be no log, or if a list or source code within it would not survive whole."""
    survey = Survey(lines)
    # A history or a listing can have a time on each line too, but its lines do not repeat.
    if not survey.is_repetitive and not is_run(lines, weakly=False):
        return None
    log = Log(lines, survey, room_bytes)
    if not log.show_whole(_not_log(lines, survey, log.in_findings)):
        return None
    log.show_what_matters()
    return log.shown()


def _not_log(lines: Lines, survey: Survey, in_findings: set[int]) -> list[int]:
    """The lines of lists and source code that other commands of the same call printed."""

    def nature(pair: tuple[int, str]) -> str:
        number, text = pair
        is_plain = survey.signal(number) in (Signal.ROUTINE, Signal.MENTION)
        if number in in_findings or is_stamped(lines[number]):
            return ""
        if paths.is_entry(text) or (is_plain and not text.startswith(" ") and hits.parse(text).line):
            return "list"
        return "code" if is_plain and (is_code_line(text) or text.startswith("\t")) else ""

    numbers: list[int] = []
    filled = (pair for pair in lines.numbered(bare=True) if pair[1].strip())
    for kind, pairs in groupby(filled, key=nature):
        run = [number for number, _ in pairs] if kind else []
        if len(run) >= (_MIN_LIST_ITEMS if kind == "list" else _MIN_CODE_LINES):
            numbers += range(run[0], run[-1] + 1)
    return numbers
