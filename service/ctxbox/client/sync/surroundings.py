"""The checkout around a workspace, and the rules that its configs and the agents' settings lay on it."""

import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass

from ctxbox.base.errors import InvalidInputError
from ctxbox.base.home import home
from ctxbox.base.path_patterns import literal, rebased_lines
from ctxbox.client.hidden_paths import folders_down_to
from ctxbox.client.sync.denied import denied_patterns
from ctxbox.config.project import ProjectConfig, load_project_config
from ctxbox.workspace.hidden import holds_home_folder, home_folder_refusal


@dataclass(frozen=True)
class Surroundings:
    """`top` is the top of the checkout, or `folder` itself. Patterns are restated for whichever `root` is asked."""

    folder: str
    top: str
    configs: dict[str, ProjectConfig]  # by folder, from `top` down
    denied: list[str]
    denied_in_top: list[str]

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

    def hide_lists(self, root: str) -> list[tuple[str, ...]]:
        lists = [rebased_lines(config.hide, base, root) for base, config in self.configs.items()]
        return [patterns for patterns in lists if patterns]

    def denied_lists(self, root: str) -> list[tuple[str, ...]]:
        return [rebased_lines(self.denied, self.folder, root), rebased_lines(self.denied_in_top, self.top, root)]

    def always_included(self, root: str) -> list[str]:
        return [line for base, config in self.configs.items() for line in rebased_lines(config.include, base, root)]


def surroundings_of(folder: str, projects: Sequence[str] = ()) -> Surroundings:
    """`projects` are more folders whose agents' settings apply."""
    if holds_home_folder(folder):
        raise home_folder_refusal(folder)
    folders = folders_down_to(folder)
    top = folders[0] if len(folders) > 1 else folder
    denied = denied_patterns(folder, (*projects, folder)) + _our_own_files(folder, home())
    denied_in_top = []
    if top != folder:
        above = [project for project in projects if project not in folders[1:]]
        denied_in_top = denied_patterns(top, (*above, top)) + _our_own_files(top, home())
    configs = {place: _config_in(place, folder) for place in (*_behind_link(folder, folders), *folders)}
    return Surroundings(folder, top, configs, denied, denied_in_top)


def _behind_link(folder: str, folders: list[str]) -> list[str]:
    """An editor may name a folder by a link to it. The checkout that it really lies in has its say too."""
    real = os.path.realpath(folder)
    if real == folder:
        return []
    known = set(map(os.path.realpath, folders))
    return [place for place in folders_down_to(real) if place not in known]


def _config_in(place: str, workspace: str) -> ProjectConfig:
    try:
        return load_project_config(place)
    except InvalidInputError as error:
        if place == workspace:
            raise
        raise InvalidInputError(f"in {place}, {error}") from error


@functools.cache
def _our_own_files(folder: str, our_home: str) -> list[str]:
    """CTXBOX_HOME holds the login, and may have been put inside a project."""
    inside = os.path.join(os.path.realpath(folder), "")
    ours = os.path.realpath(our_home)
    return [literal(ours[len(inside) :].replace(os.sep, "/"))] if ours.startswith(inside) else []
