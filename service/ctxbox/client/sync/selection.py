"""Which names in a working tree travel, which get a placeholder, and which leave no trace."""

import functools
import hashlib
import os
import posixpath
import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from ctxbox.base.stamps import read_text
from ctxbox.client.hidden_paths import folders_down_to
from ctxbox.git.repository import Repository, find_repository
from ctxbox.protocol.project_config import CONFIG_FILE
from ctxbox.workspace.hidden import HiddenRules
from ctxbox.workspace.mirror.wire import MAX_PLACEHOLDERS_PER_FOLDER, fits
from ctxbox.workspace.rule_files import RULE_NAMES, subfolder_rules
from ctxbox.workspace.secret_files import DEFAULT_SECRET_PATTERNS

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# What the rules say of a name. Plain numbers, because they are saved for every name. A folder's name ends in "/".
PLAIN, IGNORED, HIDDEN = range(3)
# Two more ways to visit an ignored folder: in case something included lies below, or only for its placeholders.
SEARCHED, SAMPLED = range(3, 5)

# What tools leave in every folder and read of their own accord. A warning about these would only be noise.
_CLUTTER = re.compile(
    r"(^|/)(__pycache__|\.(pytest|mypy|ruff|import_linter)_cache|\.hypothesis)/"
    r"|(\.(py[co]|o|class|sw[op])|(^|/)(\.DS_Store|Thumbs\.db))$"
)
_RULE_FILES = RULE_NAMES | {".gitignore"}
_RULE_FOLDERS = frozenset({".git", ".git/", *(f"{name}/" for name in RULE_NAMES)})


def key_of(*parts: object) -> bytes:
    return hashlib.sha256(ascii(parts).encode()).digest()[:16]


@dataclass(frozen=True)
class Rules:
    """Those that hold for all of `root`. The matchers are imported only when a name is new: that takes long."""

    root: str
    secrets: Sequence[str] = ()
    hide: Sequence[Sequence[str]] = ()
    include: Sequence[str] = ()
    history: bool = True
    linked_secrets: Sequence[str] = ()  # the targets of links that have a secret's name

    @functools.cached_property
    def hidden(self) -> HiddenRules:
        return HiddenRules(self.secrets, *self.hide)

    def includes(self, relative: str) -> bool:
        return bool(self.include and _match("\n".join(self.include), relative))

    def may_include_below(self, folder: str) -> bool:
        for pattern in self.include:
            fixed = re.split(r"[*?\[\\]", pattern.lstrip("/"), maxsplit=1)[0]
            is_open = fixed != pattern.lstrip("/") and folder.startswith(fixed)
            if "/" not in pattern.rstrip("/") or fixed.startswith(folder) or is_open:
                return True
        return False

    def leaves_out(self, relative: str) -> bool:
        """Whether this folder, or one above it, is hidden or is ignored with nothing tracked in it."""
        scope = Scope.above(self)
        folder = self.root
        place = ""
        for name in relative.split("/"):
            scope = scope.inside(folder, _rule_files(folder))
            verdict = scope.judge(folder, place, f"{name}/")
            folder = f"{folder}/{name}"
            place = f"{place}{name}/"
            if verdict == HIDDEN or (verdict == IGNORED and not scope.tracks(folder)):
                return True
        return False


