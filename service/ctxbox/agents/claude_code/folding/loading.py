"""Asks Claude Code itself whether it would load the mod. No session is started, and no model is called."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

from ctxbox.agents.claude_code.folding.installing import NAME
from ctxbox.agents.contract import Obstacle

LEAST_VERSION = (2, 1, 287)  # the first with mods

_ANSWER_SECONDS = 30
_UNTRUSTED = "project-scope-suppressed-untrusted"
_TURNED_OFF = "hooks modules are turned off"


def obstacle(program: str, root: Path) -> Obstacle | None:
    """Why this Claude Code would not load the mod in that project, if it would not."""
    try:
        return _too_old(program, root) or _turned_off(program, root) or _not_listed(program, root)
    except (OSError, subprocess.TimeoutExpired, ValueError, LookupError, TypeError) as error:
        return Obstacle(f"`claude` did not say which plugins it loads ({error})", "see `claude plugin list`")


def _too_old(program: str, root: Path) -> Obstacle | None:
    version = re.findall(r"\d+\.\d+\.\d+", _run(program, root, "--version").stdout)[0]
    if tuple(map(int, version.split("."))) >= LEAST_VERSION:
        return None
    least = ".".join(map(str, LEAST_VERSION))
    return Obstacle(f"Claude Code {version} has no mods, which came with {least}", "run `claude update`")


def _turned_off(program: str, root: Path) -> Obstacle | None:
    with tempfile.TemporaryDirectory() as empty:  # with no tests to run, it only says whether mods may load
        done = _run(program, root, "plugin", "test", empty)
    _, found, reason = (done.stdout + done.stderr).partition(_TURNED_OFF)
    if not found:
        return None
    fix = "turn them on, or ask whoever manages Claude Code in your organisation"
    return Obstacle(f"Claude Code's mods are turned off{reason.splitlines()[0]}", fix)


def _not_listed(program: str, root: Path) -> Obstacle | None:
    plugins = json.loads(_run(program, root, "plugin", "list", "--json").stdout)
    copies = [plugin for plugin in plugins if plugin["id"].startswith(f"{NAME}@")]
    if any(copy["enabled"] and not copy.get("errors") for copy in copies):
        return None
    if errors := [error for copy in copies for error in copy.get("errors", ())]:
        return Obstacle(f"Claude Code says: {errors[0]}", "run `ctxbox init` again")
    if copies:
        return Obstacle("the mod is disabled", f"run `claude plugin enable {copies[0]['id']}`")
    if any(note["type"] == _UNTRUSTED for plugin in plugins for note in plugin.get("noteDetails", ())):
        return Obstacle("Claude Code does not trust this project yet", "start `claude` here once, and trust the folder")
    return Obstacle("Claude Code does not list the mod", "see `claude plugin list`; a policy may forbid such plugins")


def _run(program: str, root: Path, *words: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        [program, *words],
        cwd=root,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=_ANSWER_SECONDS,
    )
