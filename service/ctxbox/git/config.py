"""Reads a git config's text, where git may not be run: in the hook, and on the server."""

import os
import re
from collections.abc import Iterator

from ctxbox.base.small_files import read_bytes
from ctxbox.protocol.git_settings import SHARED_SETTINGS

# What reading a repository needs, besides SHARED_SETTINGS. All else, such as credential helpers, is left out.
# So is `extensions.relativeworktrees`: the sandbox's git would refuse it, and reads such worktrees well without it.
_KEPT_KEYS = {
    "core": {
        *("repositoryformatversion", "filemode", "bare", "ignorecase", "symlinks", "precomposeunicode"),
        *("sparsecheckout", "sparsecheckoutcone", "quotepath"),
        *("checkstat", "trustctime", "safecrlf", "attributesfile"),  # a mirror sets these
    },
    "extensions": {"objectformat", "refstorage", "worktreeconfig", "partialclone"},
    "branch": {"remote", "merge"},
    "remote": {"url", "fetch", "promisor", "partialclonefilter"},
    "submodule": {"url", "active"},
}
_LFS = '[filter "lfs"]\n\tclean = ctxbox-lfs-clean\n'  # in images/supervisor
_LINE = re.compile(
    r"[ \t]*+(?:\[(?P<section>[^\]\n]*+)\][ \t]*+)?+"
    r'(?:(?P<key>[A-Za-z][\w-]*+)[ \t]*+=(?P<value>(?:"(?:[^"\\\n]|\\.)*+"|[^"\\\n#;]|\\.)*+))?+'
    r"(?P<comment>(?:[^\\\n]|\\.)*+)\n?",
    re.DOTALL,
)
_ESCAPES = {"\n": "", "n": "\n", "t": "\t"}


def setting(git_folder: str, name: str) -> str:
    """The first value in the repository's own files, without their includes. A name is like `remote.origin.url`."""
    for file in ("config", "config.worktree"):
        text = read_bytes(os.path.join(git_folder, file)).decode("utf-8-sig", "replace")
        for found, value, _ in settings_in(text):
            if found == name:
                return value.replace("\\", "/")
    return ""


def settings_in(text: str) -> Iterator[tuple[str, str, str]]:
    """Each setting's name as `git config --list` spells it, its value, and any comment after it."""
    section = ""
    for line in _LINE.finditer(text.replace("\r\n", "\n").replace("\0", "")):
        if line["section"] is not None:
            kind, _, subsection = line["section"].strip().partition(" ")
            section = ".".join(filter(None, [kind.lower(), _unquoted(subsection)]))
        if line["key"]:
            yield f"{section}.{line['key'].lower()}", _unquoted(line["value"]), line["comment"]


def config_text(settings: list[tuple[str, str]]) -> str:
    """A config that holds these settings, whatever characters are in them."""
    lines = []
    for name, value in settings:
        section, _, key = name.rpartition(".")
        kind, _, subsection = section.partition(".")
        header = f"[{kind} {_quoted(subsection)}]" if subsection else f"[{kind}]"
        lines.append(f"{header}\n\t{key} = {_quoted(value)}\n")
    return "".join(lines)


def config_for_sandbox(config: str) -> str:
    return without_credentials(config) + _LFS


def without_credentials(config: str) -> str:
    """A git config cut down to harmless keys, with no user, password or query in its URLs."""
    kept = []
    for name, value, comment in settings_in(config):
        is_needed = name.rpartition(".")[2] in _KEPT_KEYS.get(name.partition(".")[0], ())
        if not (is_needed or name in SHARED_SETTINGS) or re.search("[:@]", name):
            continue
        if "://" in value and comment:  # a `#` in a password has cut off the `@` that would give it away
            continue
        kept.append((name, re.sub(r"(?s)(?<=://).*@", "", value).partition("?")[0]))
    return config_text(kept)


def _unquoted(written: str) -> str:
    return re.sub(r'(?s)\\(.)|"', lambda found: _ESCAPES.get(found[1], found[1] or ""), written.strip())


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", "\\n").replace("\0", "") + '"'
