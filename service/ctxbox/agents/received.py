"""Reads the envelopes that the hook sends: an event, and what only the agent's machine knew."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from uuid import UUID

from ctxbox.agents.contract import Checkout, Fields, ParsedEvent
from ctxbox.agents.fields import mapping
from ctxbox.agents.table import load_agent
from ctxbox.base.errors import InvalidInputError
from ctxbox.config.project import ProjectConfig, parse_project_config
from ctxbox.protocol.hooks import EVENT_KEY, Envelope
from ctxbox.redaction import scrub_record
from ctxbox.sessions import observations as seen

_NAME_LIMIT_CHARACTERS = 200
_ROUTING_OFF = ProjectConfig(routing=False, redirect=False, digest=False, prose=False)


@dataclass(frozen=True)
class ReceivedEvent:
    """A hook event as the server has it: what its envelope held, and what its agent's adapter made of it."""

    id: UUID
    at: datetime
    agent: str
    project: str
    checkout: Checkout
    branch: str
    fields: Fields  # as the agent sent them, or as many as the hook passed on
    parsed: ParsedEvent
    size_bytes: int
    config: ProjectConfig = _ROUTING_OFF
    files: Mapping[str, int] = field(default_factory=dict)  # the sizes of those that the call seems to name
    whole: bool = False  # the hook cut nothing from the event,
    verbatim: bool = False  # and nothing was redacted either
    wants_snapshot: bool = False  # it is the first event since a compaction that can carry one


def read_envelope(line: bytes) -> ReceivedEvent:
    """The event in one line of a batch. It is redacted again, since the sender may be no hook of ours."""
    try:
        sent = json.loads(line)
        if not isinstance(sent, dict):
            raise TypeError("not an object")
        envelope = Envelope.from_json(_redacted(sent))
        identity = UUID(envelope.id)
        at = datetime.now(UTC)
        if envelope.time is not None:
            at = min(datetime.fromtimestamp(max(envelope.time, 0), UTC), at)
    except (ValueError, TypeError, OverflowError, OSError, RecursionError) as error:
        raise InvalidInputError("an envelope is a JSON object with a UUID for `id` and seconds for `time`") from error
    checkout = Checkout(envelope.root, envelope.folder or envelope.root)
    parsed = load_agent(envelope.agent).read(envelope.event, checkout)
    if not all(0 < len(name) <= _NAME_LIMIT_CHARACTERS for name in (envelope.project, parsed.session)):
        raise InvalidInputError(f"a project and a session id need 1 to {_NAME_LIMIT_CHARACTERS} characters each")
    if seen.SessionStarted(seen.Start.NEW) in parsed.observations:
        rules = (seen.RulesLoaded(str(path)) for path in envelope.rules)
        parsed = replace(parsed, observations=(*parsed.observations, *rules))
    if envelope.borrowed:
        parsed = replace(parsed, restricted=True)
    return ReceivedEvent(
        *(identity, at, envelope.agent, envelope.project, checkout, envelope.branch, envelope.event, parsed, len(line)),
        config=routing_config(envelope.config),
        files={path: size for path, size in envelope.files.items() if type(size) is int},
        whole=envelope.whole,
        verbatim=envelope.verbatim and envelope.event == sent.get(EVENT_KEY),
        wants_snapshot=envelope.wants_snapshot,
    )


def routing_config(text: str | None) -> ProjectConfig:
    """The project's settings for routing. A config that cannot be read may hold an off switch, so it acts as one."""
    if text is None:
        return _ROUTING_OFF
    try:
        config = parse_project_config(text.encode())
    except InvalidInputError:
        return _ROUTING_OFF  # the sandbox's tools parsed the fault
    return config if config.routing else _ROUTING_OFF


def _redacted(sent: dict[str, object]) -> dict[str, object]:
    facts = {key: value for key, value in sent.items() if key != EVENT_KEY}
    return scrub_record(facts) | {EVENT_KEY: scrub_record(mapping(sent, EVENT_KEY))}
