from ctxbox.base.savings import Gain, Total, describe


def test_each_source_has_its_net_bytes_and_its_count():
    totals = [Total("ctx_execute", 1, 5000, 300), Total("ctx_search", 1200, 0, 900)]
    assert describe(Gain(), totals, "here").splitlines()[3:6] == [
        "Net bytes saved here: 3,800",
        "ctx_execute: +4,700 (1 time; 5,000 became 300)",
        "ctx_search: -900 (1,200 times; 0 became 900)",
    ]


def test_the_gain_leads_as_a_rough_estimate_and_may_be_a_loss():
    gain = Gain(folds=1, kept_out_tokens=161_234, rewrite_tokens=460_000, read_back_tokens=90_444)
    assert describe(gain, [], "here").splitlines()[:2] == [
        "Estimated net tokens that folding kept out of requests here: -389,000",
        "1 fold: 161,000 kept out, less 460,000 for cache rewrites and 90,400 for read-backs",
    ]
