"""The doctor on a whole chain, and with each link broken in turn."""

import json
import re
from contextlib import closing

import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from ctxbox.agents.table import DIALECTS
from ctxbox.client.credentials import Login
from ctxbox.client.doctor.results import Status
from ctxbox.client.doctor.sandboxes import SCRIPTS, judge_limits
from ctxbox.client.doctor.service import check_service
from ctxbox.client.http.connection import Server
from ctxbox.protocol.version import OWN_VERSIONS
from ctxbox.sandbox.docker.backend import DockerBackend
from ctxbox.sandbox.kubernetes.backend import KubernetesBackend
from ctxbox.sandbox.languages import LANGUAGES
from tests.support.developer import Developer
from tests.support.http_stub import http_stub
from tests.support.mock_engine import mock_engine
from tests.support.projects import write
from tests.support.relay import Relay, docker_socket
from tests.support.server import eventually, free_port

LINE = re.compile(r"^(ok|warn|FAIL|skip) +(\S+(?: hook)?) +(.*)\n(?: +fix: (.*))?", re.MULTILINE)


def doctor(developer, *flags, **env):
    """By status, what it says of each link."""
    done = developer.run("ctxbox", "doctor", *(flags or ("--language", "shell")), check=False, **env)
    found = {status: {} for status in Status}
    for status, link, fact, fix in LINE.findall(done.stdout):
        assert fix or status in (Status.OK, Status.SKIPPED), done.stdout
        found[status][link] = f"{fact} {fix}"
    assert done.returncode == bool(found[Status.FAILED]) and found != dict.fromkeys(Status, found["skip"]), done.stderr
    return found


def failures(developer, *flags, **env):
    return doctor(developer, *flags, **env)[Status.FAILED]


def test_a_whole_chain_passes_and_leaves_nothing_behind(developer, user):
    developer.run("ctxbox", "init", *(f"--agent={name}" for name in DIALECTS))
    developer.hook("UserPromptSubmit", prompt="Build it")
    before = set(developer.project.rglob("*"))
    found = doctor(developer, "--")
    links = {"server", "docker", "database", "token", "version", "limits", "workspace", "spool", "claude-code hook"}
    links.add("gateway")
    assert set(found[Status.OK]) == {*links, *LANGUAGES, *DIALECTS} and set(SCRIPTS) == set(LANGUAGES)
    assert set(found[Status.WARNING]) == {"folding", *(f"{name} hook" for name in DIALECTS if name != "claude-code")}
    assert "1024 MiB of memory" in found[Status.OK]["limits"] and "mounted" in found[Status.OK]["workspace"]
    assert set(developer.project.rglob("*")) == before
    assert len(user.request("GET", "/v1/sessions").json()["sessions"]) == 1


def test_a_mirror_counts_as_visible_and_a_hidden_workspace_does_not(developer, server):
    assert "mirrored" in doctor(developer, CTXBOX_TOKEN=server.user(roots=[]).token)[Status.OK]["workspace"]
    (developer.project / ".ctxbox.toml").write_text('hide = ["ctxbox-*"]')
    assert "`hide`" in failures(developer)["workspace"]
    (developer.project / ".ctxbox.toml").write_text("hide = ")
    assert "not valid TOML" in failures(developer)["workspace"]


def test_no_login_and_a_wrong_token_are_named(developer):
    assert "ctxbox login" in failures(developer, CTXBOX_URL="", CTXBOX_TOKEN="")["login"]
    assert list(failures(developer, CTXBOX_TOKEN="ctxbox_wrong")) == ["token"]


def test_a_server_that_is_away_is_named_with_the_engine_that_keeps_it_from_starting(developer):
    with mock_engine() as engine:
        engine.info["PidsLimit"] = False
        away = {"CTXBOX_URL": f"http://127.0.0.1:{free_port()}", "DOCKER_HOST": f"tcp://127.0.0.1:{engine.server_port}"}
        developer.hook("UserPromptSubmit", prompt="Build it", env=away)
        found = failures(developer, **away)
    assert "scripts/up" in found["server"] and "cannot enforce" in found["docker"] and "spool" not in found
    assert "another server or user: 1" in doctor(developer)[Status.WARNING]["spool"]


def test_another_program_or_version_at_the_address_is_named(developer):
    def answer(request, _):
        account = {"user": "a", "roots": [], "version": "9", "protocol": 99}
        said = {"/readyz": {"postgres": True, "docker": True}, "/v1/whoami": account}
        return 200 if request.path in said else 503, "application/json", json.dumps(said.get(request.path)).encode()

    with http_stub(answer) as url, mock_engine() as engine:
        assert "on this machine to 9" in failures(developer, CTXBOX_URL=url)["version"]
        elsewhere = {"CTXBOX_URL": f"{url}/wiki", "DOCKER_HOST": f"tcp://127.0.0.1:{engine.server_port}"}
        assert "not as a ctxbox server" in failures(developer, **elsewhere)["server"]


