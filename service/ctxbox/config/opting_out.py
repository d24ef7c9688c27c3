"""Whether a project has opted out of ctxbox, with `enabled = false` in its `.ctxbox.toml`."""

import os

from ctxbox.base.errors import DeniedError
from ctxbox.base.settings_files import parse_toml, read_settings
from ctxbox.protocol.project_config import CONFIG_FILE


def opt_out_file(*folders: str) -> str:
    """The config, in or above one of these folders, that turns ctxbox off; nothing if none does.

    A config further down cannot turn it on again.
    """
    for place in dict.fromkeys(place for folder in folders if folder for place in _in_and_above(folder)):
        path = os.path.join(place, CONFIG_FILE)
        if _turns_off(path):
            return path
    return ""


def refuse_if_opted_out(folder: str) -> None:
    if path := opt_out_file(folder):
        raise DeniedError(f"ctxbox is off here, because of `enabled` in {path}")


def _in_and_above(folder: str) -> list[str]:
    places = []
    for place in (os.path.abspath(folder), os.path.realpath(folder)):
        name = "."
        while name:
            places.append(place)
            place, name = os.path.split(place)
    return places


def _turns_off(path: str) -> bool:
    try:
        text = read_settings(path)
    except ValueError:
        return False  # what reads the whole config reports this, and lets no result or file leave
    try:
        return "enabled" in text and parse_toml(text).get("enabled", True) is not True
    except (ValueError, RecursionError):
        return True  # a slip elsewhere in the file must not undo the choice
