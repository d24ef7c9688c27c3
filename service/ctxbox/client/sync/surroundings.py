"""The checkout around a workspace, and the rules that its configs and the agents' settings lay on it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from ctxbox.agents.deny_rules import PatternList
from ctxbox.base.errors import InvalidInputError
from ctxbox.base.path_patterns import rebased_lines
from ctxbox.client.hidden_paths import folders_down_to, governing_rules
from ctxbox.config.project import ProjectConfig, load_project_config
from ctxbox.protocol.workspace import HideLists
from ctxbox.workspace.hidden import holds_home_folder, home_folder_refusal
from ctxbox.workspace.rule_files import restated


@dataclass(frozen=True)
class Surroundings:
    """`top` is the top of the checkout, or `folder` itself. Patterns are restated for whichever `root` is asked."""

    folder: str
    top: str
    configs: dict[str, ProjectConfig]  # by folder, from `top` down
    rules: list[PatternList]  # all that hide something, but for those of folders beside and below the workspace
    projects: Sequence[str] = ()  # more folders whose agents' settings apply

    @property
    def subfolder(self) -> str:
        """The way down from `top`. Empty if a link lies on it, since git would not take that way."""
        way = self.folder[len(os.path.join(self.top, "")) :]
        is_direct = os.path.realpath(self.folder) == os.path.join(os.path.realpath(self.top), way)
        return way.replace(os.sep, "/") if is_direct else ""

    @property
    def history(self) -> bool:
        return all(config.history for config in self.configs.values())

    @property
    def sync_ahead(self) -> bool:
        return all(config.sync_ahead for config in self.configs.values())

    def hide_lists(self, root: str) -> HideLists:
        return restated(self.rules, root)

    def always_included(self, root: str) -> list[str]:
        return [line for base, config in self.configs.items() for line in rebased_lines(config.include, base, root)]


def surroundings_of(folder: str, projects: Sequence[str] = ()) -> Surroundings:
    """Raises InvalidInputError if a config or a file of rules that governs the folder cannot be read."""
    if holds_home_folder(folder):
        raise home_folder_refusal(folder)
    folders = folders_down_to(folder)
    top = folders[0] if len(folders) > 1 else folder
    configs = {place: _config_in(place) for place in (*_behind_link(folder, folders), *folders)}
    return Surroundings(folder, top, configs, governing_rules(folder, projects), projects)


def _behind_link(folder: str, folders: list[str]) -> list[str]:
    """An editor may name a folder by a link to it. The checkout that it really lies in has its say too."""
    real = os.path.realpath(folder)
    if real == folder:
        return []
    known = set(map(os.path.realpath, folders))
    return [place for place in folders_down_to(real) if place not in known]


def _config_in(place: str) -> ProjectConfig:
    try:
        return load_project_config(place)
    except InvalidInputError as error:
        raise InvalidInputError(f"{place}/{error}") from error
