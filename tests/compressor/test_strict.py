import json

import pytest

from ctxbox.compressor.digest.for_hook import strict_digest

PASSES = "".join(f"=== RUN   TestCase{n}\n--- PASS: TestCase{n} (0.00s)\n" for n in range(200))
ENDING = "--- FAIL: TestTax (0.00s)\n    tax_test.go:9: got 1, want 2\nFAIL\n"


def many(template, count=300):
    return "".join(template.format(n=n, word="".join(chr(97 + int(d)) for d in str(n))) + "\n" for n in range(count))


def test_a_log_loses_its_repetition_from_two_kilobytes():
    assert strict_digest(PASSES[:1900] + ENDING) is None
    result = strict_digest(PASSES[:2100] + "\n" + ENDING)
    assert not result.lossless and all(line in result.text for line in ENDING.splitlines()) and len(result.text) < 400


def test_hits_stand_under_their_file():
    text = many("internal/server/routes.go:{n}:\treturn {word}", 20) + "cmd/main.go:4:x\n"
    result = strict_digest(text)
    assert result.lossless and "\ninternal/server/routes.go\n0:\treturn a\n1:\treturn b\n" in result.text
    assert result.text.endswith("\n\ncmd/main.go:4:x\n")


@pytest.mark.parametrize(
    "text",
    [
        many('{n:>6}\tlog.Printf("ERROR: failed to open %s", name{n});'),
        many("\texample.test/module/{word} v1.{n}.0"),
        many("a1b2c{n} 2031-04-02 10:00:00 {word} {word}x {word}y fix error: {word}z"),
        many("2031-04-02 10:00:00 src/{word}{n}.py"),
        many("-rw-r--r-- 1 dev dev {n} 2031-04-02 10:00:00.000 +0000 file{n}"),
        many("2031-04-02 10:00:00 {n:>10} daily export {n}.csv"),
        "time,level,message\n" + many("2031-04-02 10:00:00,INFO,served {n}"),
        json.dumps([{"level": "info", "time": "10:00:00", "msg": "served"}] * 300, indent=1),
        many("第{n}段：这里说明了错误处理和失败后的重试。"),
        PASSES + "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n",
    ],
    ids=[
        "source",
        "modules",
        "history",
        "timed paths",
        "listing",
        "sizes",
        "table",
        "json",
        "prose",
        "log with a diff",
    ],
)
def test_what_is_not_a_log_stays_whole(text):
    assert strict_digest(text) is None


@pytest.mark.parametrize("template", [" M src/{word}.go", "src/a.go:{n}:call({n})", "\tvalue{n} := load({n})"])
def test_a_log_with_a_list_or_source_after_it_loses_no_line(template):
    assert not strict_digest(PASSES + ENDING).lossless
    result = strict_digest(PASSES + ENDING + many(template, 40))
    assert result is None or result.lossless


@pytest.mark.parametrize(
    ("step", "is_log"), [(1, True), (-1, False), (23, False)], ids=["log", "history", "listing in no order"]
)
def test_only_times_that_run_forward_make_a_log(step, is_log):
    text = "".join(f"2031-04-02 10:{n * step % 60:02}:00 Bump the parser to 1.{n}\n" for n in range(1, 60))
    assert (strict_digest(text) is not None) == is_log


def test_a_file_named_in_two_ways_has_one_heading():
    hit = "/home/dev/app/src/a.go-{0}0-before\nsrc/a.go:{0}1:match\n/home/dev/app/src/a.go-{0}2-after\n--\n"
    other = "/home/dev/app/lib/src/a.go-7-another file\n"
    result = strict_digest("".join(map(hit.format, range(1, 9))) + other)
    assert result.lossless and "\nsrc/a.go\n10-before\n11:match\n12-after\n--\n20-before\n" in result.text
    assert other in result.text
