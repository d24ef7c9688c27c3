"""Whether an agent that folds by a mod loads it."""

import math
import shutil
from pathlib import Path

from ctxbox.agents.contract import Agent, Mod
from ctxbox.base.errors import CtxboxError
from ctxbox.client.doctor.results import CheckResult, failure, ok, skipped, warning
from ctxbox.client.hook.markers import MOD_STARTED, checkout_markers
from ctxbox.client.init.switches import switched_off
from ctxbox.config.project import load_project_config
from ctxbox.git.project import is_project

_LINK = "folding"


def check_mod(root: Path, agent: Agent, mod: Mod) -> CheckResult:
    if not is_project(str(root)):
        return skipped(_LINK, f"nothing is folded in {root}, which is neither a checkout nor wired")
    try:
        if not load_project_config(str(root)).fold:
            return skipped(_LINK, ".ctxbox.toml has fold = false")
    except CtxboxError as error:
        return failure(_LINK, f"nothing is folded: {error}", "correct that file")
    if switches := list(switched_off(root, agent.title, mod.off_switches)):
        return warning(_LINK, f"nothing is folded: {switches[0]}", "ask whoever set that")
    if program := shutil.which(agent.program):
        if obstacle := mod.obstacle(program, root):
            return warning(_LINK, f"nothing is folded: {obstacle.fact}", obstacle.fix)
        return ok(_LINK, f"{agent.title} loads the mod")
    # An editor or a desktop app has its own copy of the agent, which we cannot ask.
    age_seconds = checkout_markers(str(root)).age_seconds(MOD_STARTED)
    if math.isfinite(age_seconds):
        return ok(_LINK, f"{agent.title} last loaded the mod {age_seconds / 3600:,.0f} hours ago")
    fact = f"{agent.title} has not loaded the mod here yet, and `{agent.program}` is not on your PATH to say why"
    return warning(_LINK, fact, agent.next_step)
