"""The files that git encrypts through a filter, as git-crypt does. An unlocked checkout holds them in the clear."""

from ctxbox.agents.deny_rules import Anchors, DenyRules, PatternList

_FILTERS = ("crypt", "sops", "strongbox", "secret")  # parts of their names: git-crypt, transcrypt, git-agecrypt, ...


def _parse_attributes(text: str, anchors: Anchors) -> list[PatternList]:
    if not any(name in text for name in _FILTERS):
        return []
    macros: set[str] = set()
    lines = []
    for line in map(str.strip, text.splitlines()):
        if not line or line.startswith(("#", "!")):
            continue
        pattern, attributes = _split(line)
        filters = [word for word in attributes if word.lstrip("!-").partition("=")[0] == "filter"]
        encrypts = any(name in word for word in filters for name in _FILTERS) or not macros.isdisjoint(attributes)
        if pattern.startswith("[attr]"):
            macros.update([pattern.removeprefix("[attr]")] if encrypts else [])
        elif encrypts:
            lines.append(pattern)
        elif filters and lines:
            lines.append(f"!{pattern}")
    if any(line.startswith("!") for line in lines):  # `x/**` would hide the folder itself, with its exceptions
        lines = [f"{line}/*" if line.endswith("/**") else line for line in lines]
    return [(anchors.project, tuple(lines))]


def _split(line: str) -> tuple[str, list[str]]:
    """A line's pattern and its attributes. A space in a pattern is written in quotes, or as a character class."""
    if line.startswith('"'):
        pattern, _, rest = line[1:].partition('"')
        return pattern, rest.split()
    pattern, *attributes = line.split()
    return pattern.replace("[[:space:]]", "?"), attributes


ENCRYPTED_FILES = DenyRules(parse=_parse_attributes, project_files=(".gitattributes",))
