"""The recipes that put a project's `[packages]` into a language's image. No I/O but reading `images/`."""

import hashlib
from dataclasses import dataclass

from ctxbox.config.packages import Packages
from ctxbox.config.server import Settings
from ctxbox.sandbox.languages import LANGUAGES
from ctxbox.sandbox.recipes import Recipe, custom_images, recipe

KEEPER_LABEL = "ctxbox.packages.keeper"
LAYER_LABEL = "ctxbox.packages.layer"

_BUILD_SECONDS = 900


@dataclass(frozen=True)
class Plan:
    key: str  # names the layer of packages, which several languages may share
    parent: str  # the image beneath that layer
    layer: Recipe
    recipes: tuple[Recipe, ...]  # the image that was asked for, then those of the languages that share its layer
    tag: str  # of the first


def plan_for(settings: Settings, keeper: str, language: str, packages: Packages) -> Plan:
    """The packages go above the last step that runs anything, so languages that add only a launcher share them."""
    custom = custom_images(settings)
    if language in custom:
        key, layer = _layer(settings, keeper, packages, custom[language], {})
        return Plan(key, custom[language], layer, (layer,), layer.tag)
    foundation = _foundation(recipe(language))
    key, layer = _layer(settings, keeper, packages, foundation.tag, {"PARENT": foundation})
    others = [name for name in LANGUAGES if name != language and name not in custom]
    sharing = [name for name in others if _foundation(recipe(name)) is foundation]
    recipes = tuple(_rebased(recipe(name), layer) for name in (language, *sharing))
    return Plan(key, foundation.tag, layer, recipes, recipes[0].tag)


def _layer(
    settings: Settings, keeper: str, packages: Packages, parent: str, needs: dict[str, Recipe]
) -> tuple[str, Recipe]:
    files = {
        **recipe("packages").files,
        "apt.txt": "".join(f"{entry}\n" for entry in packages.apt).encode(),
        "python.txt": "".join(f"{entry}\n" for entry in packages.python).encode(),
        "limits.txt": f"{settings.packages_quota_mib} {_BUILD_SECONDS}\n".encode(),
    }
    key = hashlib.sha256(repr((parent, files)).encode()).hexdigest()[:32]
    # The labels come first, so that what a failed build leaves has them too.
    start = f"FROM {parent}\nLABEL {KEEPER_LABEL}={keeper} {LAYER_LABEL}={key}"
    files["Dockerfile"] = files["Dockerfile"].replace(b"FROM ${PARENT}", start.encode())
    return key, Recipe("packages", files, needs)


def _only_copies(item: Recipe) -> bool:
    return b"\nRUN " not in item.files["Dockerfile"]


def _foundation(item: Recipe) -> Recipe:
    return _foundation(item.needs["PARENT"]) if _only_copies(item) else item


def _rebased(item: Recipe, layer: Recipe) -> Recipe:
    if not _only_copies(item):
        return layer
    needs = {**item.needs, "PARENT": _rebased(item.needs["PARENT"], layer)}
    return Recipe(f"packages-{item.name}", item.files, needs)
