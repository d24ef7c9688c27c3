"""A digest of large tool output. The text's structure decides how it is read; the command is not known."""

import re
from collections.abc import Iterator

from ctxbox.base.text import clean, counted, head_and_tail, size
from ctxbox.compressor.digest.code import diff, outline, source
from ctxbox.compressor.digest.data import documents, parsing, records, text_tables
from ctxbox.compressor.digest.evidence import code_share, is_run
from ctxbox.compressor.digest.lines import Lines, span
from ctxbox.compressor.digest.lists import hits, paths, plain
from ctxbox.compressor.digest.logs import log
from ctxbox.compressor.digest.page import SUMMARY_BYTES, Shown, fair_shares
from ctxbox.compressor.digest.templates import Templates

DEFAULT_LIMIT_BYTES = 7500
LEAST_SAVING = 0.3  # less is not worth the chance that the agent has to fetch what was left out
MIN_DIGEST_BYTES = 500  # with less room, only the start and the end are shown
_SOME_CODE = 0.15  # comments can be most of a file
_MOSTLY_CODE = 0.4
_SURROGATE = re.compile("[\ud800-\udfff]")


class Source:
    """An output, and the lines that a person would read in it."""

    def __init__(self, text: str) -> None:
        self.total_bytes = raw_size(text)
        self._remark = ""
        # A progress bar ends its frames in CR too, but they have a percentage.
        if text.count("\r") > 20 * (text.count("\n") + text.count("%") + 1):
            text = text.replace("\r\n", "\n").replace("\r", "\n")
            self._remark = "its lines end in CR, which ctx_read does not count"
        self.text = text
        printed = parsing.printed_output(text)
        self.is_events = bool(printed)
        if printed:
            self._remark = "the output in JSON events"
        self.lines = Lines(printed or text)

    def room_within(self, limit_bytes: int) -> int:
        return limit_bytes - size(self.with_header(Shown("", ""))) - SUMMARY_BYTES

    def with_header(self, shown: Shown) -> str:
        extent = f"digest of {counted(self.lines.last, 'line')}, {self.total_bytes:,} bytes"
        return f"[{'; '.join(filter(None, [extent, self._remark, shown.summary]))}]\n{shown.body}"


def compress_output(text: str, *, limit_bytes: int = DEFAULT_LIMIT_BYTES) -> str:
    """Text that fits, as it is; otherwise a digest of at most `limit_bytes`.

    Line numbers are 1-based, in `text.split("\\n")`. Lone surrogates, which UTF-8 cannot hold, become U+FFFD.
    """
    if raw_size(text) <= limit_bytes:
        return _SURROGATE.sub("\ufffd", text)
    if limit_bytes >= MIN_DIGEST_BYTES:
        output = Source(text)
        for shown in _readings(output, output.room_within(limit_bytes)):
            # In a very small room, a reading's own headings may not fit.
            if shown and shown.body and size(digest := output.with_header(shown)) <= limit_bytes:
                return digest
    return head_and_tail(clean(text), limit_bytes)


def raw_size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="surrogatepass"))


def _readings(output: Source, room_bytes: int) -> Iterator[Shown | None]:
    """Each way to read the text, or None where it does not apply. The most certain come first."""
    lines = output.lines
    if output.is_events:
        yield log.digest(lines, room_bytes)
    if not lines.has_long_lines and output.total_bytes <= 50 * room_bytes and lines.size_bytes() <= room_bytes:
        yield Shown("whole, without its colours and redraws", "".join(f"{block}\n" for _, block in lines.blocks()))
    if document := parsing.parse(output.text):
        yield documents.digest(*document, room_bytes)
    yield diff.digest(lines, room_bytes)
    yield hits.digest(lines, room_bytes)
    yield paths.under_headings(lines, room_bytes)
    if is_run(lines, weakly=False):
        yield log.digest(lines, room_bytes)
    code = code_share(lines)
    if code < _MOSTLY_CODE or "\n```" in output.text:
        yield outline.of_markdown(lines, room_bytes)
    yield outline.of_tree(lines, room_bytes)
    if code < _SOME_CODE and (parts := text_tables.parts(lines)):
        yield plain.unpadded(lines, room_bytes) or _each_table(parts, room_bytes)
    yield text_tables.digest(lines, room_bytes)
    yield paths.digest(lines, room_bytes)
    if is_run(lines):
        yield log.digest(lines, room_bytes)
    if code >= _SOME_CODE:
        yield source.digest(lines, room_bytes)
    if code >= _MOSTLY_CODE:
        yield outline.by_indentation(lines, room_bytes)
    yield plain.unpadded(lines, room_bytes)
    templates = Templates(lines)
    yield records.digest(lines, templates, room_bytes)
    yield plain.digest(lines, templates, room_bytes)
    yield log.digest(lines, room_bytes, templates)


def _each_table(parts: list[Lines], room_bytes: int) -> Shown | None:
    """Tables share the room. A small one is shown whole."""
    body = ""
    shares = fair_shares([part.size_bytes() for part in parts], room_bytes - SUMMARY_BYTES * len(parts))
    for part, share_bytes in zip(parts, shares, strict=True):
        shown = plain.unpadded(part, share_bytes)
        if not shown and share_bytes < MIN_DIGEST_BYTES:
            return None
        shown = shown or text_tables.digest(part, share_bytes) or log.digest(part, share_bytes)
        body += f"[lines {span(part.first, part.last)}: {shown.summary or 'a digest'}]\n{shown.body}"
    return Shown(counted(len(parts), "table"), body)
