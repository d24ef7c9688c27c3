"""Makes a payload safe to keep and send, and adds what only this machine knows."""

import json
import os
import time

from ctxbox.agents.dialect import Dialect
from ctxbox.base.text import clean, head_and_tail
from ctxbox.client.hook.local_facts import named_files, project_config
from ctxbox.client.hook.markers import session_markers
from ctxbox.client.hook.narration import with_narration
from ctxbox.client.screening.calls import withhold_secret_files
from ctxbox.client.screening.names import SecretNames
from ctxbox.git.project import checkout_root, current_branch, project_id
from ctxbox.redaction import scrub_record

ENVELOPE_LIMIT_BYTES = 512 * 1024
WHOLE_LIMIT_BYTES = 400_000  # a longer result is cut, and so never replaced

# The longest string and list, tried in turn until the envelope fits.
_CUTS = ((100_000, 1000), (16_000, 200), (2000, 50), (200, 10))
# Redacting costs time, so a vast string first loses its middle, far from the ends that the real cut keeps.
_FIRST_CUT = (WHOLE_LIMIT_BYTES, 1000)
_NO_CUT = (2**62, 2**62)
_MAX_DEPTH = 100
_UNUSED_BULK = ("originalFile", "structuredPatch", "base64", "transcript_path", "agent_transcript_path")


def build_envelope(
    agent: str, dialect: Dialect, payload: dict[str, object], *, uncut: bool = False, **flags: bool
) -> bytes:
    """One line of JSON; nothing, for a call that has yet to run and names no file.

    With `uncut`, it holds the whole payload if that fits, and says whether it does.
    """
    folder, root = place_of(dialect, payload)
    reading = dialect.about_to_read(payload)
    files = named_files(*reading, folder, root) if reading else {}
    if reading and not files:
        return b""
    facts = {
        "id": os.urandom(16).hex(),
        "time": time.time(),
        "agent": agent,
        "project": project_id(root),
        "root": root,
        "folder": folder,
        "branch": current_branch(root),
        "rules": [name for name in dialect.rules_files if os.path.isfile(os.path.join(root, name))],
        "config": project_config(root),
        "files": files,
        **flags,
    }
    if dialect.narrates_in_transcript:
        payload = with_narration(payload, session_markers(agent, payload))
    first = _cut_fields(payload, *_FIRST_CUT)
    safe = scrub_record(withhold_secret_files(first, SecretNames(folder)))
    if uncut and first == _cut_fields(payload, *_NO_CUT):
        line = _line(facts | {"payload": safe, "whole": True, "verbatim": safe == first})
        if len(line) <= ENVELOPE_LIMIT_BYTES:
            return line
    for cut in _CUTS:
        line = _line(facts | {"payload": _cut(safe, *cut)})
        if len(line) <= ENVELOPE_LIMIT_BYTES:
            return line
    raise ValueError("the payload is too large")


def place_of(dialect: Dialect, payload: dict[str, object]) -> tuple[str, str]:
    """The folder that the agent is in, and the root of its checkout."""
    named = payload.get("cwd")
    folder = named if isinstance(named, str) and named and "\0" not in named else os.getcwd()
    return folder, _root(folder, os.environ.get(dialect.project_variable, ""))


def _line(envelope: object) -> bytes:
    return json.dumps(envelope, ensure_ascii=False).encode(errors="replace")


def _root(folder: str, started_in: str) -> str:
    """The checkout in use. A step into a submodule, or a subfolder of a project without git, stays in the project."""
    root = checkout_root(folder)
    if started_in and root != (outer := checkout_root(started_in)):
        is_inside = root.startswith(os.path.join(outer, ""))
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
    kept = [pair for pair in fields.items() if pair[0] not in _UNUSED_BULK][: max(items, 50)]
    return {key: _cut(item, string_bytes, items, depth + 1) for key, item in kept}
