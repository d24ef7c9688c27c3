"""Tells from a script's text which paths its searches, walks and globs may pass over.

It errs towards naming a path: a needless line costs a few tokens, and a missing one lets a wrong count pass.
"""

import fnmatch
import os
import posixpath
import re
from collections.abc import Iterator, Sequence

from ctxbox.workspace.mentions import CD, MAX_SCANNED_CHARS, relative_words

_MAX_WALKS = 20
_MAX_WORDS = 40

_QUOTED = r"""'[^'\n]{0,300}'|"[^"\n]{0,300}\""""
_STATEMENT = re.compile(rf"(?P<pipe>(?<!\|)\|[ \t]*)?(?P<text>(?:{_QUOTED}|[^\n;|&])+)")
_WORD = re.compile(rf"{_QUOTED}|[^\s'\"(),\[\]=]+")
_REDIRECTION = re.compile(r" \d?>>? ?/\S{1,300}")
_SEARCH = re.compile(r"""(?<![\w./-])(?:rg|git grep|grep(?=.{0,200} (?:-[a-zA-Z]{0,9}[rR]|--recursive)))(?=["'\s])""")
_COMMAND = re.compile(
    r"""(?:^|[(`"']|\bdo )\s{0,20}(?:find|du|tree(?! =)|ls -\w{0,9}R\w{0,9}|tar -?c\w{0,9})(?:\s|$)"""
)
_LIBRARY = re.compile(
    r"(?i)\b(?:f?walk(?:dir|sync)?|[ir]?glob(?:sync)?|listdir|scandir|iterdir|read_?dir(?:sync)?|list\.files)\("
    r"|\bFind\.find\b"
)
_BARE_STAR = re.compile(r"(?m)(?:^|[;|&(])\s{0,20}(?:cat|wc|grep|head|tail|for \w+ in)\b[^\n;|]{0,200} \*(?:[\s;]|$)")
_FOLLOWS_LINKS = re.compile(r" (?:-L|--follow)\b|\bgrep\b.{0,200} -[a-zA-Z]{0,9}R")
_SEES_DOT_FILES = re.compile(r" (?:--hidden|-uu|-\.)")
_TOOLS_OWN = re.compile(r"(^|/)(\.|(node_modules|venv|site-packages)(/|$))")
_NAME_FILTER = re.compile(r"(?:\*\*/)?(\*\.\w{1,20})")
_SYSTEM_FOLDERS = ("ctxbox", "etc", "opt", "proc", "tmp", "usr")
_NEGATIONS = ("--exclude", "-not", "!", " -o ", " -prune")
_TAKES_VALUE = ("-t", "-T", "-g", "-A", "-B", "-C", "-m", "--type", "--glob", "--exclude-dir", "--exclude", "--include")


class Walk:
    """One search or walk of a script."""

    def __init__(self, roots: list[str], names: list[str], *, skips_dot_files: bool, follows_links: bool) -> None:
        self.roots = roots  # absolute, under the workspace's own name
        self.names = names  # if any, it reads only files whose names match one
        self.skips_dot_files = skips_dot_files
        self.follows_links = follows_links

    def meets(self, path: str) -> bool:
        root = next((root for root in self.roots if f"{path}/".startswith(f"{root}/")), None)
        if root is None:
            return False
        if self.skips_dot_files and _TOOLS_OWN.search(path.removeprefix(f"{root}/")):
            return False
        name = posixpath.basename(path)
        may_be_folder = "." not in name
        return may_be_folder or self._wants(name)

    def enters(self, name: str) -> bool:
        """Whether it goes on to a folder or file of this name."""
        return not (self.skips_dot_files and _TOOLS_OWN.search(name))

    def reads(self, name: str) -> bool:
        """Whether it reads a file of this name."""
        return self.enters(name) and self._wants(name)

    def _wants(self, name: str) -> bool:
        return not self.names or any(fnmatch.fnmatchcase(name, glob) for glob in self.names)


def walked_paths(
    script: str, paths: Sequence[str], folder: str, tops: Sequence[str], *, are_links: bool = False
) -> list[str]:
    """Those of the relative paths that the script may come to without naming them.

    `folder` is where the workspace is found on this machine, and `tops` are its names in the script, its own first.
    """
    if not paths:
        return []
    script = script[:MAX_SCANNED_CHARS]
    walks = [walk for walk in walks_of(script, folder, tops) if walk.follows_links or not are_links][:_MAX_WALKS]
    globs = sorted(word for word in relative_words(script, tops) if "*" in word and "/" in word)[:_MAX_WALKS]
    globs = [glob for glob in globs if not (glob.startswith("**/") and walks)]  # it is relative to a walk's root
    if _BARE_STAR.search(script):
        globs.append("*")
    entered = [_shortest(target, tops) for target in CD.findall(script)[:_MAX_WALKS]]
    globs += [posixpath.normpath(f"{place}/{glob}") for place in entered for glob in globs]
    return [
        path
        for path in paths
        if any(walk.meets(_whole(path, tops)) for walk in walks) or any(_enters(glob, path) for glob in globs)
    ]


