"""Finds the paths that a script names which exist on this machine, but not inside its workspace."""

import os
import re
from collections.abc import Iterator

from ctxbox.base.paths import holds
from ctxbox.protocol.workspace import MAX_NAMED_PATHS
from ctxbox.workspace.mentions import path_words

_MAX_LOOKUPS = 200
_SANDBOXS_OWN = re.compile(r"/(bin|dev|etc|lib\w*|proc|sbin|sys|usr|workspace)/|[/\\]{2}")


def paths_elsewhere(script: str, folder: str) -> dict[str, str]:
    """Each as the script spells it, with the place that it leads to."""
    found = dict(_outside(script, folder))
    return dict(list(found.items())[:MAX_NAMED_PATHS])


def _outside(script: str, folder: str) -> Iterator[tuple[str, str]]:
    for word in path_words(script)[:_MAX_LOOKUPS]:
        fixed = re.sub(r"[^/]*[*?].*", "", word)
        is_vague = fixed.startswith("/") and fixed.strip("/").count("/") == 0  # such as a regular expression
        if is_vague or not fixed.strip("./~") or not fixed.isprintable() or _SANDBOXS_OWN.match(fixed):
            continue
        spelt = re.sub(r"^(~|\$HOME)(?=/)", lambda _: os.path.expanduser("~"), fixed)
        whole = os.path.normpath(os.path.join(folder, spelt))
        if not os.path.exists(whole) or _is_written(word, script):
            continue
        real = os.path.realpath(whole)
        inside = os.path.realpath(folder)
        if not (holds(inside, real) or holds(real, inside)):
            yield word, whole


def _is_written(word: str, script: str) -> bool:
    """A script's own scratch file may have a namesake here."""
    name = re.escape(word)
    return word.startswith("/tmp/") and bool(re.search(rf"(>|-o|tee|mkdir -p)\s*{name}|{name}.,\s*.w", script))
