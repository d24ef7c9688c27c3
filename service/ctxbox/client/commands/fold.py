"""`ctxbox fold`."""

import json
import sys
from typing import Any

import click

from ctxbox.agents.claude_code.folding import VERSION
from ctxbox.base.errors import CtxboxError, InvalidInputError
from ctxbox.client.credentials import load_login
from ctxbox.client.fold_switch import allows_folding
from ctxbox.client.gateway.fold_files import has_folds
from ctxbox.client.hook.markers import MOD_STARTED, checkout_markers
from ctxbox.config.opting_out import opt_out_file
from ctxbox.config.project import load_project_config
from ctxbox.folding.policy import CLAUDE_CODE
from ctxbox.git.project import checkout_root, is_project


@click.command("fold")
def command() -> None:
    """Plan a fold. Claude Code's mod runs this, with its request on standard input."""
    try:
        request = {} if sys.stdin.isatty() else dict(json.load(sys.stdin.buffer))
        version = request["version"]
    except (ValueError, TypeError, KeyError):
        raise InvalidInputError("this command is for Claude Code's mod, which `ctxbox init` installs") from None
    try:
        if version != VERSION:
            raise InvalidInputError("its mod is from another version of ctxbox; run `ctxbox init` again")
        answer = _answer(request)
    except Exception as error:  # whatever stops a fold, Claude Code goes on without one
        is_expected = isinstance(error, CtxboxError | OSError)  # the text of others could quote the conversation
        cause = error if is_expected else f"it did not understand this Claude Code ({type(error).__name__})"
        answer = {"notice": f"ctxbox is not folding: {cause}"}
    # A mod of any version shows `notice`, and heeds the rest only if `version` is its own.
    print(json.dumps({"version": VERSION, **answer}))


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    root = checkout_root(request["folder"])
    if opt_out_file(request["folder"]) or not is_project(root) or not allows_folding(request["folder"]):
        return {}
    if request["event"] == "start":
        return _settings(request["session"], root)
    from ctxbox.client import mod_folds  # slow to import, and a start has no need of it

    if request["event"] == "inherit":
        return mod_folds.keep_inherited(request)
    return mod_folds.answer_compaction(request, with_summary=load_project_config(root).summary)


def _settings(session: str, root: str) -> dict[str, Any]:
    """When the mod is to fold."""
    checkout_markers(root).set_length(MOD_STARTED, 0)
    if load_login() is None:
        return {}
    return {
        "window": CLAUDE_CODE.window_tokens,
        "betweenTurns": CLAUDE_CODE.between_turns_tokens,
        "whenCold": CLAUDE_CODE.when_cold_tokens,
        # A session that the gateway folded is far longer than its last request was.
        "isOverdue": has_folds(session),
    }
