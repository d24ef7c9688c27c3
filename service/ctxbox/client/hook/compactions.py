"""Tells real compactions from false ones, for an agent that announces one before each request to its model."""

from ctxbox.client.hook.markers import Markers, short_digest


def confirmed_event(event: dict[str, object], summary: str, markers: Markers) -> dict[str, object] | None:
    """The event to record, if any. A real compaction shows in the next request, as a summary that is new."""
    name = event.get("hook_event_name")
    if name == "PreCompact":
        return event if event.get("trigger") == "manual" and markers.make("announced") else None
    if name != "BeforeModel":
        return event
    was_announced = markers.take("announced")
    if summary and markers.make(short_digest(summary)) and not was_announced:
        return {key: event.get(key) for key in ("session_id", "cwd")} | {"hook_event_name": "PreCompact"}
    return None
