"""When removing text from a context would have made the agent fetch it again.

A *read-back* is charged when a later call's arguments quote text that occurs only in something that was removed. It
costs that text and one more request. A quote is a whole line, a long name or the name of a file in a folder.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable

_LINE_CHARS = 20
_MARGIN = re.compile(r"^(?:\s*\d+[\t→]|[^\s:]+[:-]\d+[:-]|\d+[:-]|[-+])?\s*")  # line numbers, grep's places, diffs
_NAME = re.compile(r"\w{16,}")
_FILE_NAME = re.compile(r"/([\w-]+\.[a-z]{1,4})\b")
# An agent composes these afresh, so only the names in them are quotes.
_COMPOSED = frozenset({"command", "cmd", "description", "pattern", "path", "file_path", "workdir"})


def quotable(text: str) -> set[str]:
    lines = (_MARGIN.sub("", line, count=1).rstrip() for line in text.split("\n") if not line.startswith("*** "))
    return {line for line in lines if len(line) >= _LINE_CHARS} | _names(text)


def quoted(arguments: object, key: str = "") -> set[str]:
    """What a call's arguments may have taken from the context."""
    if isinstance(arguments, str):
        return _names(arguments) if key in _COMPOSED else quotable(arguments)
    if isinstance(arguments, dict):
        return set().union(*(quoted(value, name) for name, value in arguments.items()))
    if isinstance(arguments, list):
        return set().union(*(quoted(value, key) for value in arguments))
    return set()


def _names(text: str) -> set[str]:
    return {*_NAME.findall(text), *_FILE_NAME.findall(text)}


class Context:
    """What the model can see, and where the rest went. Texts are given as `quotable` sets."""

    def __init__(self) -> None:
        self._visible: Counter[str] = Counter()
        self._removed: dict[str, Hashable] = {}

    def show(self, phrases: Iterable[str]) -> None:
        self._visible.update(phrases)

    def hide(self, phrases: Iterable[str]) -> None:
        """Undoes one `show`."""
        self._visible.subtract(phrases)

    def store(self, phrases: Iterable[str], source: Hashable) -> None:
        """Notes where text can be read back from. Of several sources, the last is used."""
        self._removed.update(dict.fromkeys(phrases, source))

    def forget_removed(self) -> None:
        """From now on, nothing that was removed so far is read back."""
        self._removed.clear()

    def read_back(self, quotes: set[str]) -> Hashable | None:
        """The one source that holds most of what this call quotes and cannot see; None if it needs none."""
        missing = sorted(quote for quote in quotes if self._visible[quote] <= 0 and quote in self._removed)
        sources = Counter(self._removed[quote] for quote in missing)
        return max(sources, key=sources.__getitem__, default=None)
