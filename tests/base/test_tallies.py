import pytest

from ctxbox.base.tallies import last_tally


@pytest.mark.parametrize(
    ("output", "tally"),
    [
        ("a\n\x1b[31m=== 1 failed, 9 passed in 0.12s ===\x1b[0m\n", "1 failed, 9 passed"),
        ("Test Suites: 1 failed, 1 total\nTests:  2 failed, 7 passed, 9 total\nTime: 1 s\n", "2 failed, 7 passed"),
        ("test result: ok. 12 passed; 0 failed; 0 ignored\n", "12 passed"),
        ("[ERROR] Tests run: 8, Failures: 1, Errors: 0, Skipped: 0\n", "8 tests run, 1 failures"),
        ("  9 passing (2s)\n  1 failing\n", "9 passing, 1 failing"),
        ("# tests 3\n# pass 2\n# fail 1\n# duration_ms 40\n", "3 tests, 2 pass, 1 fail"),
        ("Found 3 errors in 2 files (checked 9 source files)\n", "3 errors"),
        ("job 7 failed to start\nsee a.py:3 error\n", ""),
    ],
)
def test_the_last_tally_is_read_in_each_runners_words(output, tally):
    assert last_tally(output) == tally
