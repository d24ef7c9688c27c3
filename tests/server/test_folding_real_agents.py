"""The real Codex under `ctxbox wrap`, against a model that counts and refuses as a provider does."""

import json
import re
from itertools import count, pairwise

import pytest

from ctxbox.agents.codex.transcript import read_transcript
from ctxbox.folding import compaction
from ctxbox.folding.history import History, Item
from ctxbox.folding.ledger import MemoryArchive
from ctxbox.folding.policy import CODEX_GATEWAY
from ctxbox.folding.recording import Request
from tests.support.real_agents import Call, Codex, CodexInCodeMode, Say

CALLS_PER_PROMPT = 16
HANDLE = re.compile(r"(out_\w{16})#list")


class Reader:
    """Reads one large file after another. No hook shortens such a read, so what is gained is gained by folding."""

    def __init__(self, agent):
        self.agent = agent
        self.calls = 0
        # Codex would otherwise start without a server that is slow to connect.
        agent.flags = ("-c", "mcp_servers.ctxbox.required=true", "-c", "mcp_servers.ctxbox.startup_timeout_sec=100")

    def read_until(self, calls):
        def choose(request):
            if self.agent.compactions or self.calls == calls:
                return Say(f"Read {self.calls} files.")
            self.calls += 1
            path = self.agent.developer.project / f"part{self.calls}.py"
            lines = [
                f"def step_{self.calls}_{line}(cart): return cart.total * {line}  # {'.' * 60}" for line in range(300)
            ]
            path.write_text("\n".join([f"ANIMAL = 'wombat{self.calls}x'", *lines]))
            return self.agent.shell(f"sed -n 1,400p {path.name}")

        resume = self.agent.session is not None
        return self.agent.run_strictly(f"Read up to file {calls}.", choose, resume=resume)


def read_back_the_first_file(agent):
    def choose(request):
        steps = [
            Call("ctx_search", {"queries": ["wombat1x"], "source": "session"}),
            Call("ctx_read", {"handle": HANDLE.search(json.dumps(request))[1] + "#1", "pattern": "step_1_250"}),
            Say("It was a wombat."),
        ]
        return steps[next(numbers)]

    numbers = count()
    requests = agent.run_strictly("What was in the first file?", choose, resume=True)
    before, searched, read = map(json.dumps, requests)
    assert "wombat1x" not in before and "ANIMAL = 'wombat1x'" in searched
    assert "step_1_250(cart)" not in searched and "step_1_250(cart)" in read
    return requests


@pytest.mark.timeout(1200)
def test_a_session_makes_six_times_the_calls_survives_resumes_and_reads_back(developer, server):
    developer.run("ctxbox", "init", "--agent", "codex")
    ordinary = Reader(Codex(developer))
    ordinary.read_until(40)
    assert ordinary.agent.compactions

    agent = Codex(developer, wrapped=True)
    reader = Reader(agent)
    requests = []
    while reader.calls <= 6 * ordinary.calls and not agent.compactions:
        requests += reader.read_until(reader.calls + CALLS_PER_PROMPT)
    assert re.search(r"ctxbox: \d folds? in 17 requests; up to about [\d,]+ tokens kept out", agent.stderr)
    requests += read_back_the_first_file(agent)
    assert not agent.compactions

    last = json.dumps(requests[-1])
    assert all(f"Read up to file {calls}." in last for calls in range(16, reader.calls + 1, CALLS_PER_PROMPT))
    parts = [agent.history.parts(request) for request in requests]
    changes = sum(after[: len(before)] != before for before, after in pairwise(parts))
    ((folds, sizes),) = server.sql(
        "SELECT count(*) FILTER (WHERE is_fold), count(*) FROM context_sizes JOIN sessions ON id = session_id "
        "WHERE agent_session_id = %s",
        [agent.session],
    )
    assert (changes, len(requests)) == (folds, sizes)
    print(f"Codex compacts after {ordinary.calls} calls; wrapped, not in {reader.calls}, with {folds} folds")


def test_codex_in_code_mode_is_folded_and_reads_back(developer):
    developer.run("ctxbox", "init", "--agent", "codex")
    agent = CodexInCodeMode(developer, wrapped=True)
    Reader(agent).read_until(CALLS_PER_PROMPT)
    read_back_the_first_file(agent)


@pytest.mark.parametrize("kind", [Codex, CodexInCodeMode])
def test_codexs_own_transcript_is_read_and_each_call_has_its_outcome(developer, kind):
    agent = kind(developer)
    piped = "(echo '1 failed, 9 passed'; exit 1) | tail"
    agent.run("Go", agent.shell("sh -c 'exit 1'"), agent.shell(piped), agent.create("a.txt", "hello"), Say("Done."))
    (transcript,) = developer.home.glob(".codex/sessions/**/*.jsonl")
    recorded = read_transcript(transcript.read_bytes().splitlines())
    assert [each.output_tokens for each in recorded if isinstance(each, Request)] == [5] * 4
    history = History(each for each in recorded if isinstance(each, Item))
    index = compaction.archive_all(history, MemoryArchive(), policy=CODEX_GATEWAY)
    assert index.split("\n")[-5:] == [
        "USER Go (#1-4)",
        "#1 Run sh -c 'exit 1' -> FAILED",
        f'#2 Run {piped} -> FAILED, 1 failed, 9 passed: "1 failed, 9 passed"',
        "#3 Edit a.txt -> +1 -0",
        "#4 replied: Done.",
    ]
