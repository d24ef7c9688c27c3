from dataclasses import replace
from datetime import timedelta

import httpx2
import pytest

from ctxbox.server.app import ROUTES
from ctxbox.server.dashboard.access import SIGN_IN, STYLE
from ctxbox.server.gate import OPEN_PATHS
from tests.support.server import run_ctxbox, text_of

INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}},
}


def test_every_route_but_the_health_checks_and_the_sign_in_page_needs_a_good_token(server, user):
    expired = server.user(lifetime=timedelta(seconds=-1))
    for path in {"/mcp", "/mcp/", "/unknown", *(route.path for route in ROUTES)} - OPEN_PATHS - {SIGN_IN, STYLE}:
        for method in ("GET", "POST"):
            assert httpx2.request(method, server.url + path, verify=False).status_code == 401
            for stranger in (expired, replace(user, token=user.token + "x")):
                reply = stranger.request(method, path)
                assert reply.status_code == 401 and "ctxbox token create" in reply.json()["error"]
    assert user.request("GET", "/v1/whoami").json()["user"] == user.name
    assert httpx2.get(f"{server.url}/readyz").json() == dict.fromkeys(
        ("postgres", "docker", "state_disk", "database_disk"), True
    )


@pytest.mark.anyio
async def test_a_token_is_stored_hashed_and_revoking_it_ends_an_open_session(server, project):
    made = run_ctxbox("token", "create", "李 [bold]", "--root", project, "--expires", 2, env=server.env)
    user = replace(server.user(), token=made.stdout.removesuffix("\n"))
    assert user.token[-32:] not in str(server.sql("SELECT * FROM tokens"))
    async with user.bridge(project, "legacy") as client:
        assert text_of(await client.call_tool("ctx_execute", {"language": "shell", "code": "echo 1"})) == "1\n"
        assert run_ctxbox("token", "revoke", "李 [bold]", env=server.env).returncode == 0
        assert "revoked" in text_of(await client.call_tool("ctx_execute", {"language": "shell", "code": "echo 1"}))
    (row,) = [line for line in run_ctxbox("token", "list", env=server.env).stdout.splitlines() if "李 [bold]" in line]
    assert "revoked" in row and str(project) in row


def test_hosts_and_origins_are_checked_on_both_spellings_of_the_endpoint(start_server):
    user = start_server(allowed_hosts="box.example.com,fd00::1").user()
    cases = [
        ({"Host": "box.example.com:443", "Origin": "https://box.example.com"}, 200),
        ({"Host": "[fd00::1]:8765"}, 200),
        ({"Host": "evil.example.com"}, 421),
        ({"Origin": "https://evil.example.com"}, 403),
        ({"Origin": "null"}, 403),
    ]
    for path in ("/mcp", "/mcp/"):
        for headers, status in cases:
            assert user.request("POST", path, headers=headers, json=INITIALIZE).status_code == status


def test_oauth_probes_unknown_paths_and_huge_bodies_get_clean_json(server, user):
    assert httpx2.get(f"{server.url}/.well-known/oauth-protected-resource").status_code == 404
    assert user.request("GET", "/unknown").json() == {"error": "Not Found"}
    assert "over the limit" in user.request("POST", "/v1/exec", content=b" " * (16 * 2**20 + 1)).json()["error"]
    assert "Invalid JSON" in user.request("POST", "/v1/exec", content=b"[" * 100_000).json()["error"]
