"""The files that a job on a host folder brings for images/supervisor/git. A mirror's `.git` has all this in it."""

import json

from ctxbox.base.path_patterns import literal
from ctxbox.git.config import config_text
from ctxbox.protocol.workspace import GitSettings
from ctxbox.sandbox.mounts.layout import Tree
from ctxbox.workspace.scan import PathKind

_EXCLUDES = "git-excludes"


def git_files(checkout: Tree, laptop: GitSettings) -> dict[str, bytes]:
    """The rules on hidden paths, by which git judges the paths in history, and the laptop's settings."""
    settings = [("safe.directory", "*"), ("core.excludesfile", f"/tmp/.ctxbox/{_EXCLUDES}"), *laptop.values.items()]
    return {
        "git-rules": json.dumps(_hide_lists(checkout)).encode(),
        "git-config": config_text(settings).encode(errors="replace"),
        _EXCLUDES: laptop.excludes.encode(errors="replace"),
    }


def _hide_lists(checkout: Tree) -> list[tuple[str, ...]]:
    """The rules, and what is hidden for another reason, such as the target of a link with a secret's name."""
    rules = checkout.rules
    assert rules is not None  # only a part of a tree has none
    others = [
        literal(found.relative)
        for found in checkout.findings
        if found.kind is PathKind.HIDDEN and not rules.hides(found.relative, is_folder=found.is_folder)
    ]
    # Git takes one list at a time. Those that cannot unhide anything can be one.
    unhiding = [lines for lines in rules.lists if any(line.startswith("!") for line in lines)]
    merged = (*(line for lines in rules.lists if lines not in unhiding for line in lines), *others)
    return [*unhiding, merged]
