import re

import pytest

from ctxbox.compressor.digest.output import compress_output

PASSES = "".join(f"--- PASS: TestCase{n} (0.00s)\n" for n in range(400))


def test_a_stack_after_a_gap_gives_the_place():
    failure = (
        "{0}) CartTest::test{0}\nFailed asserting that {0} is 0.\n\n/app/vendor/A.php:5\n/app/CartTest.php:{0}0\n\n"
    )
    digest = compress_output(PASSES + "".join(map(failure.format, range(1, 21))) + "FAILURES!\n")
    assert all(f"CartTest.php:{n}0" in digest for n in range(1, 21))


def test_a_stack_with_calls_between_its_places_gives_the_place():
    frames = ["/usr/local/go/src/runtime/panic.go:770", "/app/book.go:88", "/app/book_test.go:19"]
    stack = "".join(f"main.step{n}(0x0)\n\t{frame} +0x2c\n" for n, frame in enumerate(frames))
    digest = compress_output(f"{PASSES}panic: nil map\n\ngoroutine 4 [running]:\n{stack}{PASSES}")
    assert "/app/book.go:88" in digest and "/app/book_test.go:19" in digest


@pytest.mark.parametrize("count", [3, 120])
def test_a_fixtures_error_counts_once_for_each_test(count):
    parts = [
        "test_a.py::test_query[{0}] ERROR\n",
        "____ ERROR at setup of test_query[{0}] ____\n\nE   OSError: no database\n\nconftest.py:3: OSError\n",
        "ERROR test_a.py::test_query[{0}] - OSError: no database\n",
    ]
    running, reports, summary = ("".join(map(part.format, range(count))) for part in parts)
    digest = compress_output(f"{PASSES}{running}=== ERRORS ===\n{reports}=== short test summary info ===\n{summary}")
    assert f"[{count - 1} more with this message" in digest and "more like it" not in digest


def test_a_test_counts_once_beside_its_file_and_its_suite():
    report = "  ● Totals › adds tax\n\n    Expected: 4\n    Received: 5\n\n      at f (src/a.test.ts:7:1)\n"
    digest = compress_output(f"{PASSES}FAIL src/a.test.ts\n    ✕ adds tax (4 ms)\n\n{report}")
    assert digest.count("adds tax") == 1 and "src/a.test.ts:7:1" in digest


@pytest.mark.parametrize("error", [" error: no such name", " [javac] src/B.java:9: error: no such name"])
def test_an_error_that_is_indented_under_a_warning_is_no_part_of_it(error):
    warning = "src/A.java:3: warning: it is deprecated\n" + "    old(rows);\n" * 4
    assert re.search(rf"\[errors\]\n\d+: {re.escape(error)}", compress_output(f"{PASSES}{warning}{error}\n{PASSES}"))


def test_an_error_in_a_box_has_its_place():
    box = "╷\n│ Error: the bucket exists\n│ \n│   with bucket.b{0},\n│   on main.tf line {0}, in resource:\n╵\n"
    assert "[2 more with this message: main.tf:2; main.tf:3]" in compress_output(
        PASSES + "".join(map(box.format, "123"))
    )


def test_an_error_has_its_own_file_after_more_warnings_than_are_read():
    warnings = "".join(f"  {n}:7  warning  'v{n}' is never used  no-unused-vars\n" for n in range(1, 31))
    text = (
        "".join(f"\n/app/part{n}.js\n{warnings}" for n in range(30)) + "  90:3  error  'x' is not defined  no-undef\n"
    )
    assert re.search(r"\[errors\]\n\d+: /app/part29.js\n\d+:   90:3  error", compress_output(text))
