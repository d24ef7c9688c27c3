"""Wraps what may be sent of an event in an envelope: cut to size, redacted, and with what only this machine knows."""

import os
import time

from ctxbox.agents.dialect import Dialect, Json
from ctxbox.agents.table import DIALECTS
from ctxbox.base.paths import holds
from ctxbox.base.text import clean, head_and_tail
from ctxbox.client.hook import results
from ctxbox.client.hook.allowed_fields import outcome_fields
from ctxbox.client.hook.local_facts import named_files, project_config
from ctxbox.client.hook.markers import session_markers
from ctxbox.client.hook.narration import unsent_narration
from ctxbox.client.hook.outgoing import outgoing
from ctxbox.client.hook.shell_folders import shell_folders
from ctxbox.client.screening.names import SecretNames
from ctxbox.git.project import checkout_root, current_branch, project_id
from ctxbox.protocol.hooks import Envelope
from ctxbox.redaction import scrub_record

ENVELOPE_LIMIT_BYTES = 512 * 1024
WHOLE_LIMIT_BYTES = 400_000  # a longer result is cut, and so never replaced

_KEPT_TEXT_BYTES = 65_536  # the server keeps no more of one text
# The longest string and list, tried in turn until the envelope fits.
_CUTS = ((_KEPT_TEXT_BYTES, 1000), (16_000, 200), (2000, 50), (200, 10))
# Redacting costs time, so a vast string first loses its middle, far from the ends that the real cut keeps.
_FIRST_CUT = (WHOLE_LIMIT_BYTES, 1000)
_NO_CUT = (2**62, 2**62)
_NEVER_REDIRECTED_BYTES = 8192  # most reads are this small, and are spared reading the rules
_MAX_DEPTH = 100
_ROUTING_SETTINGS = ("routing", "digest", "exclude_calls")


def build_envelope(agent: str, event: Json, *, may_replace: bool = False) -> Envelope | None:
    """The envelope for an event; None for a call that has yet to run and names no file.

    With `may_replace`, it holds the whole of a result that the server may replace, if that fits.
    """
    dialect = DIALECTS[agent]
    folder, root = place_of(dialect, event)
    reading = dialect.about_to_read(event)
    envelope = Envelope({})
    envelope.files = named_files(*reading, folder, root) if reading else {}
    if reading and (not envelope.files or _is_large_and_hidden(envelope.files, folder, root)):
        return None
    envelope.id = os.urandom(16).hex()
    envelope.time = time.time()
    envelope.agent = agent
    envelope.project = project_id(root)
    envelope.root = root
    envelope.folder = folder
    envelope.branch = current_branch(root)
    envelope.rules = [name for name in dialect.rules_files if os.path.isfile(os.path.join(root, name))]
    envelope.config = project_config(root)

    markers = session_markers(agent, event)
    event = _cut_fields(event, *_NO_CUT)  # this bounds its depth
    whole = _to_be_replaced(agent, event, envelope.config) if may_replace else None
    names = SecretNames(folder, shell_folders(event, dialect, folder, markers))
    sent, has_all_text = outgoing(whole or event, dialect, names, root, to_replace=whole is not None)
    if narration := unsent_narration(event, dialect, markers):
        sent["narration"] = narration
    if parent := dialect.parent_of_fork(event):
        sent["parent_session_id"] = parent
    first = _cut_fields(sent, *_FIRST_CUT)
    envelope.event = safe = scrub_record(first)
    envelope.whole = whole is not None and "tool_response" in sent and first == sent
    envelope.verbatim = has_all_text and safe == sent
    if envelope.whole and len(envelope.to_line()) <= ENVELOPE_LIMIT_BYTES:
        return envelope
    envelope.whole = envelope.verbatim = False
    for cut in _CUTS:
        envelope.event = _cut_fields(safe, *cut)
        if len(envelope.to_line()) <= ENVELOPE_LIMIT_BYTES:
            return envelope
    raise ValueError("the event is too large")


def line_to_spool(envelope: Envelope) -> bytes:
    """The envelope as it is delivered later, when it is too late to replace a result."""
    dialect = DIALECTS[envelope.agent]
    if not envelope.whole or results.may_be_kept(envelope.event, dialect):
        return envelope.to_line()
    late = Envelope.from_json(vars(envelope))
    late.event = envelope.event | {"tool_response": outcome_fields(envelope.event, dialect)}
    late.whole = late.verbatim = False
    return late.to_line()


def _to_be_replaced(agent: str, event: Json, config: str | None) -> Json | None:
    """The event with its whole result, if the server may replace that."""
    dialect = DIALECTS[agent]
    if config is None or not results.may_be_replaced(event, dialect):
        return None
    whole = dialect.with_whole_result(event, WHOLE_LIMIT_BYTES)
    if whole is None or len(results.text_of(whole).encode(errors="replace")) > WHOLE_LIMIT_BYTES:
        return None
    # Another server's result is seldom a log, and often someone's mail or records.
    if results.kind_of(event) == "mcp" or any(setting in config for setting in _ROUTING_SETTINGS):
        from ctxbox.client.trial_routing import would_be_replaced

        return whole if would_be_replaced(agent, whole, config) else None
    return whole


def _is_large_and_hidden(sizes: dict[str, int], folder: str, root: str) -> bool:
    """Such a read must not be redirected to the sandbox, which cannot see the file."""
    if sum(sizes.values()) <= _NEVER_REDIRECTED_BYTES:
        return False
    names = SecretNames(folder)
    return any(names.by_name(os.path.join(root, path)) for path in sizes)


def folder_of(event: Json) -> str:
    """The folder that the agent is in."""
    named = event.get("cwd")
    return named if isinstance(named, str) and named and "\0" not in named else os.getcwd()


def place_of(dialect: Dialect, event: dict[str, object]) -> tuple[str, str]:
    """The folder that the agent is in, and the root of its checkout."""
    folder = folder_of(event)
    return folder, _root(folder, os.environ.get(dialect.project_variable, ""))


def _root(folder: str, started_in: str) -> str:
    """The checkout in use. A step into a submodule, or a subfolder of a project without git, stays in the project."""
    root = checkout_root(folder)
    if started_in and root != (outer := checkout_root(started_in)):
        is_inside = holds(outer, root)
        if is_inside and project_id(root) != project_id(outer):
            return outer
    return root


def _cut(value: object, string_bytes: int, items: int, depth: int = 0) -> object:
    if depth > _MAX_DEPTH:
        return "[nested too deeply]"
    if isinstance(value, str) and len(value) > string_bytes // 4:
        return head_and_tail(clean(value), string_bytes)
    if isinstance(value, list):
        return [_cut(item, string_bytes, items, depth + 1) for item in value[:items]]
    if isinstance(value, dict):
        return _cut_fields(value, string_bytes, items, depth)
    return value


def _cut_fields(fields: dict[str, object], string_bytes: int, items: int, depth: int = 0) -> dict[str, object]:
    kept = list(fields.items())[: max(items, 50)]
    return {key: _cut(item, string_bytes, items, depth + 1) for key, item in kept}
