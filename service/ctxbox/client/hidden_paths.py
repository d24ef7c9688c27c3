"""What is hidden as seen from one folder of this machine. The hook imports this, so it imports little."""

import contextlib
import os

from ctxbox.base.errors import InvalidInputError
from ctxbox.client.hook.local_facts import project_config
from ctxbox.git.project import checkout_root
from ctxbox.workspace.hidden import HiddenRules, hide_in_config, holds_home_folder


def folders_down_to(folder: str) -> list[str]:
    """Those whose config a workspace obeys: from the top of its checkout down to the workspace itself."""
    folders = [os.path.abspath(folder)]
    top = checkout_root(folder)
    if top != folders[0] and holds_home_folder(top):  # a `.git` in / or /Users does not make a project of everything
        return folders
    while len(folders[0]) > len(top):
        folders.insert(0, os.path.dirname(folders[0]))
    return folders


class HiddenPaths:
    """Secret files anywhere, and what the project's configs hide. A config that cannot be read adds nothing."""

    def __init__(self, folder: str) -> None:
        self._folder = os.path.abspath(folder)
        self._rules = [("", HiddenRules())]
        for place in folders_down_to(folder):
            if patterns := hide_in(place):
                rules = HiddenRules((), patterns)
                tops = {os.path.join(top, "") for top in (place, os.path.realpath(place))}
                self._rules += ((os.path.normcase(top), rules) for top in tops)

    def hides(self, path: str) -> bool:
        """`path` is absolute, or relative to the folder. It need not exist, and may be a hidden folder itself."""
        whole = os.path.normcase(os.path.normpath(os.path.join(self._folder, path.replace("\\", "/"))))
        for top, rules in self._rules:
            if whole.startswith(top):
                relative = whole[len(top) :].replace("\\", "/").lstrip("/")
                with contextlib.suppress(InvalidInputError):
                    if rules.hides(relative) or rules.hides(relative, is_folder=True):
                        return True
        return False

    def may_be_named_in(self, text: str) -> bool:
        """A quick check: false only if the text names no hidden path."""
        return len(self._rules) > 1 or self._rules[0][1].may_be_named_in(text)


def hide_in(folder: str) -> tuple[str, ...]:
    return hide_in_config(project_config(folder) or "")
