"""The `[packages]` of a project's config. It is untrusted, so an entry is a name and a version, and nothing else."""

import re
from dataclasses import dataclass

from ctxbox.base.errors import InvalidInputError
from ctxbox.protocol.project_config import CONFIG_FILE

MAX_PACKAGES = 100  # in each list
_MAX_ENTRY_CHARACTERS = 200

_PYTHON_NAME = r"[a-z0-9]([a-z0-9._-]*[a-z0-9])?"
_PYTHON_VERSION = r"(==|!=|~=|<=?|>=?)[0-9][a-z0-9.!+*]*"
_FORMS = {  # list: its entries' pattern, and examples
    # To apt, a final hyphen means "remove".
    "apt": (r"[a-z0-9][a-z0-9.+-]*[a-z0-9+](=[0-9]([a-zA-Z0-9.+:~-]*[a-zA-Z0-9])?)?", '"make" or "make=4.4.1-2"'),
    "python": (
        rf"{_PYTHON_NAME}(\[{_PYTHON_NAME}(,{_PYTHON_NAME})*\])?({_PYTHON_VERSION}(,{_PYTHON_VERSION})*)?",
        '"scipy" or "httpx[http2]>=0.27,<1"',
    ),
}


@dataclass(frozen=True)
class Packages:
    """Each list is sorted and has no repeats, so equal lists share an image however they were written."""

    apt: tuple[str, ...] = ()
    python: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.apt or self.python)


def parse_packages(table: object) -> Packages:
    if not isinstance(table, dict):
        raise InvalidInputError(f"{CONFIG_FILE}: packages must be a table, with the lists apt and python")
    for key in table:
        if key not in _FORMS:
            raise InvalidInputError(
                f"{CONFIG_FILE}: unknown key {key[:80]!r} in [packages]; its keys are apt and python, "
                "and other settings go above that heading"
            )
    return Packages(**{key: _entries(key, value) for key, value in table.items()})


def _entries(key: str, value: object) -> tuple[str, ...]:
    pattern, examples = _FORMS[key]
    if not isinstance(value, list) or not all(isinstance(entry, str) for entry in value):
        raise InvalidInputError(f"{CONFIG_FILE}: packages.{key} must be a list of names, such as {examples}")
    if len(value) > MAX_PACKAGES:
        raise InvalidInputError(f"{CONFIG_FILE}: packages.{key} has {len(value)} entries; the limit is {MAX_PACKAGES}")
    entries = set()
    for written in value:
        entry = _plain(written) if key == "python" else written
        if len(entry) > _MAX_ENTRY_CHARACTERS or not re.fullmatch(pattern, entry):
            raise InvalidInputError(
                f"{CONFIG_FILE}: {written[:80]!r} in packages.{key} is not a name with an optional version, "
                f"such as {examples}"
            )
        entries.add(entry)
    return tuple(sorted(entries))


def _plain(requirement: str) -> str:
    """In lower case, and without the spaces that may stand around its signs."""
    parts = re.split(r"([<>=!~,\[\]])", requirement.lower())
    return "".join(part.strip(" ") for part in parts)
