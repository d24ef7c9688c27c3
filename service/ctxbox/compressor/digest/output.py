"""A digest of large tool output, worded as its shape demands."""

import re
from collections.abc import Iterator

from ctxbox.base.text import clean, counted, head_and_tail, size
from ctxbox.compressor.digest.evidence import code_share, is_run
from ctxbox.compressor.digest.lines import Lines
from ctxbox.compressor.digest.output_rules import ERRORS
from ctxbox.compressor.digest.shapes import (
    SUMMARY_BYTES,
    Shown,
    amounts,
    blame,
    diff,
    folders,
    hits,
    json_data,
    log,
    outline,
    paths,
    records,
    source,
    text_table,
    xml_report,
)
from ctxbox.compressor.digest.survey import Survey

DEFAULT_LIMIT_BYTES = 7500
MIN_DIGEST_BYTES = 500  # with less room, only the start and the end are shown
_SOME_CODE = 0.15  # comments can be most of a file
_MOSTLY_CODE = 0.4
_SURROGATE = re.compile("[\ud800-\udfff]")


def compress_output(text: str, *, limit_bytes: int = DEFAULT_LIMIT_BYTES) -> str:
    """Text that fits, as it is; otherwise a digest of at most `limit_bytes`.

    Line numbers are 1-based, in `text.split("\\n")`. Lone surrogates, which UTF-8 cannot hold, become U+FFFD.
    """
    total_bytes = raw_size(text)
    if total_bytes <= limit_bytes:
        return _SURROGATE.sub("\ufffd", text)
    if limit_bytes < MIN_DIGEST_BYTES:
        return head_and_tail(clean(text), limit_bytes)
    lines = Lines(text)
    room_bytes = room_within(limit_bytes, lines, total_bytes)
    # In a very small room, a shape's own headings may not fit. A log's digest always does.
    digests = (with_header(shown, lines, total_bytes) for shown in _wordings(text, lines, room_bytes) if shown)
    return next(digest for digest in digests if size(digest) <= limit_bytes)


def raw_size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="surrogatepass"))


def room_within(limit_bytes: int, lines: Lines, total_bytes: int) -> int:
    return limit_bytes - size(with_header(Shown("", ""), lines, total_bytes)) - SUMMARY_BYTES


def with_header(shown: Shown, lines: Lines, total_bytes: int) -> str:
    summary = f"; {shown.summary}" if shown.summary else ""
    return f"[digest of {counted(lines.last, 'line')}, {total_bytes:,} bytes{summary}]\n{shown.body}"


def _wordings(text: str, lines: Lines, room_bytes: int) -> Iterator[Shown | None]:
    """Each shape's digest, or None where the text is not of that shape. The most certain shapes come first."""
    if not lines.has_long_lines and len(text) <= 50 * room_bytes and lines.size_bytes() <= room_bytes:
        yield Shown("whole, without its colours and redraws", "".join(f"{block}\n" for _, block in lines.blocks()))
    yield json_data.digest(text, lines, room_bytes)
    yield xml_report.digest(text, room_bytes)
    yield diff.digest(lines, room_bytes)
    yield blame.digest(lines, room_bytes)
    yield hits.digest(lines, room_bytes)
    yield folders.digest(lines, room_bytes)
    yield amounts.digest(lines, room_bytes)
    if is_run(lines, weakly=False):
        yield log.digest(lines, room_bytes)
    yield text_table.digest(lines, room_bytes)
    yield paths.digest(lines, room_bytes)
    if is_run(lines):
        yield log.digest(lines, room_bytes)
    code = code_share(lines)
    if code < _MOSTLY_CODE or "\n```" in text:
        yield outline.of_markdown(lines, room_bytes)
    if code >= _SOME_CODE:
        yield source.digest(lines, room_bytes)
    if code >= _MOSTLY_CODE:
        yield outline.by_indentation(lines, room_bytes)
    yield records.digest(lines, room_bytes)
    yield records.one_line_items(lines, room_bytes)
    survey = Survey(lines)
    has_failed = survey.count(*ERRORS) > 0
    if not has_failed:
        yield outline.by_indentation(lines, room_bytes)
    yield log.digest(lines, room_bytes, survey, is_list=not has_failed, noun="possible error")