@dataclass(frozen=True)
class Choice:
    files: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)
    folders: dict[str, int] = field(default_factory=dict)  # name: how to visit it
    blanks: list[str] = field(default_factory=list)  # see workspace/mirror/placeholders.py for these two
    traps: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Scope:
    """The rules in force in one folder.

    Equal `verdict_key`s judge a name alike. Equal `choice_key`s choose alike, if git tracks the same names there.
    """

    rules: Rules
    verdict_key: bytes
    choice_key: bytes
    repository: Repository | None = None
    ignore_files: tuple[tuple[str, str], ...] = ()  # (folder, text), strongest first
    is_ignored: bool = False
    nested_hide: tuple[tuple[str, HiddenRules], ...] = ()  # by the folder, below the root, whose rules they are
    fault: str = ""  # why all of this folder is hidden, if a file of its rules cannot be read

    @classmethod
    def above(cls, rules: Rules) -> "Scope":
        """What the root inherits, if it is a subfolder of a checkout."""
        verdict_key = key_of(rules.root, DEFAULT_SECRET_PATTERNS, rules.secrets, rules.hide, rules.linked_secrets)
        scope = cls(rules, verdict_key, key_of(rules.include))
        for folder in folders_down_to(rules.root)[:-1]:
            scope = scope.inside(folder, _rule_files(folder))
        return scope

    def inside(self, folder: str, names: Container[str]) -> "Scope":
        scope = self
        is_checkout = ".git/" in names or ".git" in names
        if is_checkout and (not self.is_ignored or self.tracks(folder)) and (repository := find_repository(folder)):
            choice_key = key_of(self.choice_key, repository.top)
            scope = replace(self, repository=repository, ignore_files=(), choice_key=choice_key)
            scope = scope._adding(folder, repository.excludes())
        if len(folder) > len(self.rules.root):
            scope = scope._obeying(folder, names)
        if ".gitignore" in names and not scope.is_ignored:
            return scope._adding(folder, read_text(f"{folder}/.gitignore"))
        return scope

    def ignored(self) -> "Scope":
        return self if self.is_ignored else replace(self, is_ignored=True, verdict_key=key_of(self.verdict_key))

    def judge(self, folder: str, place: str, name: str, *, is_public: bool = False) -> int:
        """`is_public` says that the file holds only certificates."""
        relative = (place + name).removesuffix("/")
        is_hidden = self.rules.hidden.hides(relative, is_folder=name.endswith("/"))
        if is_hidden and not (is_public and self.rules.hidden.spares_if_public(relative)):
            return HIDDEN
        if relative in self.rules.linked_secrets:
            return HIDDEN
        if any(rules.hides(f"{folder}/{name}"[len(base) + 1 :]) for base, rules in self.nested_hide):
            return HIDDEN
        if self.is_ignored:
            return IGNORED
        for base, text in self.ignore_files:
            if (verdict := _match(text, f"{folder}/{name}"[len(base) + 1 :])) is not None:
                return IGNORED if verdict else PLAIN
        return PLAIN

    def choose(self, folder: str, place: str, verdicts: dict[str, int]) -> Choice:
        choice = Choice()
        for name, verdict in verdicts.items():
            bare = name.removesuffix("/")
            if bare.lower() == ".git":
                continue
            is_tracked = verdict != PLAIN and self.tracks(f"{folder}/{bare}")
            if verdict == HIDDEN:
                if is_tracked and name != CONFIG_FILE:  # the server would fail to read what takes its place
                    choice.withheld.append(bare)
            elif verdict == PLAIN or is_tracked or self._is_wanted(place + name):
                if bare == name:
                    choice.files.append(name)
                else:
                    choice.folders[bare] = verdict
            else:
                self._leave_out(place, name, choice)
        return choice

    def tracks(self, path: str) -> bool:
        return self.repository is not None and self.repository.tracks(path)

    def _is_wanted(self, relative: str) -> bool:
        """A venv's `.gitignore` ignores itself, but git and ripgrep need it there."""
        name = posixpath.basename(relative)
        return name == CONFIG_FILE or (name == ".gitignore" and not self.is_ignored) or self.rules.includes(relative)

    def _leave_out(self, place: str, name: str, choice: Choice) -> None:
        bare = name.removesuffix("/")
        is_folder = bare != name
        if is_folder and self.rules.may_include_below(place + name):
            choice.folders[bare] = SEARCHED
        if _CLUTTER.search(place + name) or not fits(os.fsencode(place + bare)):
            return
        if len(choice.blanks) + len(choice.traps) >= MAX_PLACEHOLDERS_PER_FOLDER:
            return
        if self.is_ignored:
            choice.traps.append(bare)
        elif is_folder:
            choice.folders[bare] = IGNORED if bare in choice.folders else SAMPLED
        elif not name.lower().endswith(".pem"):  # with no certificate in it, the server would hide it
            choice.blanks.append(name)

    def _obeying(self, folder: str, names: Container[str]) -> "Scope":
        """Adds the rules that a folder below the root has of its own."""
        present = [name for name in RULE_NAMES if name in names or f"{name}/" in names]
        if not present:
            return self
        own = subfolder_rules(folder, folder, os.path.expanduser("~"), present=present)
        if not own.lists:
            return self
        nested_hide = (*self.nested_hide, (folder, HiddenRules((), *own.lists, has_defaults=False)))
        verdict_key = key_of(self.verdict_key, folder, own.lists)
        return replace(self, nested_hide=nested_hide, verdict_key=verdict_key, fault=own.fault)

    def _adding(self, folder: str, text: str) -> "Scope":
        key = key_of(self.verdict_key, text, len(self.ignore_files))
        has_rules = any(line.strip() and not line.startswith("#") for line in text.splitlines())
        return replace(self, ignore_files=((folder, text),) * has_rules + self.ignore_files, verdict_key=key)


def has_rules_elsewhere(folder: str, names: Mapping[str, int]) -> bool:
    """Whether the folder's rules can change with no change to its own files: they lie deeper, or behind a link."""
    if names.keys() & _RULE_FOLDERS:
        return True
    return any(os.path.islink(f"{folder}/{name}") for name in names.keys() & _RULE_FILES)


def _rule_files(folder: str) -> list[str]:
    return [name for name in (".git", ".gitignore") if os.path.lexists(f"{folder}/{name}")]


def _match(patterns: str, relative: str) -> bool | None:
    """None if no pattern has a say."""
    return _compiled(patterns).check_file(relative.encode(errors="replace").decode()).include


@functools.lru_cache(maxsize=1024)
def _compiled(text: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    def compile_lines(lines: list[str]) -> GitIgnoreSpec | None:
        try:
            return GitIgnoreSpec.from_lines(lines)
        except Exception:  # pathspec and RE2 share no base class
            return None

    lines = text.splitlines()
    spec = compile_lines(lines)
    if spec is None:  # git passes over a malformed line
        spec = GitIgnoreSpec.from_lines([line for line in lines if compile_lines([line])])
    return spec
