"""Places in source files, as compilers, linters and stack traces write them."""

import re

_SPACED = r"(?:^|(?<=\"))(?:[A-Za-z]:\\|/)[^:()\"]{1,300}"  # only where its start is certain
_UNSPACED = r"(?<![\w@.~/\\+-])(?:[A-Za-z]:(?=[\\/]))?[\w@.~/\\+-]{1,300}"
_PATH = rf"(?P<path>(?:{_SPACED}|{_UNSPACED})\.[A-Za-z]\w{{0,7}})"
_POSITION = r"(?::\[?|\(|\"?,? line |:line )(?P<line>\d{1,7})(?:[:,](?P<column>\d{1,5})\b)?[\])]?"
PLACE = re.compile(_PATH + _POSITION)
FRAME = re.compile(rf"[^\w/.]{{0,20}}+{PLACE.pattern}(?: \+0x[0-9a-f]++)?\s*+")  # a line that is only a place
POSITION_ALONE = re.compile(r"\s++(\d{1,7}:\d{1,5}):?\s")  # under a line that names the file

_LIBRARY = re.compile(
    r"site-packages|node_modules|node:|/usr/(?:lib|include|local/(?:lib|go))|/lib/python\d|/rustc/|\.cargo/|/pkg/mod/"
    r"|/gems/|/vendor/|<frozen "
    r"|\bat (?:app//)?(?:java|javax|jdk|sun|kotlin|org\.(?:junit|gradle|springframework|apache)|System)[./]"
)


def place_in(line: str) -> str:
    """The first place that a line names, as `path:line` or `path:line:column`; empty if there is none."""
    found = PLACE.search(line, 0, 1000)
    return ":".join(filter(None, found.groups())) if found else ""


def is_in_library(line: str) -> bool:
    """Whether a stack frame lies in installed code, which the reader is unlikely to change."""
    return _LIBRARY.search(line) is not None


def own_place(stack: str) -> str:
    """The first place in a stack trace that is not in installed code; empty if there is none."""
    frames = (line for line in stack.split("\n", 200)[:200] if not is_in_library(line))
    return next(filter(None, map(place_in, frames)), "")
