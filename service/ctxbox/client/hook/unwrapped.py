"""Tells the user when a session that the gateway folded is resumed without it."""

import json
import os

from ctxbox.agents.dialect import Dialect, Json

WRAPPED_VARIABLE = "CTXBOX_WRAPPED"  # `ctxbox wrap` sets it for a command that it points at the gateway

_WITH_MOD = "ctxbox's mod will fold it anew. Where the mod does not load, its whole history is sent"
_WITHOUT_MOD = "Without `ctxbox wrap`, its whole history is sent to the model"


def with_warning(reply: str, dialect: Dialect, event: Json) -> str:
    """The reply to an event, with a message for the user if the event is such a resume."""
    is_resume = event.get("hook_event_name") == "SessionStart" and event.get("source") == "resume"
    if not (is_resume and dialect.can_warn(event)) or os.environ.get(WRAPPED_VARIABLE):
        return reply
    from ctxbox.client.gateway.fold_files import has_folds  # few events come this far

    if not has_folds(str(event.get("session_id"))):
        return reply
    outlook = _WITH_MOD if dialect.has_mod else _WITHOUT_MOD
    message = f"ctxbox: the gateway folded this session. {outlook}."
    return json.dumps(json.loads(reply or "{}") | {"systemMessage": message})
