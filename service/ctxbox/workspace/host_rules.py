"""The rules that govern a workspace on the server: those in and above it, and those that its client has sent."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ctxbox.agents.deny_rules import PatternList
from ctxbox.workspace.checkout import folders_above
from ctxbox.workspace.host_paths import Folder, HostPaths
from ctxbox.workspace.ref import HostFolder
from ctxbox.workspace.rule_files import config_rules, personal_rules, project_rules

_HOME = re.compile(r"(/root|/(home|Users)/[^/]+)(?=/)")


@dataclass(frozen=True)
class Governing:
    lists: Sequence[PatternList] = ()
    home: str | None = None  # what `~` means in the rules of subfolders; None if those are not to be read
    folders: Sequence[str] = ()  # those whose rules are in `lists`, as the server finds them


def rules_of_host_folder(workspace: HostFolder, folders: list[Folder], host_paths: HostPaths) -> Governing:
    """`folders` lead from the top of the checkout down to the workspace."""
    top = folders[0]
    folder = folders[-1]
    above = folders_above(top, host_paths)
    lists = _configs([*above, *folders])
    home = workspace.home or _likely_home(top.on_host)
    lists += [(folder.on_host, lines) for lines in workspace.hide or ()]
    lists += [(top.on_host, lines) for lines in workspace.checkout_hide or ()]
    if workspace.hide is None:  # a client can follow links and open files that the server cannot
        for place in folders:
            lists += project_rules(place.local, place.on_host, home, within=top.local)
        if visible_home := next((place for place in above if place.on_host == home), None):
            for project in dict.fromkeys([top.on_host, folder.on_host]):
                lists += personal_rules(visible_home.local, home, project, {})
    return Governing(lists, home, [place.local for place in folders])


def rules_of_mirror(folders: list[Folder]) -> Governing:
    """The laptop has applied every rule already. Here an ignored file of rules would be only a placeholder."""
    return Governing(_configs(folders))


def _configs(folders: list[Folder]) -> list[PatternList]:
    return [found for folder in folders for found in config_rules(folder.local, folder.on_host)]


def _likely_home(path: str) -> str:
    """The home folder that holds the path, or else the server's own."""
    found = _HOME.match(path)
    return found[0] if found else os.path.expanduser("~")
