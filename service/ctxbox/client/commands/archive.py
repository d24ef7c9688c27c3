"""`ctxbox archive`."""

import json
import sys
from typing import Any

import click

from ctxbox.base.errors import CtxboxError, InvalidInputError
from ctxbox.client.credentials import load_login
from ctxbox.client.fold_switch import allows_folding
from ctxbox.client.hook import twins
from ctxbox.client.hook.owed_snapshot import OwedIndex, with_context
from ctxbox.config.opting_out import opt_out_file
from ctxbox.git.project import is_project


@click.command("archive", context_settings={"allow_extra_args": True})  # cmd passes on the hook's "; exit 0"
@click.option("--global", "is_global", is_flag=True, help="Says that the hook is in your own settings.")
def command(is_global: bool) -> None:
    """Store what Codex has summarised, and restore its index. Its hooks run this, with an event on standard input."""
    content = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
    try:
        event = dict(json.loads(content))
        name = event["hook_event_name"]
    except (ValueError, TypeError, KeyError):
        raise InvalidInputError("this command is for a hook of Codex's, which `ctxbox init` installs") from None
    if not twins.is_first("archive", content, is_global=is_global):
        return
    try:
        if event.get("agent_id"):
            _keep_for_subagent(event)
        elif name == "SessionStart" and (text := _archive(event)):
            print(with_context("", event, text))
    except Exception as error:  # whatever stops it, Codex goes on with its summary and the snapshot
        is_expected = isinstance(error, CtxboxError | OSError)  # the text of others could quote the conversation
        cause = error if is_expected else f"it did not understand this Codex ({type(error).__name__})"
        message = f"ctxbox did not archive this compaction, and will try again at the next: {cause}"
        print(json.dumps({"systemMessage": message}))


def _keep_for_subagent(event: dict[str, Any]) -> None:
    """No event that can speak to a subagent follows its compaction, so its next tool result carries the index."""
    owed = OwedIndex("codex", event)
    owed.take()  # an older one, given now, would pass for the index of this compaction
    if text := _archive(event):
        owed.keep(text)


def _archive(event: dict[str, Any]) -> str:
    """The text for the model, or nothing if the archive is off or none is due."""
    if opt_out_file(event["cwd"]) or not is_project(event["cwd"]):
        return ""
    login = load_login()
    is_recorded = event["transcript_path"] is not None
    if login is None or not is_recorded or not allows_folding(event["cwd"]):
        return ""
    from ctxbox.client.codex_archive import archive_transcript  # slow to import, and often not needed

    return archive_transcript(login, event)
