"""Values that are secret by their place: in a table's column, or in the data of a Kubernetes Secret."""

import re
from collections.abc import Iterator

from ctxbox.redaction.judging import SECRET, Span, is_placeholder, looks_generated, looks_random, strength

_COLUMN_WORDS = ("password", "secret", "token", "api_key", "api key", "apikey")
_SEPARATORS = "\t|,;"
_HEADING = r"[\s\"]*+[A-Za-z][\w -]{0,40}+[\s\"]*+"
_MAX_HEADER_CHARS = 1000
_SECRET_DATA = r"(?m)^( {0,20}+)(?:data|stringData):\r?\n((?:\1 [^\n]*+\n?)++)"
_SECRET_KIND = r"(?m)^ {0,20}+(?:- )?kind: Secret\r?$"


def find(text: str, lowered: str) -> Iterator[Span]:
    if "\n" not in text:
        return
    if "kind: Secret" in text:
        yield from _kubernetes_data(text)
    done = 0
    for start, end in sorted(_lines_with(_COLUMN_WORDS, lowered)):
        if start >= done and end - start <= _MAX_HEADER_CHARS:
            for cell in _secret_cells(text, start, end):
                done = cell[1]
                yield cell


def _lines_with(words: tuple[str, ...], lowered: str) -> set[Span]:
    lines = set()
    for word in words:
        at = lowered.find(word)
        while at >= 0 and (end := lowered.find("\n", at)) >= 0:
            lines.add((lowered.rfind("\n", 0, at) + 1, end))
            at = lowered.find(word, end)
    return lines


def _secret_cells(text: str, start: int, end: int) -> Iterator[Span]:
    """If this line is a table's header, the cells under each heading that names a secret."""
    header = text[start:end].removeprefix("\ufeff")
    separator = next((sign for sign in _SEPARATORS if sign in header.strip()), "")
    headings = header.split(separator) if separator else []
    named = [heading for heading in headings if heading.strip()]
    is_code = separator != "|" and len(named) < len(headings)  # such as a list that goes on in the next line
    if len(named) < 2 or is_code:
        return
    if not all(re.fullmatch(_HEADING, heading) for heading in named):
        return
    strengths = [strength(heading) for heading in headings]
    at = end + 1
    while any(strengths) and at < len(text):
        row_end = found if (found := text.find("\n", at)) >= 0 else len(text)
        row = text[at:row_end]
        cells = row.split(separator)
        if len(cells) != len(headings) and row.strip("-+=| \r"):
            return
        for cell, column_strength in zip(cells, strengths, strict=False):
            value = cell.strip(' \r"')
            is_secret = looks_random(value) if column_strength == SECRET else looks_generated(value)
            if column_strength and is_secret and not is_placeholder(value):
                yield at + cell.index(value), at + cell.index(value) + len(value)
            at += len(cell) + 1
        at = row_end + 1


def _kubernetes_data(text: str) -> Iterator[Span]:
    at = 0
    for document in text.split("\n---"):
        if re.search(_SECRET_KIND, document):
            for block in re.finditer(_SECRET_DATA, document):
                for value in re.finditer(r"(?m)^ ++(?:[\w.-]++: ++)?+([^\r\n]{3,}+)", block[2]):
                    if not is_placeholder(value[1].strip("\"'")):
                        yield at + block.start(2) + value.start(1), at + block.start(2) + value.end(1)
        at += len(document) + len("\n---")
