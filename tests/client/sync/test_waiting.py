"""No call waits for a silent connection or a suspended agent, nor far past its timeout."""

import fcntl
import json
import os
import signal
import socket
import subprocess
import threading
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from ctxbox.base.errors import InvalidInputError
from ctxbox.client.sync import transfer, upload, walk
from tests.support.mirrors import Laptop, contents, mirrors_of
from tests.support.projects import commit_all, git, write
from tests.support.relay import Relay
from tests.support.server import CTXBOX, eventually, text_of


class Swallowing(Relay):
    """The first connection that carries these words goes silent."""

    def __init__(self, url, words):
        address = urlsplit(url)
        super().__init__((address.hostname, address.port))
        self.url = f"http://127.0.0.1:{self.address[1]}"
        self.words = words
        self.has_swallowed = threading.Event()

    def _copy(self, source, sink):
        is_silent = False
        try:
            while data := source.recv(2**16):
                if self.words in data and not self.has_swallowed.is_set():
                    is_silent = True
                    self.has_swallowed.set()
                if not is_silent:
                    sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)
        except OSError:
            pass


@pytest.mark.parametrize(
    ("words", "size"),
    [
        (b"GET /v1/mirrors/parts", 2**21),
        (b"POST /v1/mirrors/parts", 2**21),
        (b"&parts=1", 2**21),
        (b"&version=", 1),
        (b"?unless=", 1),
        (b'{"version":', 1),  # the answer to an upload that was applied
    ],
)
def test_a_connection_that_goes_silent_is_replaced(server, user, home, project, monkeypatch, words, size):
    assert transfer._SILENCE_SECONDS[0] < 20
    monkeypatch.setattr(transfer, "_SILENCE_SECONDS", (1, *transfer._SILENCE_SECONDS[1:]))
    write(project, {"file": os.urandom(size)})
    with Swallowing(user.url, words) as relay:
        laptop = Laptop(server, replace(user, url=relay.url), project)
        assert contents(laptop.sync(is_behind=True)) == contents(project)
        assert relay.has_swallowed.is_set()
        laptop.close()


@pytest.mark.anyio
async def test_a_slow_sync_outlasts_its_call_which_says_how_far_it_is_and_is_sent_only_once(server, project):
    remote = server.user(roots=[])
    write(project, {"a": "one"})
    script = {"language": "shell", "code": "cat a", "timeout": 1000}
    mirrors_of(server, remote).mkdir(parents=True)
    async with remote.bridge(project) as client:
        with open(mirrors_of(server, remote) / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # as while another of the user's mirrors is being unpacked
            for _ in range(2):  # the second call waits behind the first one's sync, and outlasts a heartbeat
                result = await client.call_tool("ctx_execute", script)
                assert result.is_error
                assert "0.0 of 0.0 KiB. The sync goes on" in text_of(result)
        (head,) = eventually(lambda: list(mirrors_of(server, remote).glob("*/head")))
        assert text_of(await client.call_tool("ctx_execute", script | {"timeout": 30_000})) == "one"
    assert len(json.loads(head.read_text())["versions"]) == 1


def test_exec_gives_up_on_a_slow_sync_at_its_timeout(server, project):
    remote = server.user(roots=[])
    write(project, {"a": "one"})
    mirrors_of(server, remote).mkdir(parents=True)
    with open(mirrors_of(server, remote) / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        result = remote.ctxbox("exec", "shell", "--timeout", 1000, cwd=project, input="cat a")
    assert result.returncode == 75 and "Run it again" in result.stderr
    assert remote.ctxbox("exec", "shell", cwd=project, input="cat a").stdout == "one"


def test_a_refusal_that_comes_after_heartbeats_still_names_its_cause(laptop, project, monkeypatch):
    monkeypatch.setattr(walk, "check_path", lambda path: None)
    monkeypatch.setattr(upload, "check_path", lambda path: None)
    (project / ("d/" * 101)).mkdir(parents=True)
    laptop.mirrors.mkdir(parents=True)
    with open(laptop.mirrors / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        threading.Timer(6, fcntl.flock, [lock, fcntl.LOCK_UN]).start()
        with pytest.raises(InvalidInputError, match="100 levels"):
            laptop.sync()
    assert len(laptop.sent) == 1


def test_an_agent_that_is_suspended_in_mid_sync_keeps_no_other_waiting(server, project):
    remote = server.user(roots=[])
    commit_all(write(project, {"a": "one"}))
    params = {"name": "ctx_execute", "arguments": {"language": "shell", "code": "cat a", "timeout": 120_000}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    with Swallowing(remote.url, b"&version=") as relay:
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": project}
        with subprocess.Popen([*CTXBOX, "mcp"], env=replace(remote, url=relay.url).env, **options) as bridge:
            try:
                print(json.dumps(call), file=bridge.stdin, flush=True)
                assert relay.has_swallowed.wait(60)
                bridge.send_signal(signal.SIGSTOP)
                other = run_ctxbox_through(relay, remote, project, "cat a; git log --format=%s")
                assert other == "one" + git(project, "log", "--format=%s")
                write(project, {"a": "two"})
            finally:
                bridge.send_signal(signal.SIGCONT)
            relay._drop()
            assert not json.loads(bridge.stdout.readline())["result"].get("isError")
        assert run_ctxbox_through(relay, remote, project, "cat a") == "two"


def run_ctxbox_through(relay, user, project, code):
    result = replace(user, url=relay.url).ctxbox("exec", "shell", "--timeout", 60_000, cwd=project, input=code)
    assert result.returncode == 0, result.stderr
    return result.stdout
