"""Builds and pulls behind a company's gates. The faults come from an engine of the test's own."""

import json
import uuid
from base64 import b64encode, urlsafe_b64decode
from contextlib import closing

import pytest

from ctxbox.base.errors import InvalidInputError, UnavailableError
from ctxbox.config.server import Settings
from ctxbox.sandbox.docker import builder as builder_module
from ctxbox.sandbox.docker.builder import Builder
from ctxbox.sandbox.docker.engine import Engine
from ctxbox.sandbox.recipes import Recipe, recipe
from tests.support.http_stub import http_stub
from tests.support.projects import write
from tests.support.server import docker

HELPERS = {
    "docker-credential-broken": "#!/bin/sh\necho the keyring is locked; exit 1\n",
    "docker-credential-good": """#!/bin/sh\necho '{"Username": "maya", "Secret": "from-helper"}'\n""",
}


@pytest.fixture
def build_with(monkeypatch, tmp_path):
    """Builds on an engine that has no image, and answers a pull or a build with the messages given."""
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))  # which has no mmdebstrap
    write(tmp_path, {"config.json": "{}"})

    def build_with(*messages, **settings):
        logins = {}
        said = []

        def answer(request, body):
            if request.path == "/version":
                return 200, "application/json", b'{"ApiVersion": "1.52"}'
            if request.command == "GET":
                return 404, "application/json", b'{"message": "no such image"}'
            if "/build" in request.path:
                build_with.context = body
            logins.update(json.loads(urlsafe_b64decode(request.headers.get("X-Registry-Config", "e30="))))
            chunk = "\n".join(map(json.dumps, messages)).encode()
            head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n"
            request.wfile.write(head + b"%x\r\n%s\r\n0\r\n\r\n" % (len(chunk), chunk))
            return None

        with http_stub(answer) as url:
            monkeypatch.setenv("DOCKER_HOST", url.replace("http", "tcp"))
            with closing(Engine()) as engine:
                Builder(engine, Settings(**settings), said.append).build(["base"])
        return logins, said

    return build_with


@pytest.mark.parametrize("message", [{"errorDetail": {"message": "no space left"}}, {"error": "no space left"}])
def test_a_failed_build_is_noticed_under_either_key(build_with, message):
    with pytest.raises(UnavailableError, match="failed:\nno space left"):
        build_with(message, base_image="any")


def test_a_complaint_that_arrives_in_pieces_among_other_output_is_quoted_whole(build_with):
    pieces = ["\x1b[91mE\x1b[0m", "Reading lists...\n", "\x1b[91m: Unable to\x1b[0m", "\x1b[91m locate x\n\x1b[0m"]
    with pytest.raises(UnavailableError, match="\nE: Unable to locate x\ncode 100"):
        build_with(*({"stream": piece} for piece in pieces), {"error": "code 100"}, base_image="any")


def test_a_build_gets_the_companys_certificate_but_not_a_key_in_the_same_file(build_with, tmp_path):
    certificate = b"-----BEGIN CERTIFICATE-----\npublic\n-----END CERTIFICATE-----\n"
    key = b"-----BEGIN EC PRIVATE KEY-----\r\nnot-for-images\r\n-----END EC PRIVATE KEY-----\r\n"
    (tmp_path / "both.pem").write_bytes(key + certificate)
    build_with({"stream": "done"}, base_image="any", build_ca_file=tmp_path / "both.pem")
    assert certificate in build_with.context and key.splitlines()[1] not in build_with.context


def test_a_refused_pull_gives_the_registrys_reason(build_with):
    with pytest.raises(UnavailableError, match=r"cannot be pulled \(toomanyrequests\).*`docker login`"):
        build_with({"errorDetail": {"message": "toomanyrequests"}})


def test_a_broken_credential_helper_is_named_and_the_other_logins_are_used(build_with, tmp_path):
    write(tmp_path, HELPERS | {"config.json": '{"credsStore": "broken", "credHelpers": {"images.test": "good"}}'})
    for name in HELPERS:
        (tmp_path / name).chmod(0o755)
    logins, said = build_with({"stream": "done"}, base_image="any")
    assert logins["images.test"]["Password"] == "from-helper"
    assert sum("docker-credential-broken" in line and "keyring is locked" in line for line in said) == 1


def test_a_server_in_a_container_takes_its_logins_from_a_variable(build_with, monkeypatch):
    login = {"auth": b64encode(b"maya:hunter2").decode()}
    monkeypatch.setenv("DOCKER_AUTH_CONFIG", json.dumps({"auths": {"images.test": login}}))
    logins, _ = build_with({"stream": "done"}, base_image="any")
    assert logins["images.test"]["password"] == "hunter2"
    monkeypatch.setenv("DOCKER_AUTH_CONFIG", "maya:hunter2")
    with pytest.raises(InvalidInputError, match="DOCKER_AUTH_CONFIG"):
        build_with({"stream": "done"}, base_image="any")


def test_a_real_build_gets_the_proxy_and_the_image_does_not_keep_it(server, monkeypatch):
    dockerfile = f'FROM {recipe("base").tag}\nRUN test "${{no_proxy%.test}}" = inside\n'
    probe = Recipe(f"test-{uuid.uuid4().hex[:8]}", {"Dockerfile": dockerfile.encode()}, {})
    monkeypatch.setattr(builder_module, "recipe", lambda _: probe)
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.setenv("NO_PROXY", "inside.test")
    with closing(Engine()) as engine:
        Builder(engine, Settings(), print).build([probe.name])
    try:
        assert "inside.test" not in docker("inspect", probe.tag) + docker("history", "--no-trunc", probe.tag)
    finally:
        docker("rmi", probe.tag, probe.repository)
