"""Finds the settings with which an agent ignores what `ctxbox init` wrote."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ctxbox.agents.contract import OffSwitch
from ctxbox.base.settings_files import parse_json, parse_toml, read_settings, setting


def switched_off(root: Path, title: str, switches: Iterable[OffSwitch]) -> Iterator[str]:
    """A sentence for each, naming the setting and its file."""
    for switch in switches:
        for name in switch.files:
            value = _setting(root / os.path.expanduser(name), switch.key)
            if value is None:
                continue
            is_list = isinstance(value, list)
            if switch.off in (value if is_list else [value]):
                state = f"{'lists' if is_list else 'is'} {json.dumps(switch.off)}"
                yield f"`{'.'.join(switch.key)}` {state} in {name}, so {title} ignores part of ctxbox"
            break


def _setting(path: Path, key: tuple[str, ...]) -> Any:
    """None if the file lacks it. A file that cannot be read is for its agent to report."""
    parse = parse_toml if path.suffix == ".toml" else parse_json
    try:
        return setting(parse(read_settings(str(path))), *key)
    except (ValueError, RecursionError):
        return None
