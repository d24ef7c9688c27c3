import json
import socket

import psutil

from tests.support.server import eventually

PRINT = {"language": "python", "code": "print('x' * 9_000_000)"}


def test_a_reply_that_nobody_reads_is_dropped_and_one_that_is_read_arrives(start_server):
    server = start_server(body_stall_seconds=2, pool_size=0)
    user, body = server.user(), json.dumps(PRINT)
    head = f"POST /v1/exec HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {user.token}\r\n"

    with socket.create_connection(("127.0.0.1", server.port)) as client:
        client.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        assert client.recv(12) == b"HTTP/1.1 200"

        def is_held():
            connections = psutil.Process(server.process.pid).net_connections()
            return any(connection.raddr == client.getsockname() for connection in connections)

        eventually(lambda: not is_held())

    assert len(user.request("POST", "/v1/exec", json=PRINT).content) > 9_000_000
