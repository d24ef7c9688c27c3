"""Matches paths against the secret files' names and the patterns that `rule_files.py` has read.

The matcher is slow to import, so it is loaded only when a path looks like a match.
"""

import functools
import os
import re
from collections.abc import Sequence

from ctxbox.base.errors import InvalidInputError
from ctxbox.base.paths import holds
from ctxbox.workspace.secret_files import DEFAULT_SECRET_PATTERNS

TYPE_CHECKING = False  # importing `typing` would slow the hook
if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_MAX_FIXED_PARTS = 1000  # in a longer list, the matcher is the quicker
_MAX_CANDIDATES = 10  # with more, one matcher for the whole list saves compiling one for each mix of its lines


class HiddenRules:
    """Gitignore patterns, matched without regard to case or to how accents are composed.

    `secrets` is the administrator's, and may unhide a default with `!`. Each list in `more` is matched on its own, so
    that it can only add.
    """

    def __init__(self, secrets: Sequence[str] = (), *more: Sequence[str], has_defaults: bool = True) -> None:
        self._chosen = [tuple(lines) for lines in (secrets, *more) if lines]
        defaults = DEFAULT_SECRET_PATTERNS if has_defaults else ()
        # Each list as it is matched, with the defaults in the first.
        self.lists = [(*defaults, *secrets), *map(tuple, filter(None, more))]

    def hides(self, relative: str, *, is_folder: bool | None = False) -> bool:
        """With None for `is_folder`, the path is hidden if either a file or a folder of that name would be."""
        path = _comparable(relative)
        framed = f"/{path}/"
        spellings = [path, f"{path}/"] if is_folder is None else [path + "/" * is_folder]
        for lines, fixed_parts in zip(self.lists, self._fixed_parts, strict=True):
            candidates = lines
            if len(lines) <= _MAX_FIXED_PARTS:
                candidates = tuple([line for line, part in fixed_parts if part in framed])
            if len(candidates) > _MAX_CANDIDATES:
                candidates = lines
            if candidates and any(map(_compile(candidates).match_file, spellings)):
                return True
        return False

    def spares_if_public(self, relative: str) -> bool:
        """Whether a hidden file may be shown if it holds only certificates: nobody but the defaults hides it."""
        path = _comparable(relative)
        return path.endswith(".pem") and not any(_compile(lines).match_file(path) for lines in self._chosen)

    def may_be_named_in(self, text: str) -> bool:
        """False only if no hidden path occurs anywhere in the text."""
        text = _comparable(text).replace("\\", "/")
        return any(part.strip("/") in text for pairs in self._fixed_parts for line, part in pairs if line[0] != "!")

    @functools.cached_property
    def _fixed_parts(self) -> list[list[tuple[str, str]]]:
        """Each list's lines with their fixed parts. Only a line whose part is in a path needs to be compiled for it."""
        return [[(line, _fixed_part(line.removeprefix("!"))) for line in lines if line.strip()] for lines in self.lists]


def holds_home_folder(folder: str) -> bool:
    return _really_holds(folder, os.path.expanduser("~"))


@functools.lru_cache(maxsize=1024)  # it is asked before every call
def _really_holds(folder: str, path: str) -> bool:
    return holds(os.path.realpath(folder), os.path.realpath(path))


def home_folder_refusal(folder: str) -> InvalidInputError:
    """No list of names could cover all the logins, histories and keys that programs keep there."""
    return InvalidInputError(f"{folder} holds your whole home folder, which no script may see; work in a project")


def _fixed_part(pattern: str) -> str:
    """Text that is in every path that the pattern matches, once the path has a slash at each end."""
    whole = "/" + _comparable(pattern).strip().strip("/") + "/"
    if "[" in whole or "\\" in whole:
        return re.split(r"[*?\[\\]", whole)[0]
    return max(whole.replace("?", "*").split("*"), key=len)


def _comparable(text: str) -> str:
    """The patterns' wildcards match neither a line break nor a byte that is not UTF-8."""
    if not text.isascii():
        import unicodedata

        text = unicodedata.normalize("NFC", text.encode(errors="replace").decode())
    return text.replace("\n", "?").lower()


@functools.lru_cache(maxsize=1024)
def _compile(patterns: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    try:
        # This takes RE2 where that is installed, as it is on a server: linear time, whatever pattern a project brings.
        return GitIgnoreSpec.from_lines(map(_comparable, patterns))
    except Exception as error:  # pathspec and RE2 share no base class
        raise InvalidInputError(f"a pattern for hidden paths is not valid gitignore syntax: {error}") from error
