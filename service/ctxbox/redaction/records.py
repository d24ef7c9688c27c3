"""Values that are secret by their place: in a table's column, or in the data of a Kubernetes Secret."""

import re
from collections.abc import Generator, Iterator

from ctxbox.redaction.judging import SECRET, Span, is_placeholder, looks_generated, looks_random, strength

_COLUMN_WORDS = ("password", "secret", "token", "api_key", "api key", "apikey")
_SEPARATORS = "\t|,;"
_HEADING = r"[\s\"]*+[A-Za-z][\w -]{0,40}+[\s\"]*+"
_MAX_HEADER_CHARS = 1000
_SECRET_DATA = r"(?m)^( {0,20}+)(?:data|stringData):\r?\n((?:\1 [^\n]*+\n?)++)"
_SECRET_KIND = r"(?m)^ {0,20}+(?:- )?kind: Secret\r?$"

_Header = tuple[str, list[int]]  # the separator, and what each heading says of its values


def find(text: str, lowered: str) -> Iterator[Span]:
    if "\n" not in text:
        return
    if "kind: Secret" in text:
        yield from _kubernetes_data(text)
    headers = _headers(text, lowered)
    done = 0
    for start in sorted(headers):
        if start >= done:
            done = yield from _secret_cells(text, start, headers)


def open_headers(text: str, lowered: str) -> str:
    """Gives the header lines that may govern the rows which follow this text: the first and the last of their width."""
    last_row = text[text.rfind("\n", 0, -1) + 1 :]
    starts = sorted(
        start
        for start, (separator, strengths) in _headers(text, lowered).items()
        if last_row.count(separator) + 1 == len(strengths)
    )
    return "".join(text[start : text.index("\n", start) + 1] for start in dict.fromkeys(starts[:1] + starts[-1:]))


def _headers(text: str, lowered: str) -> dict[int, _Header]:
    """By their starts, the lines that may be the header of a table with a secret column."""
    headers = {}
    for start, end in _lines_with(_COLUMN_WORDS, lowered):
        if end - start <= _MAX_HEADER_CHARS and (header := _header_in(text[start:end].removeprefix("\ufeff"))):
            headers[start] = header
    return headers


def _lines_with(words: tuple[str, ...], lowered: str) -> set[Span]:
    lines = set()
    for word in words:
        at = lowered.find(word)
        while at >= 0 and (end := lowered.find("\n", at)) >= 0:
            lines.add((lowered.rfind("\n", 0, at) + 1, end))
            at = lowered.find(word, end)
    return lines


def _header_in(line: str) -> _Header | None:
    separator = next((sign for sign in _SEPARATORS if sign in line.strip()), "")
    headings = line.split(separator) if separator else []
    named = [heading for heading in headings if heading.strip()]
    is_code = separator != "|" and len(named) < len(headings)  # such as a list that goes on in the next line
    if len(named) < 2 or is_code or not all(re.fullmatch(_HEADING, heading) for heading in named):
        return None
    strengths = [strength(heading) for heading in headings]
    return (separator, strengths) if any(strengths) else None


def _secret_cells(text: str, start: int, headers: dict[int, _Header]) -> Generator[Span, None, int]:
    """The cells under each heading that names a secret, in the table that starts here. Returns where the table ends.

    A row that looks like a header may begin another table of the same width, so its columns count from there on.
    """
    separator, strengths = headers[start]
    at = text.index("\n", start) + 1
    while at < len(text):
        row_end = found if (found := text.find("\n", at)) >= 0 else len(text)
        row = text[at:row_end]
        cells = row.split(separator)
        if len(cells) != len(strengths) and row.strip("-+=| \r"):
            break
        _, own_strengths = headers.get(at, ("", []))
        for cell, column_strength in zip(cells, strengths, strict=False):
            value = cell.strip(' \r"')
            is_secret = looks_random if column_strength == SECRET else looks_generated
            if column_strength and is_secret(value) and not is_placeholder(value):
                yield at + cell.index(value), at + cell.index(value) + len(value)
            at += len(cell) + 1
        if len(own_strengths) == len(strengths):
            strengths = list(map(max, strengths, own_strengths))
        at = row_end + 1
    return at


def _kubernetes_data(text: str) -> Iterator[Span]:
    at = 0
    for document in text.split("\n---"):
        if re.search(_SECRET_KIND, document):
            for block in re.finditer(_SECRET_DATA, document):
                for value in re.finditer(r"(?m)^ ++(?:[\w.-]++: ++)?+([^\r\n]{3,}+)", block[2]):
                    if not is_placeholder(value[1].strip("\"'")):
                        yield at + block.start(2) + value.start(1), at + block.start(2) + value.end(1)
        at += len(document) + len("\n---")
