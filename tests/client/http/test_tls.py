"""A company's CA in every path of the client, and the warning about plain HTTP."""

import json
import ssl
import subprocess

import httpx2
import pytest

from ctxbox.base.errors import InvalidInputError
from ctxbox.base.tls import accepting_ordinary_authorities
from ctxbox.client.credentials import load_login, save_login
from ctxbox.client.http.tls import tls_context
from ctxbox.protocol.version import OWN_VERSIONS
from tests.support.certificates import issue
from tests.support.developer import Developer
from tests.support.http_stub import http_stub


@pytest.fixture(scope="module")
def issued(tmp_path_factory):
    return issue(tmp_path_factory.mktemp("证书 certs"), "127.0.0.1")


def test_a_ca_given_once_serves_the_commands_the_bridge_and_the_hook(issued, tmp_path):
    tls, seen = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    tls.load_cert_chain(issued / "cert.pem", issued / "key.pem")

    def answer(request, _):
        seen.append(request.path.partition("?")[0])
        fields = {"user": "me", "reply": "hi", "executions": [], "jsonrpc": "2.0", "result": {"pong": True}}
        return 200, "application/json", json.dumps(fields | OWN_VERSIONS).encode()

    developer, given = Developer(tmp_path), tmp_path / "ca.pem"
    given.write_bytes((issued / "ca.pem").read_bytes())
    with http_stub(answer, tls) as url:
        unsaved = {"CTXBOX_URL": url, "CTXBOX_TOKEN": "test-token"}
        assert "--ca-file" in developer.run("ctxbox", "login", url, input="test-token", check=False).stderr
        assert "--ca-file" in developer.hook("SessionStart", source="startup", env=unsaved).stdout
        other_name = url.replace("127.0.0.1", "localhost")
        refused = developer.run("ctxbox", "login", other_name, "--ca-file", given, input="test-token", check=False)
        assert "mismatch" in refused.stderr and not seen
        assert developer.hook("PreCompact", env=unsaved | {"CTXBOX_CA_FILE": str(given)}).stdout == "hi"

        assert "Warning" not in developer.run("ctxbox", "login", url, "--ca-file", given, input="test-token").stderr
        given.unlink()
        assert developer.run("ctxbox", "audit").stdout == "No executions.\n"
        assert developer.hook("PreCompact").stdout == "hi"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(["ctxbox", "mcp"], env=developer.env, cwd=developer.project, **pipes) as bridge:
            print('{"jsonrpc": "2.0", "id": 1, "method": "ping"}', file=bridge.stdin, flush=True)
            assert json.loads(bridge.stdout.readline())["result"] == {"pong": True}


@pytest.mark.parametrize(
    "variant",
    [
        lambda pem: ("# 公司\n" + pem).replace("\n", "\r\n").encode("utf-8-sig"),
        lambda pem: pem.encode("utf-16"),
        lambda pem: pem.strip().encode(),
        ssl.PEM_cert_to_DER_cert,
    ],
)
def test_a_ca_is_read_however_it_was_saved_and_is_then_the_only_one(issued, tmp_path, variant):
    (tmp_path / "ca").write_bytes(variant((issued / "ca.pem").read_text()))
    assert [ca["subject"] for ca in tls_context(str(tmp_path / "ca")).get_ca_certs()] == [((("commonName", "CA"),),)]


@pytest.mark.parametrize("name", ["key.pem", "missing", "empty", "."])
def test_a_file_with_no_certificate_is_named_and_never_falls_back_on_the_system(issued, name):
    (issued / "empty").touch()
    with pytest.raises(InvalidInputError, match="证书 certs"):
        tls_context(str(issued / name))


@pytest.mark.parametrize(
    ("url", "warns"),
    [
        *((url, True) for url in ("http://box.invalid", "HTTP://192.0.2.1:8765/", "http://[2001:db8::1]:8765")),
        *((url, True) for url in ("http://127.0.0.1.invalid", "http://localhost:1@box.invalid")),
        *((url, False) for url in ("https://box.invalid", "http://localhost:1", "http://127.0.0.2", "http://[::1]:1")),
    ],
)
def test_an_address_from_the_environment_is_warned_about_if_others_could_listen(
    url, warns, monkeypatch, tmp_path, capsys
):
    for name, value in (("HOME", str(tmp_path)), ("URL", url), ("TOKEN", "test-token")):
        monkeypatch.setenv(f"CTXBOX_{name}", value)
    assert load_login() and ("plain HTTP" in capsys.readouterr().err) == warns
    save_login(url, "test-token")
    assert load_login() and not capsys.readouterr().err


def test_login_warns_before_it_has_a_token_to_send(tmp_path):
    said = Developer(tmp_path).run("ctxbox", "login", "http://box.invalid", check=False).stderr
    assert said.index("plain HTTP to box.invalid") < said.index("no token was given")


def test_a_ca_without_key_usage_is_accepted_by_a_python_that_is_strict(issued):
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.load_cert_chain(issued / "cert.pem", issued / "key.pem")
    strict = ssl.create_default_context(cafile=issued / "ca.pem")
    strict.verify_flags |= ssl.VERIFY_X509_STRICT  # the default from Python 3.13

    with http_stub(lambda *_: (200, "text/plain", b"hi"), server) as url:
        with pytest.raises(httpx2.ConnectError, match="key usage"):
            httpx2.get(url, verify=strict, trust_env=False)
        ordinary = accepting_ordinary_authorities(strict)
        assert httpx2.get(url, verify=ordinary, trust_env=False).text == "hi"
        with pytest.raises(httpx2.ConnectError, match="mismatch"):
            httpx2.get(url.replace("127.0.0.1", "localhost"), verify=ordinary, trust_env=False)
