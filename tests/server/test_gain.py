"""The estimate of folding's gain, against the requests that the real Claude Code sent with and without folding."""

import json

import pytest

from ctxbox.folding.gain.estimate import REWRITE_WEIGHT
from tests.support.long_sessions import LongSession
from tests.support.real_agents import Call, Say
from tests.support.server import eventually

READS = 36  # enough for Claude Code to compact by itself


class MeasuredSession(LongSession):
    summarised_tokens = 0  # the size of its requests for a summary

    def _asks_for_summary(self, sent):
        asks = super()._asks_for_summary(sent)
        self.summarised_tokens += asks * len(json.dumps(sent, ensure_ascii=False)) // 3
        return asks


def sizes_of_work(developer):
    """The size of each request for the same work, and the places of those that followed a fold."""
    agent = MeasuredSession(developer)
    folded_at = []

    def work():
        for number in range(READS):
            yield agent.read(files=1 + (number % 4 == 3))
            yield agent.shell(f"echo step {number}")
        yield Say("Done.")

    def script():
        handle = None
        for step in work():
            if agent.handle != handle:
                handle = agent.handle
                folded_at.append(len(agent.sizes) - 1)
            yield step

    agent.converse(script(), "Read the parts")
    return agent, folded_at


def gain_of(developer):
    return json.loads(developer.run("ctxbox", "stats", "--json").stdout)["estimated_gain"]


@pytest.mark.timeout(600)
def test_the_estimate_is_near_the_true_gain_and_falls_with_a_read_back(developer):
    developer.run("ctxbox", "init", "--agent", "claude-code")
    config = developer.project / ".ctxbox.toml"
    config.write_text("fold = false")
    alone, _ = sizes_of_work(developer)
    assert alone.compactions == 1 and not any(gain_of(developer).values())

    config.unlink()
    agent, folded_at = sizes_of_work(developer)
    eventually(lambda: not developer.spooled())
    gain = gain_of(developer)
    kept_out = sum(alone.sizes) + alone.summarised_tokens - sum(agent.sizes)
    rewrites = REWRITE_WEIGHT * sum(agent.sizes[place] - agent.sizes[0] for place in folded_at)
    print(f"true: {kept_out:,} kept out, {rewrites:,.0f} for rewrites, {kept_out - rewrites:,.0f} net; {gain}")
    assert gain["folds"] == len(folded_at) >= 2
    assert gain["kept_out_tokens"] == pytest.approx(kept_out, rel=0.15)
    assert gain["rewrite_tokens"] == pytest.approx(rewrites, rel=0.15)

    look_back = iter([Call("ctx_read", {"handle": f"{agent.handle}#1"}), Say("Done.")])
    agent.converse(look_back, "Look back", flags=("--resume", agent.session))
    eventually(lambda: gain_of(developer)["read_back_tokens"] > agent.sizes[-1])