@pytest.mark.parametrize("backend", [DockerBackend.name, KubernetesBackend.name])
@pytest.mark.parametrize(("answers", "status"), [(True, Status.OK), (False, Status.FAILED)])
def test_a_server_is_known_whichever_backend_it_has(backend, answers, status):
    account = {"user": "a", "roots": [], **OWN_VERSIONS}
    said = {"/readyz": {"postgres": True, backend: answers, "database_disk": answers}, "/v1/whoami": account}
    with (
        http_stub(lambda request, _: (200, "application/json", json.dumps(said[request.path]).encode())) as url,
        closing(Server(Login(url, "token"))) as server,
    ):
        found = {finding.link: finding.status for finding in check_service(server, lambda: iter(()))}
    assert found.pop("disk", Status.OK) is status
    assert found == dict.fromkeys(("server", "database", "token", "version"), Status.OK) | {backend: status}


def test_the_servers_image_engine_and_database_are_each_named(start_server, database_url, project, tmp_path):
    address = conninfo_to_dict(database_url)
    with (
        Relay((address["host"], int(address["port"]))) as postgres,
        Relay(docker_socket(), str(tmp_path / "docker")) as engine,
    ):
        env = {
            "CTXBOX_DATABASE_URL": make_conninfo(database_url, port=postgres.address[1]),
            "DOCKER_HOST": f"unix://{engine.address}",
        }
        server = start_server(env=env, pool_size=0, images="perl=ctxbox-test-absent")
        developer = Developer(project, server.url, server.user().token)
        found = failures(developer, "--language", "perl", "--language", "ruby")
        assert list(found) == ["perl"] and "ctxbox-test-absent is missing" in found["perl"]
        with postgres.cut():
            assert list(failures(developer)) == ["database"]
        eventually(lambda: server.user().request("GET", "/readyz").is_success)
        with engine.cut():
            assert list(failures(developer)) == ["docker", "shell"]
        server.stop()


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("memory max", "over 1024 MiB of memory"),
        ("cpu -1 100000", "over 2 CPUs"),
        ("processes 257", "over 256 processes"),
        ("user 0", "root's rights"),
        ("root rw", "a writable image"),
        ("routes 2", "a network"),
    ],
)
def test_a_limit_that_the_engine_dropped_is_named(line, fault):
    limits = {"memory_mib": 1024, "cpus": 2, "max_processes": 256, "scratch_mib": 256}
    sound = f"memory {2**30}\ncpu 100000 100000\nprocesses 256\nscratch {2**28}\nuser 7\nroot ro\nroutes 0\n"
    assert judge_limits(sound, limits).status is Status.OK
    assert judge_limits(sound + line, limits).fact == f"a script has {fault}"


def test_wiring_that_is_edited_malformed_or_dead_is_named_and_a_projects_command_is_never_run(developer):
    assert "ctxbox init" in doctor(developer)[Status.WARNING]["agents"]
    developer.run("ctxbox", "init", "--agent=claude-code", "--agent=cursor", "--agent=opencode")
    settings = developer.project / ".claude/settings.json"
    settings.write_text(settings.read_text().replace('"ctxbox-hook', '"touch ran; /x/ctxbox-hook', 1))
    (developer.project / ".cursor/hooks.json").write_text("{oops")
    (developer.bin / "ctxbox-hook").write_text("#!/bin/sh\necho broken install >&2\n")
    found = failures(developer)
    assert set(found) == {"claude-code", "cursor", "opencode hook"} and not (developer.project / "ran").exists()
    assert "--agent claude-code" in found["claude-code"] and "broken install" in found["opencode hook"]


def test_a_codex_session_is_no_sign_that_its_hooks_fire_until_they_are_trusted(developer):
    developer.run("ctxbox", "init", "--agent=codex")
    developer.hook("UserPromptSubmit", agent="codex", prompt="Build it")
    assert "until you trust them" in doctor(developer)[Status.WARNING]["codex hook"]
    trust = f'[hooks.state."{developer.project}/.codex/hooks.json:stop:0:0"]\ntrusted_hash = "sha256:1"'
    write(developer.home, {".codex/config.toml": trust})
    assert "last fired" in doctor(developer)[Status.OK]["codex hook"]


def test_a_spool_that_cannot_be_written_is_named(developer):
    developer.client_home.mkdir()
    (developer.client_home / "spool").touch()
    assert "CTXBOX_HOME" in failures(developer)["spool"]


def test_a_setting_that_turns_the_hooks_off_is_named_by_init_and_by_the_doctor(developer):
    write(developer.home, {".claude/settings.json": '{"disableAllHooks": true}'})
    assert "disableAllHooks" in developer.run("ctxbox", "init", "--agent=claude-code").stdout
    assert "`disableAllHooks` is true in ~/.claude/settings.json" in failures(developer)["claude-code"]
