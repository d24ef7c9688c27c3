"""What becomes of one event: whether it is kept, and whether the agent waits for the server."""

import json
import sys

from ctxbox.agents.table import DIALECTS
from ctxbox.client.credentials import Login, load_login
from ctxbox.client.hook import delivery
from ctxbox.client.hook.compactions import confirmed_event
from ctxbox.client.hook.envelope import WHOLE_LIMIT_BYTES, build_envelope, place_of
from ctxbox.client.hook.local_facts import with_saved_output
from ctxbox.client.hook.markers import session_markers
from ctxbox.client.hook.owed_snapshot import OwedSnapshot
from ctxbox.client.hook.prompt_signal import SIGNALLED_EVENTS, PromptSignal
from ctxbox.client.hook.spool import Spool
from ctxbox.protocol.hooks import PROBE_KEY


def handle(agent: str, payload: dict[str, object], *, borrowed: bool) -> str:
    """The agent's reply, if any. `borrowed` says that the event came through another agent's hooks."""
    dialect = DIALECTS[agent]
    if payload.get("hook_event_name") == "MessageDisplay":
        return ""
    login = load_login()
    spool = Spool(login)
    reply = None
    if login is None:
        spool.note_trouble("not logged in, so this session is not recorded; run `ctxbox login URL`")
    elif PROBE_KEY in payload:
        envelope = build_envelope(agent, dialect, payload)
        reply = delivery.ask(login, spool, None, envelope, delivery.LONG_WAIT_SECONDS)
    elif dialect.about_to_read(payload):
        reply = None if borrowed else _consult(agent, payload, login, spool)
    else:
        if payload.get("hook_event_name") in SIGNALLED_EVENTS:
            _, root = place_of(dialect, payload)
            PromptSignal(root).send()
        reply = _record_and_restore(agent, payload, login, spool, borrowed=borrowed)
    if not reply and dialect.can_warn(payload) and (warning := spool.claim_warning()):
        print(f"ctxbox: {warning}", file=sys.stderr)
        return json.dumps({"systemMessage": f"ctxbox: {warning}"})
    return reply or ""


def _consult(agent: str, payload: dict[str, object], login: Login, spool: Spool) -> str | None:
    """For an event that matters only now, and so is never spooled."""
    if spool.was_silent_recently():
        return None
    envelope = build_envelope(agent, DIALECTS[agent], payload)
    return delivery.ask(login, spool, None, envelope, delivery.ANSWER_WAIT_SECONDS) if envelope else None


def _record_and_restore(
    agent: str, payload: dict[str, object], login: Login, spool: Spool, *, borrowed: bool
) -> str | None:
    dialect = DIALECTS[agent]
    markers = session_markers(agent, payload)
    event = confirmed_event(payload, dialect.summary_tag, markers) if dialect.summary_tag else payload
    if event is None:
        return None
    owed = OwedSnapshot(dialect, event, markers)
    wants_snapshot = owed.claim(was_silent=spool.was_silent_recently())
    reply = None
    try:
        reply = _record(agent, event, login, spool, borrowed=borrowed, wants_snapshot=wants_snapshot)
    finally:
        if wants_snapshot:
            owed.release(answered=reply is not None)
    return reply


def _record(
    agent: str, payload: dict[str, object], login: Login, spool: Spool, *, borrowed: bool, wants_snapshot: bool
) -> str | None:
    """The server's reply; None if it was not waited for, or did not come."""
    dialect = DIALECTS[agent]
    is_up = not spool.was_silent_recently()
    result = with_saved_output(payload, WHOLE_LIMIT_BYTES) if is_up and dialect.may_be_replaced(payload) else None
    envelope = build_envelope(
        agent, dialect, result or payload, uncut=bool(result), borrowed=borrowed, wants_snapshot=wants_snapshot
    )
    # A tool's result is the first thing to give way when the spool is full.
    name = spool.add(envelope, routine="tool_name" in payload)
    event = payload.get("hook_event_name")
    if result or (wants_snapshot and is_up and event != "SessionStart"):
        return delivery.ask(login, spool, name, envelope, delivery.LONG_WAIT_SECONDS)
    is_awaited = wants_snapshot or event == "PreCompact" or (is_up and dialect.needs_answer(payload))
    if is_awaited or name is None:  # an event that cannot be kept must go now
        return delivery.ask(login, spool, name, envelope, delivery.ANSWER_WAIT_SECONDS)
    delivery.deliver_in_background(login, spool)
    return None
