"""One HTTP POST on a plain socket, because importing an HTTP client would take longer than the rest of the hook."""

import os
import socket
import time

from ctxbox.client.credentials import Login, is_loopback
from ctxbox.protocol.version import PROTOCOL, PROTOCOL_HEADER

_REPLY_LIMIT_BYTES = 4 * 1024 * 1024


def post(login: Login, path: str, body: bytes, deadline: float) -> tuple[int, bytes]:
    """The status and body of the answer. Redirects are not followed. Raises OSError or ValueError."""
    scheme, _, rest = login.url.partition("://")
    authority, slash, prefix = rest.partition("/")
    if scheme not in ("http", "https") or not (login.url + login.token).isprintable():
        raise ValueError("not a usable URL and token")
    host, colon, port = authority.rpartition(":")
    if not colon or port.endswith("]"):
        host, port = authority, "443" if scheme == "https" else "80"
    host = host.strip("[]")
    headers = {"Authorization": f"Bearer {login.token}", "Content-Type": "application/x-ndjson"}
    headers[PROTOCOL_HEADER] = str(PROTOCOL)
    if not is_loopback(host) and (os.environ.get(f"{scheme}_proxy") or os.environ.get(f"{scheme.upper()}_PROXY")):
        return _post_by_proxy_rules(login, path, headers, body, deadline)
    headers |= {"Host": authority, "Content-Length": str(len(body)), "Connection": "close"}
    head = f"POST {slash}{prefix}{path} HTTP/1.1\r\n" + "".join(f"{k}: {v}\r\n" for k, v in headers.items())
    connection = socket.create_connection((host, int(port)), _remaining(deadline))
    try:
        if scheme == "https":
            connection = _start_tls(connection, host, login)
        connection.sendall(head.encode() + b"\r\n" + body)
        return _receive(connection, deadline)
    finally:
        connection.close()


def _start_tls(connection: socket.socket, host: str, login: Login) -> socket.socket:
    from ctxbox.client.http import tls  # slow to import

    try:
        return tls.tls_context(login.ca_file).wrap_socket(connection, server_hostname=host)
    except OSError as error:
        if advice := tls.explain(error):
            raise OSError(error.errno, advice) from error
        raise


def _receive(connection: socket.socket, deadline: float) -> tuple[int, bytes]:
    received = b""
    while len(received) <= _REPLY_LIMIT_BYTES:
        connection.settimeout(_remaining(deadline))
        part = connection.recv(256 * 1024)
        received += part
        head, _, body = received.partition(b"\r\n\r\n")
        status, *lines = head.lower().split(b"\r\n")
        fields = {name: value.strip() for name, _, value in (line.partition(b":") for line in lines)}
        is_chunked = fields.get(b"transfer-encoding") == b"chunked"
        if not part or (body and fields.get(b"content-length") == b"%d" % len(body)):
            return int(status[9:12]), _join_chunks(body) if is_chunked else body
    raise ValueError("the answer is too large")


def _join_chunks(body: bytes) -> bytes:
    parts, at = [], 0
    while (length := int(body[at : (end := body.index(b"\r\n", at))].partition(b";")[0], 16)) > 0:
        parts.append(body[end + 2 : end + 2 + length])
        at = end + length + 4
    return b"".join(parts)


def _post_by_proxy_rules(
    login: Login, path: str, headers: dict[str, str], body: bytes, deadline: float
) -> tuple[int, bytes]:
    from http.client import HTTPException
    from urllib import request

    from ctxbox.client.http.tls import tls_context

    opener = request.OpenerDirector()  # without the handlers that follow redirects and raise on a status
    for handler in (
        request.ProxyHandler(),
        request.HTTPHandler(),
        request.HTTPSHandler(context=tls_context(login.ca_file)),
    ):
        opener.add_handler(handler)
    try:
        with opener.open(request.Request(login.url + path, body, headers), timeout=_remaining(deadline)) as answer:
            return answer.status, answer.read(_REPLY_LIMIT_BYTES)
    except HTTPException as error:
        raise ValueError("the answer is not HTTP") from error


def _remaining(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return seconds
