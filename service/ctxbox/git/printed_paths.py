"""Reads the paths in what git prints, whichever of its settings shaped them."""

import re

from ctxbox.base.text import TERMINAL_CODE

_QUOTED = r'"((?:[^"\\]|\\.){1,4000}+)"'
_DIFF_HEADING = r"diff((?: -\S+)+) (.+)"  # `--git`, `--cc` for a merge, or the options of diff itself
_PREFIX = r"^[abciow12]/"  # the others are those of `diff.mnemonicPrefix`
_MAX_SPACES = 20


def plain_line(line: str) -> str:
    """A line without its colours. If it begins a diff or starts with a quoted path, its paths are spelt out."""
    if "\x1b" in line:
        line = re.sub(TERMINAL_CODE, "", line)
    if line.startswith("diff -"):
        return re.sub(_QUOTED, _unquoted, line)
    return re.sub(f"^{_QUOTED}", _unquoted, line) if line.startswith('"') else line


def paths_of_diff(line: str) -> list[str]:
    """The paths that a diff's first line may name, and none for any other line.

    The line has one path or two, and nothing tells the space between them from a space in a name.
    """
    heading = re.fullmatch(_DIFF_HEADING, line.rstrip()) if line.startswith("diff -") else None
    if heading is None:
        return []
    options, names = heading.groups()
    if options in (" --cc", " --combined"):
        return [names]
    words = names.split(" ", _MAX_SPACES)
    paths: list[str] = []
    for count in range(1, len(words)):
        old = " ".join(words[:count])
        new = " ".join(words[count:])
        if old == new:
            return [new]
        paths += (old, new)
    return [re.sub(_PREFIX, "", path) for path in paths] if options == " --git" else paths


def _unquoted(quoted: re.Match[str]) -> str:
    """Git writes each byte outside ASCII in octal."""
    escaped = quoted[1].encode(errors="replace")
    content = re.sub(rb'\\([0-3][0-7]{2})|\\(["\\])', lambda found: found[2] or bytes([int(found[1], 8)]), escaped)
    return content.decode(errors="replace")
