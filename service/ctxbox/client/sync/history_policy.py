"""Applies a mirror's rules on hidden paths to the paths in a repository's history, which need not exist any more."""

import functools
import os
import posixpath
from collections.abc import Collection, Mapping

from ctxbox.client.sync.selection import Rules, key_of
from ctxbox.git.export import Policy
from ctxbox.git.repository import Repository
from ctxbox.git.survey import is_content_of
from ctxbox.workspace.certificates import holds_only_certificates
from ctxbox.workspace.hidden import HiddenRules


def history_policy(repository: Repository, rules: Rules, nested: Mapping[str, HiddenRules]) -> Policy:
    """`nested` are the rules of folders below the mirror's root, by folder. Worktrees with equal rules share a key."""
    prefix = _place(repository.top, rules.root)
    matchers = {"": rules.hidden}
    for folder, own in nested.items():
        place = _place(folder, rules.root)
        if place.startswith(prefix) or prefix.startswith(place):
            matchers[place] = own

    def hides(path: str, *, is_folder: bool) -> bool:
        """`path` is relative to the mirror's root."""
        if is_in_hidden_folder(posixpath.dirname(path)) or path in rules.linked_secrets:
            return True
        return any(
            path.startswith(place) and matcher.hides(path[len(place) :], is_folder=is_folder)
            for place, matcher in matchers.items()
        )

    @functools.cache
    def is_in_hidden_folder(folder: str) -> bool:
        return bool(folder) and hides(folder, is_folder=True)

    def judge(paths: Collection[str]) -> set[str]:
        return {path for path in paths if hides(prefix + path, is_folder=False)}

    def is_readable(path: str, blob: str) -> bool:
        """Of the files with a hidden name, a script can read only those that hold nothing but certificates."""
        whole = prefix + path
        file = f"{repository.top}/{path}"
        is_spared = all(
            matcher.spares_if_public(whole[len(place) :])
            for place, matcher in matchers.items()
            if whole.startswith(place)
        )
        if not is_spared or is_in_hidden_folder(posixpath.dirname(whole)):
            return False
        return holds_only_certificates(file) and is_content_of(file, blob)

    lists = sorted((place, matcher.lists) for place, matcher in matchers.items())
    return Policy(key_of(prefix, lists, rules.linked_secrets).hex(), judge, is_readable)


def _place(folder: str, root: str) -> str:
    """The way down from the root, which ends in "/" unless it is empty."""
    return f"{folder[len(root) :].replace(os.sep, '/')}/".lstrip("/")
