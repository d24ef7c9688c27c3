"""One user stores a marker everywhere, and another, an administrator in the very same folder, looks for it.

A share of the session opens that session alone, to its reader alone, until it is revoked.
"""

import json
import re
from urllib.parse import quote

import pytest
import zstandard

from ctxbox.client.http.connection import workspace_headers
from ctxbox.server.app import ROUTES
from ctxbox.server.tools import TOOLS
from tests.support.developer import Developer
from tests.support.histories import batch_of
from tests.support.mirrors import Laptop
from tests.support.payloads import envelope
from tests.support.projects import write
from tests.support.server import text_of

pytestmark = pytest.mark.anyio

MARKER = "bandicoot"
# They take nothing that could name a user's data.
IMPERSONAL_ROUTES = {"/dashboard/sign-in", "/dashboard/sign-out", "/dashboard/style.css", "/dashboard/{rest:path}"}


async def test_no_route_and_no_tool_shows_or_changes_another_users_data(start_server, project, monkeypatch):
    server = start_server(pool_size=0, fetch_public=False, network_allow="listed.test")
    monkeypatch.setenv("CTXBOX_HOME", str(project / "client"))
    owner, other = server.user(roots=[]), server.user(roots=[], is_admin=True)
    reader = server.user(roots=[])
    developer = Developer(project, owner.url, owner.token)
    headers = workspace_headers(str(write(developer.project, {f"{MARKER}.txt": MARKER})))
    developer.hook("UserPromptSubmit", prompt=f"Build the {MARKER}")
    developer.hook("PreToolUse", tool_name="mcp__ctxbox__ctx_search", tool_use_id="call")
    laptop = Laptop(server, owner, developer.project)
    laptop.sync()
    laptop.close()
    claim = {
        "folder": str(developer.project),
        "fingerprint": "",
        "mirror": {"id": laptop.synced.mirror_id, "version": laptop.synced.version, "secrets": [], "subfolder": ""},
    }
    # A claim to another's mirror stops a call before its tool runs, so each is also made without one.
    link = {"claudecode/toolUseId": "call"}
    metas = [link | {"ctxbox/claim": claim}, link]
    async with owner.http(headers=headers) as client:
        stored = await client.call_tool("ctx_index", {"content": f"# A {MARKER} digs", "source": "http://docs.test/"})
    handle = re.search(r"out_\w+", text_of(stored))[0]
    named = {"agent": "claude-code", "session": "s1"}
    fold = named | {"batch": batch_of(f"The folded {MARKER} digs a burrow")}
    receipt = owner.request("POST", "/v1/folds", headers=headers, json=fold).json()
    folded = receipt["handle"]
    ((session, event),) = server.sql("SELECT session_id, id FROM events WHERE text ~ %s LIMIT 1", [MARKER])

    cat = {"language": "shell", "code": "cat *.txt"}
    calls = [
        ("ctx_execute", cat),
        ("ctx_execute_file", {"language": "shell", "code": "echo $FILE_CONTENT", "path": handle}),
        ("ctx_batch_execute", {"commands": [{"label": "all", "command": "cat *.txt"}]}),
        ("ctx_index", {"path": "."}),
        ("ctx_fetch_and_index", {"url": "http://docs.test/"}),  # from the cache, or else refused
        ("ctx_search", {"queries": ["digs"]}),
        ("ctx_search", {"queries": ["digs"], "source": handle}),
        ("ctx_search", {"queries": ["build"], "source": "session"}),
        ("ctx_search", {"queries": ["build"], "source": "history"}),
        ("ctx_search", {"source": "history"}),
        ("ctx_search", {"source": f"s1~{session}"}),
        ("ctx_read", {"handle": handle}),
        ("ctx_read", {"handle": folded}),
        ("ctx_read", {"handle": f"{folded}#1"}),
        ("ctx_read", {"handle": f"{folded}#list"}),
        ("ctx_search", {"queries": ["burrow"], "source": folded}),
        ("ctx_note", {"kind": "decision", "text": "Keep to numbats"}),
        ("ctx_stats", {}),
    ]
    assert {name for name, _ in calls} == {tool.name for tool in TOOLS}

    async def tools_that_tell(user):
        async with user.http(headers=headers) as client:
            results = [
                (name, await client.call_tool(name, arguments, meta=meta))
                for meta in metas
                for name, arguments in calls
            ]
        return {name for name, result in results if re.search(f"{MARKER}|Noted", str(result.content))}

    page, project_id = f"/dashboard/sessions/{session}", quote(headers["X-Ctxbox-Project"])
    restore = envelope("SessionStart.compact", session_id="s1")
    requests = {
        "/v1/exec": {"method": "POST", "json": cat | {"code": "exec >&2; ls; false", "claim": claim}},
        "/v1/hooks": {"method": "POST", "path": "/v1/hooks?answer=1", "content": restore},
        "/v1/digests": {"method": "POST", "content": "make\nnothing to do"},
        "/v1/folds": {"method": "POST", "json": named | {"batch": batch_of("mine", receipt["index"][:300])}},
        "/v1/folds/state": {"method": "POST", "json": named | {"handle": folded}},
        "/v1/folds/sizes": {"method": "POST", "json": named | {"sizes": []}},
        "/v1/mirrors/{id}": {"path": f"/v1/mirrors/{laptop.synced.mirror_id}"},
        "/v1/sessions/show": {"path": "/v1/sessions/show?session=s1"},
        "/v1/sessions/events": {"path": "/v1/sessions/events?session=s1"},
        "/v1/sessions/share": {"method": "POST", "json": {"session": "s1", "user": reader.name}},
        "/dashboard": {"path": f"/dashboard?project={project_id}"},
        "/dashboard/sessions/{session}": {"path": page},
        "/dashboard/sessions/{session}/snapshot": {"path": f"{page}/snapshot"},
        "/dashboard/sessions/{session}/events/{event}": {"path": f"{page}/events/{event}"},
        "/v1/tokens/revoke": {"method": "POST", "json": {"target": "nobody"}},
        "/v1/warm": {"method": "POST", "json": {"claim": {"folder": str(developer.project), "fingerprint": ""}}},
        "/v1/purge": {"method": "POST", "json": {"all": True}},
    }
    paths = sorted({route.path for route in ROUTES} - IMPERSONAL_ROUTES, key=lambda path: path == "/v1/purge")
    assert all(path in requests for path in paths if "{" in path)

    def routes_that_tell(user):
        for path in paths:
            reply = user.request(**{"method": "GET", "path": path, "headers": headers} | requests.get(path, {}))
            assert reply.status_code != 405, f"say how to call {path}"
            is_packed = reply.headers.get("content-type") == "application/zstd"
            content = (
                zstandard.ZstdDecompressor().decompressobj().decompress(reply.content) if is_packed else reply.content
            )
            if MARKER.encode() in content:
                yield path

    developer.run("ctxbox", "sessions", "share", "s1", reader.name)
    assert await tools_that_tell(other) == set() and list(routes_that_tell(other)) == []
    assert await tools_that_tell(reader) == {"ctx_search"}
    assert set(routes_that_tell(reader)) == {"/v1/sessions", "/dashboard/sessions"}
    for path in ("/dashboard/sessions", page):
        assert reader.name in owner.request("GET", path).text
    async with reader.http(headers=headers) as client:
        for source in ("history", "s1"):
            assert "digs" not in text_of(await client.call_tool("ctx_search", {"queries": [MARKER], "source": source}))
    developer.run("ctxbox", "sessions", "share", "s1", reader.name, "--revoke")
    assert await tools_that_tell(reader) == set() and list(routes_that_tell(reader)) == []
    assert "numbats" not in json.dumps(developer.events())
    # The same calls do find it for its owner, so the other's purge took nothing.
    assert await tools_that_tell(owner) == {tool.name for tool in TOOLS} - {"ctx_stats"}
    reticent = {"/v1/digests", "/v1/purge", "/v1/sessions/share", "/v1/tokens/revoke"}
    reticent |= {"/v1/folds/state", "/v1/folds/sizes", "/v1/warm"}
    assert set(routes_that_tell(owner)) >= requests.keys() - reticent | {"/v1/sessions"}
