"""What becomes of one event: whether it is kept, and whether the agent waits for the server."""

import json
import os
import sys

from ctxbox.agents.dialect import Json
from ctxbox.agents.table import DIALECTS
from ctxbox.client.credentials import Login, load_login
from ctxbox.client.hook import delivery
from ctxbox.client.hook.compactions import confirmed_event
from ctxbox.client.hook.envelope import build_envelope, folder_of, line_to_spool, place_of
from ctxbox.client.hook.markers import session_markers
from ctxbox.client.hook.owed_snapshot import OwedSnapshot, with_owed_index
from ctxbox.client.hook.prompt_signal import SIGNALLED_EVENTS, PromptSignal
from ctxbox.client.hook.spool import Spool
from ctxbox.client.hook.twins import remove_old_claims
from ctxbox.client.hook.unwrapped import with_warning
from ctxbox.config.opting_out import opt_out_file
from ctxbox.protocol.hooks import PROBE_KEY, Envelope


def handle(agent: str, event: Json, *, borrowed: bool) -> str:
    """The agent's reply, if any. `borrowed` says that the event came through another agent's hooks."""
    dialect = DIALECTS[agent]
    if event.get("hook_event_name") == "UserPromptSubmit":
        remove_old_claims()
    if opt_out_file(folder_of(event), os.environ.get(dialect.project_variable, "")):
        return ""
    login = load_login()
    spool = Spool(login)
    reply = None
    if login is None:
        spool.note_trouble("not logged in, so this session is not recorded; run `ctxbox login URL`")
    elif PROBE_KEY in event:
        probe = Envelope({PROBE_KEY: event[PROBE_KEY]})
        reply = delivery.ask(login, spool, None, probe.to_line(), delivery.LONG_WAIT_SECONDS)
    elif dialect.about_to_read(event):
        reply = None if borrowed else _consult(agent, event, login, spool)
    else:
        if event.get("hook_event_name") in SIGNALLED_EVENTS:
            _, root = place_of(dialect, event)
            PromptSignal(root).send()
        reply = _record_and_restore(agent, event, login, spool, borrowed=borrowed)
        reply = with_owed_index(reply or "", agent, event)
    if not reply and dialect.can_warn(event) and (warning := spool.claim_warning()):
        print(f"ctxbox: {warning}", file=sys.stderr)
        return json.dumps({"systemMessage": f"ctxbox: {warning}"})
    return with_warning(dialect.completed_reply(reply or "", event), dialect, event)


def _consult(agent: str, event: Json, login: Login, spool: Spool) -> str | None:
    """For an event that matters only now, and so is never spooled."""
    if spool.was_silent_recently():
        return None
    envelope = build_envelope(agent, event)
    return delivery.ask(login, spool, None, envelope.to_line(), delivery.ANSWER_WAIT_SECONDS) if envelope else None


def _record_and_restore(agent: str, event: Json, login: Login, spool: Spool, *, borrowed: bool) -> str | None:
    dialect = DIALECTS[agent]
    markers = session_markers(agent, event)
    if dialect.summary_in_request:
        confirmed = confirmed_event(event, dialect.summary_in_request(event), markers)
        if confirmed is None:
            return None
        event = confirmed
    owed = OwedSnapshot(dialect, event, markers)
    wants_snapshot = owed.claim(was_silent=spool.was_silent_recently())
    reply = None
    try:
        reply = _record(agent, event, login, spool, borrowed=borrowed, wants_snapshot=wants_snapshot)
    finally:
        if wants_snapshot:
            owed.release(answered=reply is not None)
    return reply


def _record(agent: str, event: Json, login: Login, spool: Spool, *, borrowed: bool, wants_snapshot: bool) -> str | None:
    """The server's reply; None if it was not waited for, or did not come."""
    dialect = DIALECTS[agent]
    is_up = not spool.was_silent_recently()
    envelope = build_envelope(agent, event, may_replace=is_up and not borrowed)
    if envelope is None:
        return None
    envelope.borrowed = borrowed
    envelope.wants_snapshot = wants_snapshot
    line = envelope.to_line()
    # A tool's result is the first thing to give way when the spool is full.
    spooled = spool.add(line_to_spool(envelope), routine="tool_name" in event)
    name = event.get("hook_event_name")
    if envelope.whole or (wants_snapshot and is_up and name != "SessionStart"):
        return delivery.ask(login, spool, spooled, line, delivery.LONG_WAIT_SECONDS)
    is_awaited = wants_snapshot or name == "PreCompact" or (is_up and dialect.needs_answer(event))
    if is_awaited or spooled is None:  # an event that cannot be kept must go now
        return delivery.ask(login, spool, spooled, line, delivery.ANSWER_WAIT_SECONDS)
    delivery.deliver_in_background(login, spool)
    return None
