"""Reads the envelopes that the hook sends: a payload, and what only the agent's machine knew."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from uuid import UUID

from ctxbox.agents.contract import Checkout, Payload, Report
from ctxbox.agents.fields import mapping, text
from ctxbox.agents.table import load_agent
from ctxbox.base.errors import InvalidInputError
from ctxbox.config.project import ProjectConfig, parse_project_config
from ctxbox.redaction import scrub_record
from ctxbox.sessions import observations as seen

_NAME_LIMIT_CHARACTERS = 200
_ROUTING_OFF = ProjectConfig(routing=False, redirect=False, digest=False, prose=False)


@dataclass(frozen=True)
class Delivery:
    id: UUID
    at: datetime
    agent: str
    project: str
    checkout: Checkout
    branch: str
    payload: Payload
    report: Report
    size_bytes: int
    config: ProjectConfig = _ROUTING_OFF
    files: Mapping[str, int] = field(default_factory=dict)  # the sizes of those that the call seems to name
    whole: bool = False  # the hook cut nothing from the payload,
    verbatim: bool = False  # and nothing was redacted either
    wants_snapshot: bool = False  # it is the first event since a compaction that can carry one


def read_envelope(line: bytes) -> Delivery:
    """It is redacted again here, since the sender may be an older hook, or no hook of ours."""
    try:
        sent = json.loads(line)
        if not isinstance(sent, dict):
            raise TypeError("not an object")
        envelope = _redacted(sent)
        now = datetime.now(UTC)
        identity = UUID(text(envelope, "id"))
        at = min(datetime.fromtimestamp(max(envelope.get("time", now.timestamp()), 0), UTC), now)
    except (ValueError, TypeError, OverflowError, OSError, RecursionError) as error:
        raise InvalidInputError("an envelope is a JSON object with a UUID for `id` and seconds for `time`") from error
    agent, project, payload = text(envelope, "agent"), text(envelope, "project"), mapping(envelope, "payload")
    checkout = Checkout(text(envelope, "root"), text(envelope, "folder", "root"))
    report = load_agent(agent).read(payload, checkout)
    if not all(0 < len(name) <= _NAME_LIMIT_CHARACTERS for name in (project, report.session)):
        raise InvalidInputError(f"a project and a session id need 1 to {_NAME_LIMIT_CHARACTERS} characters each")
    rules = envelope.get("rules")
    if isinstance(rules, list) and seen.SessionStarted(seen.Start.NEW) in report.observations:
        report = replace(report, observations=(*report.observations, *(seen.RulesLoaded(str(path)) for path in rules)))
    if envelope.get("borrowed") is True:  # through another agent's hooks, so this one may lack our tools
        report = replace(report, restricted=True)
    return Delivery(
        *(identity, at, agent, project, checkout, text(envelope, "branch"), payload, report, len(line)),
        config=_config(envelope.get("config", "")),
        files={path: size for path, size in mapping(envelope, "files").items() if type(size) is int},
        whole=envelope.get("whole") is True,
        verbatim=envelope.get("verbatim") is True and payload == sent.get("payload"),
        wants_snapshot=envelope.get("wants_snapshot") is True,
    )


def _redacted(envelope: dict[str, object]) -> Payload:
    facts = {key: value for key, value in envelope.items() if key != "payload"}
    return scrub_record(facts) | {"payload": scrub_record(mapping(envelope, "payload"))}


def _config(content: object) -> ProjectConfig:
    """A config that cannot be read may hold an off switch, so it acts as one. The sandbox's tools report the fault."""
    try:
        config = parse_project_config(content.encode()) if isinstance(content, str) else _ROUTING_OFF
    except InvalidInputError:
        return _ROUTING_OFF
    return config if config.routing else _ROUTING_OFF
