"""Tells a script what it reached for and could not see, whatever its exit code: its answer may be wrong."""

import os
import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from ctxbox.app.call import Call
from ctxbox.app.runs.endings import Note
from ctxbox.base import text
from ctxbox.git.gaps import GitGap
from ctxbox.sandbox.mounts.paths import ELSEWHERE
from ctxbox.sandbox.runner import Outcome, Result
from ctxbox.workspace.host_paths import is_within
from ctxbox.workspace.mentions import MAX_SCANNED_CHARS, named_paths, path_words, relative_words
from ctxbox.workspace.mirror.placeholders import Act, PlaceholderAccess, Placeholders
from ctxbox.workspace.mirror.wire import MAX_PLACEHOLDERS_PER_FOLDER
from ctxbox.workspace.ref import Mirror
from ctxbox.workspace.rule_files import fault_note
from ctxbox.workspace.toolchains import USE_CTXBOX_RUN, is_toolchain_program
from ctxbox.workspace.walks import walked_paths

_SHOWN_PATHS = 3
_PATH_BYTES = 120
_SEARCHED_BYTES = 4096

_WALKS = re.compile(
    r"\bgrep\b[^\n|]{0,100} -\w{0,9}[rR]|\b(find|du|tar|tree)\s|(?<!--)(?i:walk|glob)|(?i:recursive)|\*\*"
)
_TOOLS_OWN = re.compile(r"(^|/)(\.|node_modules|venv|.*\.egg-info)")  # seldom what was meant, so listed last
_IMPORTS = re.compile(r"\b(import|require)\b")
_LOOKS_AROUND = re.compile(rf"{_WALKS.pattern}|readdir|listdir|scandir|--no-ignore| -u+\b|\bls\b|\$\S{{1,80}}/\*")
_RIPGREP = re.compile(r"\brg\b")
_CACHES = re.compile(r"\*\.(py[co]|o|class|sw[op])$|__pycache__|\.\w+_cache|\.DS_Store")
_NAME = re.compile(r"[^\s/\"'`;|&<>(),:]+")
_GIT = re.compile(r"""(?<![\w./-])git["',\s]""")
_GIT_NOTES = {  # what a script that runs git must also have for the gap to matter, and what it is told
    GitGap.HISTORY_OFF: ("", "Git does not work here: `history = false` in .ctxbox.toml keeps it out of the mirror."),
    GitGap.CHECKOUT_LEFT_OUT: (
        "",
        "Git does not work here: the checkout around this folder is over a limit, hides it or does not track it.",
    ),
    GitGap.OUTSIDE_ROOTS: ("", "Git does not work here: its folder is outside your roots; ask for a wider --root."),
    GitGap.FOREIGN_FOLDER: ("", "Git does not work here: `.git` leads to a folder that is not this checkout's."),
    GitGap.BORROWED_OBJECTS: (
        "",
        "Git lacks objects here that it borrows from another clone; copy them in with `git repack -a -d`, "
        "then delete .git/objects/info/alternates.",
    ),
    GitGap.PARTIAL_CLONE: (
        r"promisor|lazy fetch|2>",
        "This is a partial clone, and git cannot fetch here what it lacks, such as old versions of files.",
    ),
    GitGap.FILTERS: (r"\b(status|diff)\b", "The repository's filters do not run here, so git may show false changes."),
    GitGap.UNREADABLE: (
        "",
        "Git has no history here: on your machine, git is not installed or cannot read this repository.",
    ),
    GitGap.NO_REFLOG: (r"reflog|(?<!stash)@\{\d|--walk-reflogs", "Reflogs are not mirrored; use your own shell."),
}


