"""`ctxbox token`, from a laptop and on the server."""

import uuid

import httpx2
import pytest

from tests.support.server import User, free_port, run_ctxbox


@pytest.fixture
def admin(server):
    return server.user(is_admin=True)


def whoami(server, token):
    return User(server.url, "", token, server.folder).request("GET", "/v1/whoami")


def test_an_administrator_creates_lists_and_revokes_from_a_laptop(server, admin, project):
    name = f"玛雅 {uuid.uuid4().hex[:8]}"
    (project.parent / "link").symlink_to(project)
    created = admin.ctxbox("token", "create", name, "--root", "link", "--expires", "90", cwd=project.parent)
    token = created.stdout.strip()
    account = whoami(server, token).json()
    assert (account["user"], account["roots"], account["admin"]) == (name, [str(project)], False)

    listed = admin.ctxbox("token", "list")
    (row,) = [line for line in listed.stdout.splitlines() if name in line]
    assert "active" in row and "never" not in row and str(project) in row
    assert listed.stdout == run_ctxbox("token", "list", env=server.env).stdout

    revoked = admin.ctxbox("token", "revoke", token)
    assert whoami(server, token).status_code == 401
    assert all(server.url in done.stderr for done in (created, listed, revoked))
    assert not (admin.home / "server").exists()
    log = server.log.read_text()
    assert f'"message": "token created", "by": "{admin.name}"' in log and token not in log


def test_a_laptop_is_never_told_of_a_success_that_was_none(server, user, admin):
    for arguments in (("create", "eve", "--admin"), ("list",), ("revoke", admin.name)):
        refused = user.ctxbox("token", *arguments)
        assert (refused.returncode, refused.stdout) == (1, "") and "administrator's token" in refused.stderr
    assert "no token or user matches" in admin.ctxbox("token", "revoke", "nobody at all").stderr
    away = run_ctxbox("token", "create", "eve", env=admin.env | {"CTXBOX_URL": f"http://127.0.0.1:{free_port()}"})
    assert (away.returncode, away.stdout) == (1, "") and "cannot reach" in away.stderr
    assert not (user.home / "server").exists() and not (admin.home / "server").exists()


def test_a_token_for_metrics_can_scrape_and_do_nothing_else(server, admin):
    token = admin.ctxbox("token", "create", "prometheus", "--metrics").stdout.strip()
    scraper = User(server.url, "prometheus", token, server.folder)
    assert "ctxbox_runs_active" in scraper.request("GET", "/metrics").text
    for method, path in (("POST", "/v1/tokens"), ("GET", "/v1/audit"), ("POST", "/mcp"), ("GET", "/dashboard")):
        assert scraper.request(method, path).status_code == 403
    signing_in = httpx2.post(f"{server.url}/dashboard/sign-in", data={"token": token})
    assert "can only scrape" in signing_in.text and not signing_in.cookies
    assert "neither --admin" in admin.ctxbox("token", "create", "both", "--metrics", "--admin").stderr


def test_each_route_refuses_an_ordinary_user(user):
    assert user.request("GET", "/v1/tokens").status_code == 403
    assert user.request("POST", "/v1/tokens", json={"user": "eve", "admin": True}).status_code == 403
    assert user.request("POST", "/v1/tokens/revoke", json={"target": user.name}).status_code == 403


@pytest.mark.parametrize(
    ("grant", "cause"),
    [
        ({"user": ""}, "name"),
        ({"user": "a\0b"}, "name"),
        ({"user": "ann", "roots": ["projects"]}, "absolute"),
        ({"user": "ann", "roots": ["/a\0"]}, "absolute"),
        ({"user": "ann", "expires_days": 0}, "expires_days"),
        ({"user": "ann", "expires": 7}, "expires"),
    ],
)
def test_a_bad_grant_is_refused_with_the_cause(admin, grant, cause):
    reply = admin.request("POST", "/v1/tokens", json=grant)
    assert reply.status_code == 400 and cause in reply.json()["error"]


def test_on_the_server_the_database_is_used_whatever_the_login(server):
    elsewhere = {"CTXBOX_URL": f"http://127.0.0.1:{free_port()}", "CTXBOX_TOKEN": "ctxbox_other_1"}
    created = run_ctxbox("token", "create", "on the server", "--admin", env=server.env | elsewhere)
    assert "CTXBOX_DATABASE_URL" in created.stderr
    assert whoami(server, created.stdout.strip()).json()["admin"]
