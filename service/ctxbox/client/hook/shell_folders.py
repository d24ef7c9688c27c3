"""Remembers where an agent's shell is between calls, so that a read after `cd` is judged from the right folder."""

import json

from ctxbox.agents.dialect import Dialect, Json
from ctxbox.client.hook.markers import Markers, short_digest
from ctxbox.client.screening.names import may_change_folder


def shell_folders(event: Json, dialect: Dialect, folder: str, markers: Markers) -> tuple[str, ...]:
    """The folders in which this event's command may have started. It also notes where the command left the shell.

    `folder` is the one that the event names.
    """
    if not dialect.shell_keeps_folder:
        return ()
    marker = f"shell.{short_digest(str(event.get('agent_id')))}"
    name = event.get("hook_event_name")
    if name == "SessionStart" and event.get("source") != "compact":
        markers.take(marker)
    arguments = event.get("tool_input")
    if event.get("tool_name") not in ("Bash", "PowerShell") or not isinstance(arguments, dict):
        return ()
    command = str(arguments.get("command"))
    moves = may_change_folder(command)
    if dialect.reports_shell_folder and not moves:
        return ()
    before = _remembered(markers, marker) or (folder,)
    if moves and name != "PreToolUse":
        markers.write(marker, json.dumps(_after(command, before, dialect, folder, name != "PostToolUse")))
    return before


def _after(command: str, before: tuple[str, ...], dialect: Dialect, folder: str, failed: bool) -> tuple[str, ...]:
    if dialect.reports_shell_folder:
        return (folder,)
    from ctxbox.client.screening.folders import folders_after  # it loads the shell parser

    return folders_after(command, before, failed=failed or not dialect.reports_exit_code)


def _remembered(markers: Markers, marker: str) -> tuple[str, ...]:
    try:
        return tuple(map(str, json.loads(markers.read(marker))))
    except (ValueError, TypeError):
        return ()
