"""What the hook sends to the server."""

import json

PROBE_KEY = "ctxbox/probe"  # in an event from `ctxbox doctor`: the server echoes it, and records nothing
EVENT_KEY = "payload"  # holds the event in an envelope's JSON


class Envelope:
    """One of an agent's hook events, with what only the agent's machine knows. It travels as one line of JSON.

    Envelopes wait in spools through an upgrade, so a field keeps its name and its meaning.
    """

    def __init__(self, event: dict[str, object]) -> None:
        self.event = event
        self.id = ""  # a UUID, by which the server drops repeats
        self.time: float | None = None  # in seconds since the epoch
        self.agent = ""
        self.project = ""
        self.root = ""  # of the checkout
        self.folder = ""  # where the agent works
        self.branch = ""
        self.rules: list[str] = []  # the rules files that exist, for an agent that does not report them
        self.config: str | None = ""  # the text of the project's config; None if it cannot be read
        self.files: dict[str, int] = {}  # the sizes of those that a call seems about to read
        self.borrowed = False  # it came through another agent's hooks, so the sender may lack our tools
        self.wants_snapshot = False  # it is the first event since a compaction that can carry one
        self.whole = False  # it holds the call's result uncut
        self.verbatim = False  # nothing in it was withheld or redacted

    def to_line(self) -> bytes:
        fields = {name: value for name, value in vars(self).items() if name != "event"}
        return json.dumps(fields | {EVENT_KEY: self.event}, ensure_ascii=False).encode(errors="replace")

    @classmethod
    def from_json(cls, sent: dict[str, object]) -> "Envelope":
        """A field that is missing, or of another type, keeps its default. Raises TypeError for a time that is none."""
        event = sent.get(EVENT_KEY)
        envelope = cls(event if isinstance(event, dict) else {})
        for name, default in vars(cls({})).items():
            if name != "event" and type(sent.get(name)) is type(default):
                setattr(envelope, name, sent.get(name))
        time = sent.get("time")
        if "time" in sent and not isinstance(time, int | float):
            raise TypeError("the time is not a number")
        envelope.time = time if isinstance(time, int | float) else None
        if not isinstance(sent.get("config", ""), str):
            envelope.config = None
        return envelope
