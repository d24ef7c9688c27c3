"""A mod for one run of its agent, whatever the project holds and whether or not the agent trusts it."""

import os
from collections.abc import Mapping
from pathlib import Path

from ctxbox.agents.contract import Mod
from ctxbox.base.home import home
from ctxbox.client.init.files import apply, plan
from ctxbox.client.init.programs import find_programs
from ctxbox.client.init.switches import switched_off


def variables_that_load(mod: Mod, environment: Mapping[str, str]) -> dict[str, str]:
    """Writes the mod under the client's own folder, and returns the variables that point the agent at it.

    There are none where a policy forbids them. The agent then loads the copy that `ctxbox init` installed.
    """
    root = Path(home())
    if any(switched_off(root, mod.name, [mod.folders_forbidden])):
        return {}
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = f"mods/{mod.name}"
    for file in mod.files(find_programs(), folder):
        apply(plan(root, file, remove=False))
    folders = filter(None, (environment.get(mod.folders_variable), str(root / folder)))
    return {mod.folders_variable: os.pathsep.join(folders)}
