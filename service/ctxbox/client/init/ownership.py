"""Plans one agent's edits around what is the user's: their choice of file, and their own entries under our names.

A user's entry can look just like ours, so its looks do not decide alone. Whatever stands there before the first
`ctxbox init` is theirs, and this machine remembers that. Elsewhere, only an entry of exactly our shape is deleted.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ctxbox.agents.contract import Agent, ConfigFile, Item, Member, OwnFile, Programs, WiredFile
from ctxbox.client.init.entries import outdated, present_entries
from ctxbox.client.init.files import Edit, naming_faults, plan, read_config, remembered_as_kept


def plan_agent(root: Path, agent: Agent, programs: Programs, *, remove: bool) -> list[Edit]:
    configs = [_under_its_name(root, config) for config in agent.configs(programs)]
    was_wired = is_wired(root, agent)
    return [_plan_around_theirs(root, config, was_wired=was_wired, remove=remove) for config in configs]


def is_wired(root: Path, agent: Agent) -> bool:
    """Whether it has our hooks or our plugin. Rules prove nothing: a team may commit them without the rest."""
    for config in agent.configs(Programs()):
        if isinstance(config, ConfigFile) and any(entry.path[0] == "hooks" for entry, _ in _present(root, config)):
            return True
        if isinstance(config, OwnFile):
            removal = plan(root, config, remove=True)
            if removal.before != removal.after:
                return True
    return False


def _under_its_name(root: Path, config: WiredFile) -> WiredFile:
    """The file that has our entries already, or else one that exists."""
    if not isinstance(config, ConfigFile) or not config.other_names:
        return config
    names = (config.path, *config.other_names)
    existing = [replace(config, path=name) for name in names if (root / name).exists()]
    with_entries = [each for each in existing if _present(root, each)]
    return (with_entries or existing or [config])[0]


def _plan_around_theirs(root: Path, config: WiredFile, *, was_wired: bool, remove: bool) -> Edit:
    if not isinstance(config, ConfigFile):
        return plan(root, config, remove=remove)
    remembered = remembered_as_kept(root / config.path)
    kept = []
    foreign = []
    for entry, present in _present(root, config):
        could_be_ours = isinstance(entry, Item) or _has_our_shape(entry, present, exactly=remove)
        if was_wired and could_be_ours and _name(entry) not in remembered:
            continue
        kept.append(_name(entry))
        if isinstance(entry, Member) and (remove or _differs(entry, present)):
            foreign.append(_name(entry))
    ours = tuple(entry for entry in config.entries if _name(entry) not in kept)
    edit = plan(root, replace(config, entries=ours), remove=remove)
    return replace(edit, kept=() if remove else tuple(kept), foreign=tuple(foreign))


def _has_our_shape(entry: Member, present: Mapping[str, object], *, exactly: bool) -> bool:
    """Keys that the user has added, such as `env`, do not stop an update, but they are never deleted."""
    if exactly and not present.keys() <= entry.value.keys():
        return False
    return entry.is_ours(present) and _arguments(present) == _arguments(entry.value)


def _differs(entry: Member, present: Mapping[str, object]) -> bool:
    return bool(outdated(entry, present)) or _arguments(present) != _arguments(entry.value)


def _arguments(server: Mapping[str, object]) -> object:
    command = server.get("command")
    return command[1:] if isinstance(command, list) else server.get("args")


def _present(root: Path, config: ConfigFile) -> list[tuple[Member | Item, Any]]:
    with naming_faults(root / config.path):
        return present_entries(config, read_config(root / config.path))


def _name(entry: Member | Item) -> str:
    if isinstance(entry, Item) and entry.name:
        return ".".join((*entry.path, entry.name))
    return ".".join(entry.path)
