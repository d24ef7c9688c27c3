"""The time that `ctxbox wrap` adds to a request with a 2 MB history, against parsing and writing that request's JSON.

The gateway runs in its own process; the model and the ctxbox server are stubs on loopback. What it adds is the median
time through it, less the median time straight to the model, taken in turns. A request that makes a new fold also waits
for redaction and the server, and is given by itself.
"""

import argparse
import http.client
import json
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from urllib.parse import urlsplit

from ctxbox.protocol.version import OWN_VERSIONS
from tests.support.developer import Developer
from tests.support.histories import ResponsesHistory, Use
from tests.support.http_stub import http_stub
from tests.support.wrapping import wrapping

HISTORY_BYTES = 2_000_000
CALLS_PER_FOLD = 100
SOURCE = "".join(
    f'{number}\t\tif err := step("{number}", &state); err != nil {{ return err }}\n' for number in range(40)
)


def _server(request, body):
    numbers = list(range(len(json.loads(body or b"{}").get("batch", {}).get("entries", ()))))
    answer = {"handle": f"out_{0:016x}", "numbers": numbers, "index": "x" * 30_000, "holds": True, **OWN_VERSIONS}
    return 200, "application/json", json.dumps(answer).encode()


def _work(history, calls):
    for _ in range(calls):
        use = Use(SOURCE, "Read", {"file_path": f"/src/{len(history.entries)}.go"})
        history.respond(use, text="Next, the callers.", signature="s" * 200)
    return json.dumps(history.request).encode()


def _seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def _poster(url, history):
    address = urlsplit(url)
    connection = http.client.HTTPConnection(address.netloc)

    def post(body):
        connection.request("POST", address.path + history.path, body, {history.session_header: "s1"})
        assert connection.getresponse().read() == b"{}"

    return post


def _measure(developer, rounds, *, folded):
    history = ResponsesHistory()
    history.prompt(f"Fix the cart, {folded=}")
    if not folded:
        history.request["tools"] = []
    while len(body := _work(history, 10)) < HISTORY_BYTES:
        pass
    with (
        http_stub(lambda *_: (200, "application/json", b"{}")) as model,
        wrapping(developer, model) as gateway,
    ):
        through = _poster(gateway.url, history)
        ways = {"through": through, "direct": _poster(model, history), "json": lambda it: json.dumps(json.loads(it))}
        through(body)
        times = defaultdict(list)
        for _ in range(rounds):
            for name, way in ways.items():
                times[name].append(_seconds(way, body))
        folding = _seconds(through, _work(history, CALLS_PER_FOLD))
    assert f"{2 if folded else 0} folds" in gateway.stderr, gateway.stderr
    median = {name: 1000 * statistics.median(values) for name, values in times.items()}
    added = median["through"] - median["direct"]
    print(
        f"{'Folded' if folded else 'Passed whole'}: adds {added:.1f} ms, "
        f"{added / median['json']:.2f}x the {median['json']:.1f} ms of the JSON"
        + (f"; a new fold takes {1000 * folding:.0f} ms" if folded else "")
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=50)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder, http_stub(_server) as server:
        developer = Developer(Path(folder), server)
        for folded in (True, False):
            _measure(developer, rounds, folded=folded)


if __name__ == "__main__":
    main()
