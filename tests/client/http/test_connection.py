"""The client's HTTP, against servers and a proxy of the test's own."""

import json
import os
import socket
import ssl
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import truststore

from ctxbox.base.errors import InvalidInputError, UnavailableError
from ctxbox.client.credentials import Login
from ctxbox.client.http.connection import Cancellation, Server
from ctxbox.client.http.proxies import proxy_for
from ctxbox.client.http.tls import tls_context
from ctxbox.protocol.version import OWN_VERSIONS
from tests.support.certificates import issue
from tests.support.developer import Developer
from tests.support.http_stub import http_stub
from tests.support.server import free_port

NAME = "ctxbox.invalid"  # only the test's proxy knows where it is


@pytest.fixture(autouse=True)
def no_proxy_of_the_machines(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def issued(tmp_path_factory):
    return issue(tmp_path_factory.mktemp("certs"), NAME)


@contextmanager
def tunnelling_proxy(port):
    """Joins every CONNECT to that port on loopback. Yields its URL, and the requests that it saw."""
    seen = []

    def copy(source, sink):
        with suppress(OSError):
            while data := source.recv(2**16):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    class Handler(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            seen.append((self.path, self.headers["Proxy-Authorization"], self.headers["Authorization"]))
            with socket.create_connection(("127.0.0.1", port)) as far:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                threading.Thread(target=copy, args=(self.connection, far), daemon=True).start()
                copy(far, self.connection)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://me:pw@127.0.0.1:{proxy.server_port}", seen
        finally:
            proxy.shutdown()


def test_the_commands_and_the_hook_both_go_through_the_https_proxy(issued, tmp_path):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(issued / "cert.pem", issued / "key.pem")
    answer = (200, "application/json", json.dumps({"user": "maya", "reply": "hi", **OWN_VERSIONS}).encode())
    developer = Developer(tmp_path)
    with http_stub(lambda *_: answer, tls) as url, tunnelling_proxy(int(url.rpartition(":")[2])) as (proxy, seen):
        developer.env["HTTPS_PROXY"] = proxy
        login = developer.run("ctxbox", "login", f"https://{NAME}", "--ca-file", issued / "ca.pem", input="token")
        assert "as maya" in login.stderr
        assert set(seen) == {(f"{NAME}:443", "Basic bWU6cHc=", None)}
        seen.clear()
        assert developer.hook("PreCompact").stdout == "hi"
        assert seen


@pytest.mark.parametrize(
    ("url", "variables", "expected"),
    [
        ("https://box.test", {"HTTPS_PROXY": "http://proxy.test:3128"}, "http://proxy.test:3128"),
        ("https://box.test", {"https_proxy": "proxy.test:3128"}, "http://proxy.test:3128"),
        ("https://box.test", {"HTTP_PROXY": "http://proxy.test"}, None),
        ("https://a.box.test:8443", {"HTTPS_PROXY": "http://proxy.test", "NO_PROXY": "x, .box.test"}, None),
        ("https://inbox.test", {"HTTPS_PROXY": "http://proxy.test", "NO_PROXY": "box.test"}, "http://proxy.test"),
        ("http://127.0.0.2:8765", {"http_proxy": "http://proxy.test"}, None),
        ("http://[::1]:8765", {"http_proxy": "http://proxy.test"}, None),
    ],
)
def test_which_proxy_serves_an_address(monkeypatch, url, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    proxy = proxy_for(url)
    assert (proxy and str(proxy.url)) == expected


@pytest.mark.parametrize("proxy", ["http://me:hunter2@127.0.0.1:{port}", "socks5://me:hunter2@127.0.0.1:{port}"])
def test_a_proxy_that_does_not_work_is_named_without_its_password(monkeypatch, proxy):
    monkeypatch.setenv("HTTPS_PROXY", proxy.format(port=free_port()))
    with pytest.raises((UnavailableError, InvalidInputError), match="NO_PROXY") as raised:
        Server(Login(f"https://{NAME}", "token")).call("GET", "/v1/whoami")
    assert "hunter2" not in str(raised.value)


def test_on_macos_the_keychain_is_trusted_unless_a_ca_is_named(monkeypatch, issued):
    monkeypatch.setattr(sys, "platform", "darwin")
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    assert isinstance(tls_context(None), truststore.SSLContext)
    assert not isinstance(tls_context(str(issued / "ca.pem")), truststore.SSLContext)
    monkeypatch.setenv("SSL_CERT_FILE", str(issued / "ca.pem"))
    assert len(tls_context(None).get_ca_certs()) == 1


def test_a_connection_is_used_again_and_a_cancellation_drops_it_before_any_answer():
    ports = []
    waiting = threading.Event()
    dropped = threading.Event()

    def answer(request, _):
        ports.append(request.client_address[1])
        request.close_connection = request.path == "/wait"
        if request.path == "/wait":
            waiting.set()
            request.rfile.read(1)
            dropped.set()
        else:
            request.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}")

    def wait(server, cancellation):
        with server.request("GET", "/wait", None, seconds=120, cancellation=cancellation):
            pass

    with http_stub(answer) as url, closing(Server(Login(url, "token"))) as server, ThreadPoolExecutor(1) as thread:
        server.call("GET", "/")
        cancellation = Cancellation()
        call = thread.submit(wait, server, cancellation)
        assert waiting.wait(60)
        cancellation.set()
        assert dropped.wait(60)
        assert "lost the connection" in str(call.exception())
        assert server.call("GET", "/") == {}
    assert ports[0] == ports[1] == ports[2] != ports[3]  # the first request asks for the server's version


@pytest.mark.parametrize("url", ["box.test", "ftp://box.test", "http://", "http://box.test:0", "http://box.test:x"])
def test_what_is_no_address_is_refused(url):
    with pytest.raises(InvalidInputError, match="not a server's address"):
        Server(Login(url, "token"))
