"""A client and a server that speak different protocols."""

import http.client
import json
import re
import shutil
from contextlib import closing
from subprocess import PIPE, Popen

import pytest

from ctxbox import __version__
from ctxbox.protocol.version import PROTOCOL, PROTOCOL_HEADER
from tests.support.developer import Developer
from tests.support.http_stub import http_stub
from tests.support.server import REPOSITORY

INITIALIZE = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
FIRST_RELEASE = {
    "/readyz": {"postgres": True, "docker": True},
    "/v1/whoami": {"user": "maya", "roots": [], "version": "0.1.0"},
    "/v1/hooks": {"reply": '{"decision": "block"}', "skipped": []},
}


def bridge_error(developer):
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": INITIALIZE})
    options = {"env": developer.env, "cwd": developer.project, "text": True}
    with Popen(["ctxbox", "mcp"], stdin=PIPE, stdout=PIPE, **options) as bridge:
        print(request, file=bridge.stdin, flush=True)
        return json.loads(bridge.stdout.readline())["error"]["message"]


def check_refusal(developer, advice):
    """Each way in names the upgrade once, and the hook keeps its events."""
    for command in (["exec", "shell"], ["purge", "--yes"]):
        done = developer.run("ctxbox", *command, input="true", check=False)
        assert done.returncode and done.stderr.count(advice) == 1
    assert advice in bridge_error(developer)

    said = [developer.hook("UserPromptSubmit", prompt="Build the numbat").stdout]
    said.append(developer.hook("SessionStart", source="compact").stdout)
    said.append(developer.hook("UserPromptSubmit", prompt="Build the quokka").stdout)
    assert "".join(said).count(advice) == 1 and "block" not in "".join(said)
    assert len(developer.spooled()) == 3

    diagnosis = developer.run("ctxbox", "doctor", check=False).stdout
    failures = re.findall(r"^FAIL +(\S+)", diagnosis, re.MULTILINE)
    assert failures == ["version"] and advice in diagnosis


def test_this_client_asks_nothing_of_the_first_release_but_its_version(tmp_path):
    asked = set()

    def answer(request, _):
        asked.add(path := request.path.partition("?")[0])
        return 200, "application/json", json.dumps(FIRST_RELEASE.get(path)).encode()

    with http_stub(answer) as url:
        check_refusal(Developer(tmp_path, url), "too new for the server (0.1.0)")
    assert asked == FIRST_RELEASE.keys()


def test_a_client_of_another_protocol_is_refused_and_its_events_arrive_after_the_upgrade(developer, tmp_path):
    shutil.copytree(REPOSITORY / "service", tmp_path / "service")
    shutil.copy(REPOSITORY / "pyproject.toml", tmp_path)
    version = tmp_path / "service/ctxbox/protocol/version.py"
    version.write_text(version.read_text().replace(f"\nPROTOCOL = {PROTOCOL}", f"\nPROTOCOL = {PROTOCOL - 1}"))
    developer.install(tmp_path)
    check_refusal(developer, f"too old for the server ({__version__})")

    developer.install(REPOSITORY)
    assert "numbat" in developer.restore()


@pytest.mark.parametrize(
    ("path", "headers", "status", "words"),
    [
        ("/v1/hooks", {"Content-Type": "application/x-ndjson"}, 426, "too old"),
        ("/v1/exec", {"X-Ctxbox-Checkout": "/shop"}, 426, "too old"),
        ("/v1/exec", {PROTOCOL_HEADER: str(PROTOCOL + 1)}, 426, "too new"),
        ("/v1/exec", {PROTOCOL_HEADER: "two"}, 400, PROTOCOL_HEADER),
        ("/v1/exec", {PROTOCOL_HEADER: str(PROTOCOL)}, 400, "language"),
        ("/v1/exec", {"X-Ctxbox-Checkout": "/shop", "User-Agent": "curl"}, 400, "language"),
        ("/v1/exec", {}, 400, "language"),
    ],
)
def test_only_our_own_client_is_held_to_the_protocol(user, path, headers, status, words):
    with closing(http.client.HTTPConnection(user.url.removeprefix("http://"))) as connection:
        connection.request("POST", path, "{}", user.headers() | headers)
        reply = connection.getresponse()
        assert reply.status == status and words in json.load(reply)["error"]