def blind_spots(call: Call, script: str, result: Result) -> list[Note]:
    """A note for each kind of thing that the script may have missed."""
    if call.workspace is None or result.outcome in (Outcome.BUSY, Outcome.FAULT):
        return []
    script = script[:MAX_SCANNED_CHARS]
    tops = (call.workspace.name, "/workspace")
    stderr = _ends_of(result.stderr)
    sentences = []
    if call.mirror:
        sentences.append(unmirrored(call.mirror, script, result))
    if hidden := _reached(script, (*result.visibility.hidden, *call.unseen.hidden), result, tops):
        sentences.append(
            f"Hidden from scripts, as a secret or by the project's or agent's settings: {_listed(hidden)}."
        )
    sentences += _elsewhere(call, script, result, tops)
    if _GIT.search(script):
        if edited := call.unseen.edited_hidden:
            sentences.append(f"Git here misses unstaged edits to hidden files, and may miss some in {_listed(edited)}.")
        for gap in dict.fromkeys((*result.visibility.git_gaps, *call.unseen.git_gaps)):
            sign, sentence = _GIT_NOTES[gap]
            if re.search(sign, f"{script}\n{stderr}"):
                sentences.append(sentence)
    notes = [Note(sentence) for sentence in sentences if sentence]
    if faults := (*result.visibility.faults, *call.unseen.faults):
        notes.append(Note(fault_note(faults), is_shared=True))
    return notes


def _reached(
    script: str, paths: Sequence[str], result: Result, tops: Sequence[str], *, are_links: bool = False
) -> list[str]:
    """Those of the paths that the script names, and then those that its walks may come to."""
    walked = walked_paths(script, paths, result.visibility.local, tops, are_links=are_links)
    return named_paths(script, paths, tops) + sorted(walked, key=_likeliest_first)


def _likeliest_first(path: str) -> tuple[bool, str]:
    return bool(_TOOLS_OWN.search(path)), path


def _ends_of(stderr: bytes) -> str:
    return (stderr[:_SEARCHED_BYTES] + b"\n" + stderr[-_SEARCHED_BYTES:]).decode(errors="replace")


def unmirrored(mirror: Mirror, script: str, result: Result) -> str:
    """Says which ignored files a script reached for.

    The kernel reports an opening to every sandbox on the mirror, and not whose it was, so each of them is told.
    """
    missed = []
    spelt = set(_NAME.findall(f"{script} {_ends_of(result.stderr)}")) if result.accesses else set()
    for access in _meant(result.accesses, mirror, script):
        missed += _paths_of(access, mirror.placeholders, spelt)
    missed += _named_beyond_traps(mirror, mirror.placeholders, script)
    if missed:
        paths = _listed([_from_workspace(path, mirror) for path in sorted(missed, key=_likeliest_first)])
        if any("/" in word and is_toolchain_program(word) for word in path_words(script)):
            return f"Not mirrored, because git ignores it: {paths}. {USE_CTXBOX_RUN}"
        return f"Not mirrored, because git ignores it: {paths}. To read it, run ctx_execute with it in `include`."
    if any(access.act is Act.UNSEEN for access in result.accesses):
        return "Files that git ignores are not mirrored, and were too many to watch; name any you need in `include`."
    if any(map(_CACHES.search, path_words(script))):  # they have no placeholders
        return "A mirror lacks the caches and compiled files that git ignores, unless `include` names them."
    return ""


def _meant(accesses: Sequence[PlaceholderAccess], mirror: Mirror, script: str) -> list[PlaceholderAccess]:
    """Without what a tool lists in passing, if the script neither names that folder nor walks.

    Bun lists `node_modules` to resolve any import. Ripgrep, on one thread, opens a folder before it passes over it.
    """
    accesses = [access for access in accesses if access.act is not Act.UNSEEN]
    listed = {_from_workspace(access.path, mirror): access for access in accesses if access.act is Act.LISTED}
    if not listed or _LOOKS_AROUND.search(script):
        return accesses
    if _RIPGREP.search(script):
        in_passing = set(listed)
    else:
        in_passing = {path for path in listed if path.endswith("node_modules") and _IMPORTS.search(script)}
    in_passing.difference_update(named_paths(script, in_passing, [mirror.name, "/workspace"]))
    in_passing.update(path for path in listed if _is_only_globbed(path, listed[path], mirror, script))
    dropped = {listed[path] for path in in_passing}
    return [access for access in accesses if access not in dropped]


