"""Reduces an event to what may leave this machine, before it is cut and redacted."""

from ctxbox.agents.dialect import Dialect, Json
from ctxbox.client.hook import results
from ctxbox.client.hook.allowed_fields import argument_fields, event_fields, outcome_fields, strings_in, text_fields
from ctxbox.client.screening import calls
from ctxbox.client.screening.names import SecretNames

_CALL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")


def outgoing(event: Json, dialect: Dialect, names: SecretNames, root: str, *, to_replace: bool) -> tuple[Json, bool]:
    """The fields to send, and whether they hold the result's text with nothing withheld.

    That text is among them only if the server may keep some of it, or with `to_replace`.
    """
    sent = event_fields(event, dialect)
    if event.get("hook_event_name") not in _CALL_EVENTS:
        return sent, False
    given = event.get("tool_input")
    arguments = argument_fields(event, given, dialect)
    outcome = outcome_fields(event, dialect)
    is_finished = event.get("hook_event_name") != "PreToolUse"
    has_text = is_finished and (to_replace or results.may_be_kept(event, dialect))
    # Reading the rules on hidden files takes time, and most calls send nothing that they could forbid.
    is_secret = (has_text or calls.may_hold_contents(arguments)) and calls.exposes_secret(given, names)
    sent["tool_input"] = calls.outline(arguments, names) if is_secret else arguments
    key = "error" if event.get("hook_event_name") == "PostToolUseFailure" else "tool_response"
    text = text_fields(event.get(key)) if has_text else None
    safe = text
    if has_text and (is_secret or _must_stay(event, names, root)):
        safe = _withheld(text) if results.has_failed(event, dialect) else None
    elif has_text:
        safe = calls.without_hits(text, given, names)
    if safe is not None:
        sent[key] = safe | outcome if isinstance(safe, dict) else safe
    elif outcome:
        sent[key] = outcome
    return sent, has_text and safe == text


def _must_stay(event: Json, names: SecretNames, root: str) -> bool:
    """Whether a result stays on this machine although its call names no hidden file."""
    if names.fault():  # we cannot tell what is hidden
        return True
    return calls.prints_credentials(event.get("tool_input")) or results.reads_outside(event, names.start, root)


def _withheld(text: object) -> object:
    """The mark in place of a failure's text, in the same shape, so that the failure is still recorded."""
    if isinstance(text, dict):
        return {key: calls.WITHHELD for key, value in text.items() if any(strings_in(value))}
    return calls.WITHHELD
