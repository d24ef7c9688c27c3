from dataclasses import replace
from datetime import UTC, datetime, timedelta

from ctxbox.base.savings import Gain
from ctxbox.folding.gain.conversations import Baseline, ContextSize, ModFold, Step, StepKind, session_gain

START = datetime(2027, 1, 1, tzinfo=UTC)
BASELINE = Baseline(fixed_tokens=20_000, limit_tokens=367_000, calls_per_request=1, requests=120, has_summary=False)
REWRITE = 460_000  # of the 40,000 tokens that stay


def fold(subagent="", **baseline):
    """It takes out 80,000 tokens, of a conversation that grows by 1,000 with each request."""
    return ModFold(START, subagent, 120_000, 40_000, replace(BASELINE, **baseline))


def steps(kind, count=1, subagent="", size_bytes=0):
    return [Step(START, subagent, kind, size_bytes)] * count


def calls(count, subagent=""):
    return steps(StepKind.CALL, count, subagent)


def gain_of(*events, since=START):
    timed = [replace(event, time=START + timedelta(seconds=place)) for place, event in enumerate(events)]
    folds = [event for event in timed if isinstance(event, ModFold)]
    return session_gain("claude-code", [], folds, [event for event in timed if isinstance(event, Step)], since)


def test_a_fold_is_a_loss_until_enough_requests_have_followed():
    assert gain_of(fold()) == Gain()
    assert gain_of(fold(), *calls(5)) == Gain(folds=1, kept_out_tokens=400_000, rewrite_tokens=REWRITE)
    assert gain_of(fold(), *calls(5)).net_tokens < 0 < gain_of(fold(), *calls(5), *steps(StepKind.REPLY)).net_tokens


def test_folds_add_up_and_only_the_period_counts():
    events = (fold(), *calls(10), fold(), *calls(10))
    assert gain_of(*events).kept_out_tokens == 10 * 80_000 + 10 * 160_000
    assert gain_of(*events, since=START + timedelta(seconds=20)) == Gain(kept_out_tokens=2 * 160_000)


def test_calls_made_together_are_one_request():
    assert gain_of(fold(calls_per_request=2.5), *calls(10)).kept_out_tokens == 4 * 80_000


def test_nothing_is_claimed_for_what_the_agent_would_have_summarised_by_itself():
    small = gain_of(fold(limit_tokens=167_000), *calls(60))
    # It would have compacted at the 29th request, from 168,000 tokens to 24,000: 64,000 fewer than we send.
    assert small.kept_out_tokens == 28 * 80_000 + 168_000 - 32 * 64_000
    assert small.net_tokens < 0 < gain_of(fold(), *calls(60)).net_tokens
    long = gain_of(*[event for _ in range(40) for event in (fold(), *calls(80))])
    assert 50_000 < long.kept_out_tokens / 3200 < 130_000


def test_a_summary_ends_the_gain_but_the_report_of_our_own_fold_does_not():
    compaction = steps(StepKind.COMPACTION)
    assert gain_of(fold(), *compaction, *calls(10)).kept_out_tokens == 800_000
    summarised = (fold(), *compaction, *calls(3), *compaction, *calls(7))
    assert gain_of(*summarised).kept_out_tokens == 3 * 80_000
    assert gain_of(*summarised, fold(), *calls(2)).kept_out_tokens == 5 * 80_000


def test_a_summary_that_goes_with_a_fold_is_one_more_request():
    assert gain_of(fold(has_summary=True), *calls(3)).kept_out_tokens == 3 * 80_000 - 140_000


def test_a_subagent_gains_only_from_its_own_folds():
    assert gain_of(fold(), *calls(2), *calls(9, "helper")).kept_out_tokens == 2 * 80_000
    assert gain_of(fold("helper"), *calls(2), *calls(9, "helper")).kept_out_tokens == 9 * 80_000


def test_a_read_back_costs_its_request_and_its_text_from_then_on():
    gain = gain_of(fold(), *calls(1), *steps(StepKind.READ_BACK, size_bytes=3000), *calls(2))
    assert gain.read_back_tokens == 140_000 + 11_500 and gain.kept_out_tokens == 80_000 + 2 * 79_000


def test_the_gateways_requests_count_as_reported_and_an_archive_claims_nothing():
    reported = [(95_000, 0, False), (60_000, 40_000, True), (61_000, 40_000, False), (15_000, 0, False)]
    sizes = [ContextSize(START + timedelta(seconds=place), *size) for place, size in enumerate(reported)]
    read_backs = [Step(START + timedelta(seconds=9), "", StepKind.READ_BACK, 4400)]
    expected = Gain(folds=1, kept_out_tokens=80_000, rewrite_tokens=575_000)
    assert session_gain("codex", sizes, [], read_backs, START) == expected
    assert session_gain("codex", [], [], read_backs, START) == Gain()