def _is_only_globbed(folder: str, access: PlaceholderAccess, mirror: Mirror, script: str) -> bool:
    """Whether the script names an ignored folder only in globs, such as `logs/*.log`, that match nothing left out."""
    words = relative_words(script, [mirror.name, "/workspace"])
    globs = [word.split("/") for word in words if "*" in word]
    depth = folder.count("/") + 1
    names = [glob[depth] for glob in globs if len(glob) > depth and fnmatchcase(folder, "/".join(glob[:depth]))]
    if folder in words or "$" in script or not any("*" in name for name in names):
        return False
    traps = mirror.placeholders.traps.get(access.path, ())
    is_crowded = len(traps) >= MAX_PLACEHOLDERS_PER_FOLDER // 2
    return not is_crowded and not any(fnmatchcase(trap, name) for trap in traps for name in names)


def _paths_of(access: PlaceholderAccess, placeholders: Placeholders, spelt: set[str]) -> list[str]:
    """A sandbox knows only in which folder a trap lay. The names in the script and its errors may tell which it was."""
    if access.act is Act.OPENED:
        return [access.path]
    names = placeholders.traps.get(access.path, ())
    likely = [name for name in names if name in spelt] if access.act is Act.FOLLOWED else []
    if likely or len(names) == 1:
        return [f"{access.path}/{name}" for name in likely or names]
    return [f"{access.path}/"]


def _named_beyond_traps(mirror: Mirror, placeholders: Placeholders, script: str) -> list[str]:
    """What the script names in a folder that may hold more names than it has traps."""
    crowded = {folder for folder, names in placeholders.traps.items() if len(names) >= MAX_PLACEHOLDERS_PER_FOLDER // 2}
    missed = []
    for word in relative_words(script, (mirror.name, "/workspace")) if crowded else ():
        path = posixpath.normpath(posixpath.join(mirror.subfolder, word))
        folder = next((folder for folder in crowded if path.startswith(f"{folder}/")), None)
        if folder and "*" not in path:
            name = path[len(folder) + 1 :].partition("/")[0]
            if not os.path.lexists(f"{mirror.files}/{folder}/{name}"):
                missed.append(path)
    return missed


def _elsewhere(call: Call, script: str, result: Result, tops: Sequence[str]) -> list[str]:
    words = set(path_words(script)) if call.unseen.elsewhere else set()
    outside = []
    beside = []
    for word, path in call.unseen.elsewhere.items():
        if word not in words:
            continue
        if not (result.visibility.checkout and is_within(path, result.visibility.checkout)):
            outside.append(word)
        elif not word.startswith("/") and not _GIT.search(script):
            beside.append(path)
    for link in _reached(script, result.visibility.links_out, result, tops, are_links=True):
        if not any(is_within(word, link) for word in outside):
            outside.append(f"{link} (a link)")
    notes = [f"Outside the workspace, where scripts cannot see: {_listed(outside)}."] if outside else []
    if any(word in call.unseen.elsewhere for word in outside):
        notes.append(ELSEWHERE)
    if beside:
        notes.append(f"`..` does not lead out of the working folder here; give the whole path: {_listed(beside)}.")
    return notes


def _from_workspace(path: str, mirror: Mirror) -> str:
    relative = posixpath.relpath(f"/{path}", f"/{mirror.subfolder}")
    return f"{relative}/" if path.endswith("/") else relative


def _listed(paths: Sequence[str]) -> str:
    paths = list(dict.fromkeys(paths))
    shown = (text.shorten(text.clean(path).replace("\n", " "), _PATH_BYTES) for path in paths[:_SHOWN_PATHS])
    more = len(paths) - _SHOWN_PATHS
    return ", ".join(shown) + (f" and {more:,} more" if more > 0 else "")
