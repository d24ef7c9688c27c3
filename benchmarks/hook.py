"""What one run of `ctxbox-hook` costs the agent, beside an interpreter that does nothing.

The server is a stand-in on loopback, so these are the client's costs alone. Runs alternate with the baseline's.
"""

import argparse
import json
import socket
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

from ctxbox.protocol.version import OWN_VERSIONS
from tests.support.developer import Developer
from tests.support.http_stub import http_stub
from tests.support.payloads import recorded
from tests.support.server import eventually

BUILD_LOG = "".join(f"[{n}] fetching https://example.com/pkg{n}: cache key {n:08x} passed\n" for n in range(480))
CALL = recorded("claude-code", "PostToolUse")
ABOUT_TO_RUN = recorded("claude-code", "PreToolUse")
OWN_CALL = recorded("claude-code", "PreToolUse.mcp", tool_name="mcp__ctxbox__ctx_execute")

# A name, the payload, and the server's delay in seconds (None: nothing is listening).
CASES = (
    ("Prompt", recorded("claude-code", "UserPromptSubmit"), 0),
    ("Before a command that names no file", ABOUT_TO_RUN | {"tool_input": {"command": "npm test"}}, 0),
    ("Before a read", ABOUT_TO_RUN | {"tool_input": {"command": "cat build.log"}}, 0),
    ("Tool result", CALL, 0),
    ("Tool result of 30 KB", CALL | {"tool_response": {"stdout": BUILD_LOG}}, 0),
    ("Tool result, server takes 300 ms", CALL, 0.3),
    ("Tool result, server down", CALL, None),
    ("Waits for an answer", OWN_CALL, 0),
    ("Waits for an answer, server down", OWN_CALL, None),
    ("Waits for an answer, server silent", OWN_CALL, 60),
)


def timed(developer, *command, payload=""):
    time.sleep(0.02)  # lets the previous run's background sender finish, as an agent's own work would
    start = time.perf_counter()
    developer.run(*command, input=payload)
    return (time.perf_counter() - start) * 1000


def measure(payload, delay, runs):
    over = threading.Event()

    def answer(*_):
        over.wait(delay)
        return 200, "application/json", json.dumps({"reply": "", **OWN_VERSIONS}).encode()

    with tempfile.TemporaryDirectory() as folder, http_stub(answer) as url, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        developer = Developer(Path(folder), f"http://127.0.0.1:{closed.getsockname()[1]}" if delay is None else url)
        (developer.project / "build.log").write_text(BUILD_LOG)
        text = json.dumps(payload | {"cwd": str(developer.project)})
        pairs = [
            (
                timed(developer, sys.executable, "-c", "pass"),
                timed(developer, "ctxbox-hook", "claude-code", payload=text),
            )
            for _ in range(runs)
        ]
        over.set()
        time.sleep(0.1)
        eventually(lambda: not list(developer.client_home.glob("spool/*/lock")))
    return zip(*pairs, strict=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--data", help="not used: the payloads are recordings kept with the tests")
    runs = parser.parse_args().runs
    print("| Event | Hook, median ms | `python -c pass`, median ms | Ratio | Slowest, ms |\n|---|---|---|---|---|")
    for name, payload, delay in CASES:
        baseline, hook = measure(payload, delay, runs)
        ours, bare = statistics.median(hook), statistics.median(baseline)
        print(f"| {name} | {ours:.1f} | {bare:.1f} | {ours / bare:.1f}x | {max(hook):.0f} |", flush=True)


if __name__ == "__main__":
    main()
