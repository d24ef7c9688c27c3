"""Reads git's own small files without running git: a workspace's `.git` is untrusted."""

import os
import re

from ctxbox.base.small_files import read_bytes

# What reading a repository needs. All else, such as credential helpers, extra headers and includes, is left out.
# So is `extensions.relativeworktrees`: the sandbox's git would refuse it, and reads such worktrees well without it.
_KEPT_KEYS = {
    "core": {
        *("repositoryformatversion", "filemode", "bare", "ignorecase", "symlinks", "precomposeunicode"),
        *("autocrlf", "eol", "sparsecheckout", "sparsecheckoutcone", "quotepath"),
        *("checkstat", "trustctime", "safecrlf", "attributesfile"),  # a mirror sets these
    },
    "extensions": {"objectformat", "refstorage", "worktreeconfig", "partialclone"},
    "branch": {"remote", "merge"},
    "remote": {"url", "fetch", "promisor", "partialclonefilter"},
    "submodule": {"url", "active"},
    "user": {"name", "email"},
}
_LFS = '[filter "lfs"]\n\tclean = ctxbox-lfs-clean\n'  # in images/supervisor
_SECTION = re.compile(r'\s*\[([A-Za-z0-9-]+)( "[^"\\:@]*")?\]')
_SETTING = re.compile(r"\s*([A-Za-z][A-Za-z0-9-]*)\s*=([^#;]*)")
_USER_IN_URL = re.compile(r"(?<=://).*@")


def read_small_file(path: str) -> str:
    """The start of an ordinary file; empty for anything else, such as a link or a pipe."""
    return read_bytes(path, follow=False).decode("utf-8-sig", "replace")


def linked_git_folder(git_file: str, beside: str) -> str | None:
    """Where a `.git` file points. A relative target is taken from the folder `beside`."""
    prefix, _, target = read_small_file(git_file).strip().partition("gitdir: ")
    return os.path.normpath(os.path.join(beside, target)) if target and not prefix else None


def config_for_sandbox(config: str) -> str:
    return without_credentials(config) + _LFS


def without_credentials(config: str) -> str:
    """A git config cut down to harmless keys, with no user, password or query in its URLs."""
    kept: list[str] = []
    keys: set[str] = set()
    continued = False
    for line in config.replace("\r\n", "\n").split("\n"):
        if not continued and line.lstrip().startswith("["):
            section = _SECTION.match(line)
            keys = _KEPT_KEYS.get(section[1].lower(), set()) if section else set()
            if section and keys:
                kept.append(section[0].strip())
                line = line[section.end() :]
        setting = None if continued else _SETTING.match(line)
        continued = line.endswith("\\")
        if setting and not continued and setting[1].lower() in keys and ("://" not in line or setting[0] == line):
            value = _USER_IN_URL.sub("", setting[2].strip().replace('"', "").replace("\\", "/")).partition("?")[0]
            kept.append(f'\t{setting[1]} = "{value}"')
    return "\n".join(kept) + "\n"
