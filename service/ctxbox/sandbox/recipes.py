"""The image recipes in `images/`: what each is built from, and the name that its result goes by."""

import hashlib
import io
import re
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ctxbox.base.assets import IMAGES
from ctxbox.base.errors import InvalidInputError
from ctxbox.config.server import Settings
from ctxbox.sandbox.languages import LANGUAGES, find_language

PROXY = "proxy"
FETCH = "fetch"  # run as a language is, but never offered as one

# Modules of ours that also run inside sandboxes, by the recipe that installs them.
_MODULES = {
    "supervisor": (
        "ctxbox/base/decoding.py",
        "ctxbox/base/small_files.py",
        "ctxbox/git/notices.py",
        "ctxbox/git/program.py",
        "ctxbox/git/survey.py",
        "ctxbox/sandbox/scripts/guard_git.py",
        "ctxbox/sandbox/scripts/load_input.py",
    )
}
_SOURCE = Path(__file__).parents[2]
_NEEDS = re.compile(rb"^ARG (\w+)=ctxbox-([\w-]+)$", re.MULTILINE)


@dataclass(frozen=True)
class Recipe:
    name: str
    files: Mapping[str, bytes]
    needs: Mapping[str, "Recipe"]  # by build argument

    @property
    def repository(self) -> str:
        return f"ctxbox-{self.name}"

    @property
    def tag(self) -> str:
        """Named by content, so that an upgrade builds anew and a running server keeps the images that it knows."""
        parts = (sorted(self.files.items()), [needed.tag for needed in self.needs.values()])
        return f"{self.repository}:{hashlib.sha256(repr(parts).encode()).hexdigest()[:12]}"

    def context(self, extra_files: Mapping[str, bytes]) -> io.BytesIO:
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            for name, content in {**self.files, **extra_files}.items():
                member = tarfile.TarInfo(name)
                member.size, member.mode = len(content), 0o755 if content.startswith(b"#!") else 0o644
                tar.addfile(member, io.BytesIO(content))
        archive.seek(0)
        return archive


@cache
def recipe(name: str) -> Recipe:
    paths = {path.name: path for path in (IMAGES / name).iterdir() if path.is_file()}
    paths |= {module: _SOURCE / module for module in _MODULES.get(name, ())}
    files = {place: path.read_bytes().replace(b"\r\n", b"\n") for place, path in sorted(paths.items())}
    needs = {argument.decode(): recipe(other.decode()) for argument, other in _NEEDS.findall(files["Dockerfile"])}
    return Recipe(name, files, needs)


def custom_images(settings: Settings) -> dict[str, str]:
    pairs = [entry.partition("=") for entry in settings.images]
    if not all(image for _, _, image in pairs):
        raise InvalidInputError("CTXBOX_IMAGES takes LANGUAGE=IMAGE pairs, such as python=team-python:1")
    return {find_language(language): image.strip() for language, _, image in pairs}


def language_images(settings: Settings) -> dict[str, str]:
    return {language: recipe(language).tag for language in (*LANGUAGES, FETCH)} | custom_images(settings)


def needed_recipes(settings: Settings) -> list[str]:
    network = (PROXY, FETCH) if settings.network_allow or settings.fetch_public else ()
    return [name for name in (*LANGUAGES, *network) if name not in custom_images(settings)]
