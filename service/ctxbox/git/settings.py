"""Git's settings on the laptop, as git itself gives them. Its answer is kept until one of its files changes."""

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Iterable
from typing import NamedTuple

from ctxbox.base.home import config_home
from ctxbox.base.small_files import read_bytes
from ctxbox.base.stamps import read_text
from ctxbox.git.config import settings_in
from ctxbox.git.folders import records_folder, save_record
from ctxbox.git.program import GitError, run
from ctxbox.protocol.git_settings import SHARED_SETTINGS

_WANTED = (*SHARED_SETTINGS, "core.excludesfile", "core.attributesfile", "core.precomposeunicode")
_ANSWER_SECONDS = 10  # a config can include a pipe


class Settings(NamedTuple):
    machine: dict[str, str]  # the system's and the user's, as they apply to this repository
    all: dict[str, str]  # with the repository's own


def git_program() -> str:
    """The laptop's git, and never one that a project has brought."""
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    programs = (shutil.which(os.path.join(folder, "git.exe" if os.name == "nt" else "git")) for folder in folders)
    if program := next(filter(None, programs), None):
        return program
    raise GitError("git is not installed")


def user_folder() -> str:
    return os.path.join(config_home(), "git")


def settings_of(git_folder: str, common_folder: str) -> Settings:
    """`git config` only reads, so nothing that the repository's config names is run."""
    record = os.path.join(records_folder(), f"{hashlib.sha256(os.fsencode(git_folder)).hexdigest()[:24]}.settings")
    with contextlib.suppress(ValueError):
        files, digest, machine, every = json.loads(read_bytes(record))
        if digest == _digest_of(files):
            return Settings(machine, every)
    try:
        settings, files = _ask_git(git_folder)
    except GitError:
        own = settings_in(read_text(f"{common_folder}/config"))
        return Settings({}, {name: value for name, value, _ in own if name in _WANTED})
    files += [f"{common_folder}/config", f"{git_folder}/config.worktree", *_machine_files()]
    files = sorted(set(files))
    save_record(record, json.dumps([files, _digest_of(files), *settings]).encode())
    return settings


def _ask_git(git_folder: str) -> tuple[Settings, list[str]]:
    """The settings, and the files that they depend on."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= _config_variables() | {"GIT_DIR": git_folder}
    command = [git_program(), "--no-pager", "config", "--list", "--null", "--show-scope", "--show-origin"]
    fields = run(command, git_folder, environment, seconds=_ANSWER_SECONDS).split("\0")
    settings = Settings({}, {})
    files = []
    for scope, origin, entry in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
        name, has_value, value = entry.partition("\n")
        file = os.path.join(git_folder, origin.removeprefix("file:"))
        files.append(file)
        if name.startswith("include"):  # what it names may not exist yet
            files.append(os.path.join(os.path.dirname(file), os.path.expanduser(value)))
        if name.startswith("includeif.onbranch:"):
            files.append(f"{git_folder}/HEAD")
        if name in _WANTED:
            settings.all[name] = value if has_value else "true"
            if scope in ("system", "global"):
                settings.machine[name] = value
    return settings, files


def _machine_files() -> list[str]:
    """Where a config may appear later."""
    chosen = [os.environ.get(f"GIT_CONFIG_{scope}", "") for scope in ("GLOBAL", "SYSTEM")]
    return [*chosen, f"{user_folder()}/config", os.path.expanduser("~/.gitconfig"), "/etc/gitconfig"]


def _config_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith("GIT_CONFIG_")}


def _digest_of(files: Iterable[str]) -> str:
    parts = (_machine_files(), sorted(_config_variables().items()), list(map(read_bytes, files)))
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
