"""A session is owed a snapshot from a compaction or a resume on, until an event has carried one to the model.

A subagent of Codex's is owed its index in the same way.
"""

import json

from ctxbox.agents.dialect import Dialect
from ctxbox.client.hook.markers import OWED_INDEX, Markers, remove_old_session_markers, session_markers, short_digest

_CARRIERS = ("UserPromptSubmit", "PostToolUse", "PostToolUseFailure")

_OWED = "owed"
_UNTRIED = "untried"  # no prompt or tool result has asked for it yet
_CLAIMED = "claimed"  # one is asking now


class OwedSnapshot:
    """What one event means for its session's snapshot."""

    def __init__(self, dialect: Dialect, event: dict[str, object], markers: Markers) -> None:
        self._dialect = dialect
        self._event = event
        self._markers = markers
        self._name = event.get("hook_event_name")
        self._may_be_ignored = self._name == "UserPromptSubmit" and dialect.may_ignore_prompt_context

    def claim(self, *, was_silent: bool) -> bool:
        """Whether this event is to ask for the snapshot. Of several at once, one is; it must then call `release`."""
        if self._event.get("agent_id"):  # a subagent has a context of its own
            return False
        source = self._event.get("source") if self._name == "SessionStart" else None
        if source in ("startup", "clear"):
            self._markers.take(_OWED)
        if source in ("compact", "resume"):
            self._owe()
            return True
        if self._name == "PreCompact" and self._dialect.restores_late:
            self._owe()
        if not (self._can_carry() and self._markers.has(_OWED) and self._markers.lock(_CLAIMED)):
            return False
        # Asked again, because the lock's last holder may have delivered it meanwhile.
        if self._markers.has(_OWED) and self._is_worth_trying(was_silent):
            return True
        self._markers.take(_CLAIMED)
        return False

    def release(self, *, answered: bool) -> None:
        if answered and not self._may_be_ignored:
            self._markers.take(_OWED)
        self._markers.take(_CLAIMED)

    def _owe(self) -> None:
        remove_old_session_markers()
        self._markers.make(_OWED)
        self._markers.make(_UNTRIED)

    def _can_carry(self) -> bool:
        result = self._event.get("tool_response")
        has_failed = isinstance(result, dict) and bool(result.get("error"))
        return self._name in _CARRIERS and not (has_failed and self._dialect.drops_context_on_error)

    def _is_worth_trying(self, was_silent: bool) -> bool:
        """Tool results come too often for each to wait on a server that is silent."""
        is_first = self._markers.take(_UNTRIED)
        if self._may_be_ignored:
            return is_first
        return is_first or not was_silent or self._name == "UserPromptSubmit"


class OwedIndex:
    """The index that `ctxbox archive` has left for the subagent whose event this is."""

    def __init__(self, agent: str, event: dict[str, object]) -> None:
        self._markers = session_markers(agent, event)
        self._name = f"{OWED_INDEX}.{short_digest(str(event['agent_id']))}"

    def keep(self, text: str) -> None:
        self._markers.write(self._name, text)

    def take(self) -> str:
        """The index, or nothing. Of several events at once, one gets it."""
        text = self._markers.read(self._name).decode()
        return text if text and self._markers.take(self._name) else ""


def with_owed_index(reply: str, agent: str, event: dict[str, object]) -> str:
    """The reply to an event, with the index if this is a subagent's first tool result since it compacted."""
    if event.get("agent_id") and event.get("hook_event_name") == "PostToolUse":
        return with_context(reply, event, OwedIndex(agent, event).take())
    return reply


def with_context(reply: str, event: dict[str, object], text: str) -> str:
    """The reply with this text for the model, ahead of any that it has."""
    if not text:
        return reply
    fields = json.loads(reply or "{}")
    specific = fields.setdefault("hookSpecificOutput", {"hookEventName": event["hook_event_name"]})
    specific["additionalContext"] = f"{text}\n\n{specific.get('additionalContext', '')}".rstrip()
    return json.dumps(fields)
