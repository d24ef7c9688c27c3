"""Answers "is this path hidden?" on the laptop, for mirrors, git's history, the hook and folds."""

from __future__ import annotations

import contextlib
import itertools
import os

from ctxbox.base.errors import InvalidInputError
from ctxbox.base.home import home
from ctxbox.base.path_patterns import literal
from ctxbox.base.paths import holds, way_down
from ctxbox.client.secret_patterns import known_secret_patterns
from ctxbox.git.files import linked_git_folder
from ctxbox.git.project import checkout_root
from ctxbox.workspace.hidden import HiddenRules, holds_home_folder
from ctxbox.workspace.rule_files import (
    config_rules,
    machine_rules,
    personal_rules,
    project_rules,
    restated,
    subfolder_rules,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from ctxbox.agents.deny_rules import PatternList

_MAX_ENTRIES = 2000  # of a folder that is searched for links


def folders_down_to(folder: str) -> list[str]:
    """The folders from the top of this one's checkout down to itself."""
    folders = [os.path.abspath(folder)]
    top = checkout_root(folder)
    if top != folders[0] and holds_home_folder(top):  # a `.git` in / or /Users does not make a project of everything
        return folders
    while len(folders[0]) > len(top):
        folders.insert(0, os.path.dirname(folders[0]))
    return folders


def governing_rules(folder: str, projects: Sequence[str] = ()) -> list[PatternList]:
    """The rules in and above a workspace, and the user's own. Raises InvalidInputError if one cannot be read.

    `projects` are more folders whose agents' settings apply, in this checkout or in another worktree of it.
    """
    user_home = os.path.expanduser("~")
    our_home = os.path.realpath(home())  # it holds the login, and may have been put inside a project
    lists: list[PatternList] = []
    if not holds(our_home, os.path.realpath(folder)):
        lists.append((os.path.dirname(our_home), (literal(os.path.basename(our_home)),)))
    # An editor may name a folder by a link to it. The checkout that it really lies in has its say too.
    for spelling in dict.fromkeys([os.path.abspath(folder), os.path.realpath(folder)]):
        for place in _from_root(spelling):
            lists += config_rules(place, place)
        folders = folders_down_to(spelling)
        top = folders[0]
        for place in folders:
            lists += project_rules(place, place, user_home)
        for project in {*projects, *_main_checkout(top)}.difference(folders):
            same_place = os.path.join(top, os.path.relpath(project, folders_down_to(project)[0]))
            lists += project_rules(project, os.path.normpath(same_place), user_home)
        for project in dict.fromkeys([top, spelling]):
            lists += personal_rules(user_home, user_home, project, os.environ)
            lists += machine_rules(user_home, project)
    return sorted({found for found in lists if found[1]})


class HiddenPaths:
    """What is hidden as seen from one folder. Each file of rules is read once, so make a new one for each call.

    `fault` says which governing file of rules cannot be read, and why. While there is one, every path is hidden.
    """

    def __init__(self, folder: str, projects: Sequence[str] = (), secrets: Sequence[str] | None = None) -> None:
        """`secrets` are the administrator's patterns; by default, those that the server last told us."""
        self._folder = os.path.abspath(folder)
        self._tops = [self._folder, folders_down_to(folder)[0]]
        self._tops += map(os.path.realpath, tuple(self._tops))
        self._secret_files = HiddenRules(known_secret_patterns() if secrets is None else secrets)
        self._rules_by_folder: dict[str, list[tuple[str, HiddenRules]]] = {}
        self.fault = ""
        try:
            self._lists = [*governing_rules(folder, projects), *self._linked_secrets()]
        except InvalidInputError as error:
            self._lists = []
            self.fault = str(error)
        self._rules_by_top: dict[str, HiddenRules] = {}
        self._verdicts: dict[tuple[str, bool | None], bool] = {}

    def hides(self, path: str, *, is_folder: bool | None = None) -> bool:
        """Judges a path by its name alone. It is absolute or relative to the folder, and need not exist.

        Without `is_folder`, it is hidden if either a file or a folder of that name would be.
        """
        if (path, is_folder) not in self._verdicts:
            self._verdicts[path, is_folder] = bool(self.fault) or self._judge(path, is_folder)
        return self._verdicts[path, is_folder]

    def spares_if_public(self, path: str) -> bool:
        """Whether a hidden `.pem` file may be shown if it holds only certificates."""
        try:
            return not self.fault and all(rules.spares_if_public(relative) for rules, relative in self._matchers(path))
        except InvalidInputError:
            return False

    def may_be_named_in(self, text: str) -> bool:
        """A quick check: false only if the text names no hidden path, nor a way into a folder that may hide some."""
        if self.fault or any(sign in text for sign in ("/", "\\", "cd ", "pushd ")):
            return True
        return any(restated(self._lists, top) for top in self._tops) or self._secret_files.may_be_named_in(text)

    def _judge(self, path: str, is_folder: bool | None) -> bool:
        try:
            return any(rules.hides(relative, is_folder=is_folder) for rules, relative in self._matchers(path))
        except InvalidInputError:
            return True

    def _linked_secrets(self) -> Iterator[PatternList]:
        """The targets of links such as `.env -> deploy/live.conf`, in the folder and at the top of its checkout."""
        for folder in dict.fromkeys(self._tops[:2]):
            with contextlib.suppress(OSError), os.scandir(folder) as entries:
                for entry in itertools.islice(entries, _MAX_ENTRIES):
                    if entry.is_symlink() and self._secret_files.hides(entry.name):
                        base, name = os.path.split(os.path.realpath(entry.path))
                        yield base, (literal(name),)

    def _matchers(self, path: str) -> Iterator[tuple[HiddenRules, str]]:
        """Each set of rules that governs the path, with the path as those rules see it."""
        whole = os.path.normpath(os.path.join(self._folder, path.replace("\\", "/")))
        tops = [top for top in dict.fromkeys(self._tops) if holds(top, whole)]
        for top in tops or [_from_root(whole)[0]]:
            yield self._secret_files, way_down(top, whole)
            yield self._governing(top), way_down(top, whole)
        for folder, rules in self._rules_down_to(os.path.dirname(whole)):
            yield rules, way_down(folder, whole)

    def _governing(self, top: str) -> HiddenRules:
        if top not in self._rules_by_top:
            self._rules_by_top[top] = HiddenRules((), *restated(self._lists, top), has_defaults=False)
        return self._rules_by_top[top]

    def _rules_down_to(self, folder: str) -> list[tuple[str, HiddenRules]]:
        """The rules of this folder and of those above it, apart from the ones that govern the whole workspace."""
        unread = []
        while folder not in self._rules_by_folder:
            if any(holds(folder, top) for top in self._tops) or folder == os.path.dirname(folder):
                self._rules_by_folder[folder] = []
            else:
                unread.append(folder)
                folder = os.path.dirname(folder)
        found = self._rules_by_folder[folder]
        for inner in reversed(unread):
            if lists := _own_rules(inner):
                found = [*found, (inner, HiddenRules((), *lists, has_defaults=False))]
            self._rules_by_folder[inner] = found
        return found


def _own_rules(folder: str) -> tuple[tuple[str, ...], ...]:
    if not os.path.isdir(folder) or holds_home_folder(folder):
        return ()
    return subfolder_rules(folder, folder, os.path.expanduser("~")).lists


def _main_checkout(top: str) -> list[str]:
    """For a linked worktree, the checkout that it was made from, where the settings that git ignores are."""
    git = linked_git_folder(os.path.join(top, ".git"), top) or ""
    main, found, _ = git.partition(os.path.join(os.sep, ".git", "worktrees", ""))
    return [main] if found and main else []


def _from_root(path: str) -> list[str]:
    paths = [path]
    while (parent := os.path.dirname(paths[-1])) != paths[-1]:
        paths.append(parent)
    return paths[::-1]
