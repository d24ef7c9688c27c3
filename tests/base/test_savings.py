from ctxbox.base.savings import Total, describe


def test_each_source_has_its_net_bytes_and_its_count():
    totals = [Total("ctx_execute", 1, 5000, 300), Total("ctx_search", 1200, 0, 900)]
    assert describe(totals, "here").splitlines()[:3] == [
        "Net bytes saved here: 3,800",
        "ctx_execute: +4,700 (1 time; 5,000 became 300)",
        "ctx_search: -900 (1,200 times; 0 became 900)",
    ]
