"""Finds the paths that a script spells out. It serves where no placeholder can tell what a script reached for."""

import fnmatch
import posixpath
import re
from collections.abc import Iterable, Sequence

MAX_SCANNED_CHARS = 64 * 1024
_MAX_WORDS = 2000
_MAX_GLOBS = 20
_WORD = re.compile(r"[^\s\"'`;|&<>(){}\[\],=:]{1,300}")
_QUOTED = re.compile(r"""(?<![\[\w])[fr]?(["'])([^"'\n]{1,300})\1(?!\s*:)""")  # but not a key
_ARGUMENTS = re.compile(
    r"\b(?:cat|du|head|ls|stat|tail|wc|git (?:diff|status|ls-files)|git [^\n;|&]{1,200} --) ([^\n;|&<>()]{1,1000})"
    r"|\b(?:cd|find|tree) +([^\s;|&<>()]{1,300})"
)
CD = re.compile(r"""(?<![\w./-])(?:cd|pushd) +["']?([^\s"';|&()]{1,300})""")
_LEFT_OUT = re.compile(r"(?:--exclude(?:-dir)?[= ]|(?:-not|!) -i?(?:name|path) |grep -v )\S+|^[ \t]*+#.*", re.MULTILINE)


def path_words(script: str) -> list[str]:
    """What may be a path. A bare name such as `data` counts only in quotes, or after a command that takes a path."""
    text = _LEFT_OUT.sub(" ", script[:MAX_SCANNED_CHARS])
    words = [word for word in _WORD.findall(text) if "/" in word or "." in word or word.startswith("id_")]
    words += (found[2] for found in _QUOTED.finditer(text))
    arguments = (word for found in _ARGUMENTS.findall(text) for word in "".join(found).split())
    words += (word for word in arguments if not word.startswith("-"))
    return list(dict.fromkeys(words))[:_MAX_WORDS]


def named_paths(script: str, paths: Iterable[str], tops: Sequence[str] = ()) -> list[str]:
    """The relative paths that the script names, or names something inside. `tops` are their folder's names."""
    paths = list(paths)
    if not paths:
        return []
    words = relative_words(script, tops)
    spelt = {"/".join(word.split("/")[:depth]) for word in words for depth in range(1, word.count("/") + 2)}
    # A glob must have something fixed in its last name: `*` and `**/*` are walks.
    globs = sorted(word for word in words if "*" in word and posixpath.basename(word).strip("*.?"))[:_MAX_GLOBS]
    return [
        path
        for path in paths
        if path in spelt
        or words.issuperset(path.split("/"))  # as in os.path.join('data', 'eu', name)
        or ("." in (name := posixpath.basename(path)) and name in words)
        or any(_matches(path, glob) for glob in globs)
    ]


def _matches(path: str, glob: str) -> bool:
    if glob.startswith("**/"):
        return fnmatch.fnmatchcase(posixpath.basename(path), posixpath.basename(glob))
    return path.count("/") == glob.count("/") and fnmatch.fnmatchcase(path, glob)


def relative_words(script: str, tops: Sequence[str]) -> set[str]:
    """`path_words`, each in its shortest form from the folder that `tops` name."""
    words = path_words(script)
    for top in (*tops, "$PWD"):
        words = [word.removeprefix(f"{top}/") for word in words]
    return set(map(posixpath.normpath, words))