def walks_of(script: str, folder: str, tops: Sequence[str]) -> Iterator[Walk]:
    """Each search or walk in the script. The other arguments are those of `walked_paths`."""
    start: str | None = "."  # where the shell is, if we can tell
    for statement in _STATEMENT.finditer(script):
        text = _REDIRECTION.sub("", statement["text"])
        if moved := CD.search(text):
            is_plain = start == "." and moved[0] == text.strip() and "$" not in moved[1]
            start = _shortest(moved[1], tops) if is_plain else None
        search = _SEARCH.search(text)
        is_library = bool(_LIBRARY.search(text))
        if not (search or is_library or _COMMAND.search(text)) or text.lstrip().startswith(("#", "//")):
            continue
        if search and statement["pipe"] and search[0] == "rg":
            continue  # it reads the pipe, or the files that another walk has found
        words = [word.strip("'\"") for word in _WORD.findall(text)][:_MAX_WORDS]
        if search:
            places = _searched(text[search.end() :])
        elif is_library:
            places = [word.strip("'\"") for word in re.findall(_QUOTED, text)][:_MAX_WORDS]
        else:
            places = words[1:]
        filters = [] if any(sign in text for sign in _NEGATIONS) else map(_NAME_FILTER.fullmatch, words)
        yield Walk(
            roots=_roots(places, start, folder, tops),
            names=[found[1] for found in filters if found],
            skips_dot_files=search is not None and search[0] != "grep" and not _SEES_DOT_FILES.search(text),
            follows_links=is_library or bool(_FOLLOWS_LINKS.search(text)),
        )


def _searched(arguments: str) -> list[str]:
    """The operands of grep or ripgrep, without the first, which is the pattern."""
    words = [word.strip("'\"") for word in _WORD.findall(arguments.lstrip("'\""))][:_MAX_WORDS]
    operands = [
        word
        for before, word in zip(["", *words], words, strict=False)
        if not word.startswith("-") and before not in _TAKES_VALUE
    ]
    return operands if "--files" in words else operands[1:]


def _roots(words: list[str], start: str | None, folder: str, tops: Sequence[str]) -> list[str]:
    """The words that are places. A walk that names none covers the folder that it starts in."""
    if start is None:
        return [_whole(".", tops)]
    roots = []
    for word in words:
        fixed = re.sub(r"[^/]*[*?].*", "", word)
        path = _shortest(posixpath.join(start, fixed.replace("$PWD", ".")), tops)
        if fixed and _is_place(path, folder, tops):
            roots.append(_whole(path, tops))
    return roots or [_whole(start, tops)]


def _is_place(path: str, folder: str, tops: Sequence[str]) -> bool:
    """A word that starts with a slash may be only the end of a path, as in `base + "/data"`."""
    if path.startswith("/"):
        return path.split("/")[1] in (*_SYSTEM_FOLDERS, *tops[0].split("/")[1:2])
    return f"{path}/".startswith("../") or os.path.lexists(f"{folder}/{path}")


def _shortest(path: str, tops: Sequence[str]) -> str:
    """The path from the top of the workspace, if it lies in there."""
    path = posixpath.normpath(path)
    top = next((top for top in tops if f"{path}/".startswith(f"{top}/")), None)
    return posixpath.relpath(path, top) if top else path


def _whole(path: str, tops: Sequence[str]) -> str:
    return posixpath.normpath(posixpath.join("/", tops[0], path)).rstrip("/")


def _enters(glob: str, path: str) -> bool:
    """Whether a glob matches the path, or may match something inside it. As in a shell, `*` matches no first dot."""
    names = path.split("/")
    for depth, part in enumerate(glob.split("/")):
        if depth == len(names):
            return True
        if part == "**":
            rest = "/".join(names[depth:])
            matches = "." not in names[-1] or fnmatch.fnmatchcase(names[-1], posixpath.basename(glob))
            return matches and not _TOOLS_OWN.search(rest)
        if not fnmatch.fnmatchcase(names[depth], part) or (names[depth][0] == "." and part[:1] != "."):
            return False
    return glob.count("/") == path.count("/")
