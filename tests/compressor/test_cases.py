"""Outputs that a digest of independent lines gets wrong, through the command and through the hook's function."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from ctxbox.cli import main
from ctxbox.compressor.digest.for_hook import strict_digest
from tests.compressor.expanding import expanded


def case(name):
    return (Path(__file__).parent / "cases" / name).read_bytes().decode()


def by_command(text):
    digest = CliRunner().invoke(main, ["compress", "--kind", "output"], input=text.encode()).stdout
    assert len(digest.encode()) <= 7500 < len(text.encode())
    return digest


def by_hook(text):
    shorter = strict_digest(text).text
    assert len(shorter) < len(text)
    return shorter


both = pytest.mark.parametrize("digest_of", [by_command, by_hook])


@both
def test_an_error_stands_under_its_own_file(digest_of):
    def file_above_the_error(text):
        return re.findall(r"/home\S+\.js$", text.partition("'totl' is not defined")[0], re.MULTILINE)[-1]

    text = case("lint-one-error.txt")
    digest = digest_of(text)
    assert "90:3  error  'totl' is not defined" in digest
    assert file_above_the_error(digest) == file_above_the_error(text)


@both
def test_one_message_comes_once_with_every_place(digest_of):
    text = case("same-message-many-places.txt")
    digest = digest_of(text)
    places = re.findall(r"--> (\S+)", text)
    assert len(places) == 22 and all(place in digest for place in places)
    assert digest.count("mismatched types") == 1 and "[21 more with this message" in digest


@both
def test_the_failed_test_and_the_tally_outrank_harmless_errors(digest_of):
    digest = digest_of(case("late-failure.txt"))
    assert "TEST-UNEXPECTED-FAIL | ui/checkout.js | total was 0" in digest
    assert "Passed: 90" in digest and "Failed: 1" in digest
    assert digest.count("carrying on") == 1


@both
def test_tallies_are_summed(digest_of):
    text = case("many-verdicts.txt")
    assert "add up to 230 passed, 0 failed" in digest_of(text)
    assert "add up to 9,200 passed, 0 failed" in digest_of(text * 40)


def test_every_planned_action_is_listed():
    text = case("plan-destroys.txt")
    digest = by_command(text)
    actions = re.findall(r"# (\S+ will be \w+)", text)
    assert len(actions) == 26 and all(action in digest for action in actions)
    assert "Plan: 23 to add, 0 to change, 3 to destroy." in digest


@both
def test_every_hit_is_listed(digest_of):
    text = case("grep-hits.txt")
    _, heading, *places = digest_of(text).splitlines()
    assert heading == "[140 hits read:] from shop.legacy import old_price"
    assert expanded(places) == [line.rpartition(":")[0] for line in text.splitlines()]


@both
def test_every_changed_file_is_listed_with_its_status(digest_of):
    text = case("git-status.txt")
    assert expanded(digest_of(text).splitlines()[1:]) == text.splitlines()


def test_every_commit_is_listed_with_its_subject():
    text = case("git-log.txt")
    digest = by_command(text)
    commits = re.findall(r"commit (\w{12}).*\n.*\n.*\n\n +(.*)", text)
    assert len(commits) == 50 and all(re.search(rf"{commit}.* {subject}\b", digest) for commit, subject in commits)


def test_the_short_fields_of_each_record_stay_together():
    text = case("issue-list.json")
    digest = by_command(text)
    assert all(f"\n{issue['number']} | {issue['title']}\n" in digest for issue in json.loads(text))


def test_a_marker_before_some_rows_shifts_no_column():
    digest = by_command(case("table-with-marker-column.txt"))
    assert "110 rows" in digest and "[3 marked as failed" in digest and "ACTIVE: failed | " in digest
    for unit in ("stock_ledger", "user_ledger", "price_ledger"):
        assert f"● {unit}.service | The {unit} worker" in digest


def test_a_page_snapshot_keeps_every_link_and_reference():
    text = case("page-snapshot.txt")
    digest = by_command(text)
    assert all(link in digest for link in re.findall(r'link (".*)', text))


@pytest.mark.parametrize(
    "name", ["plan-destroys.txt", "git-log.txt", "issue-list.json", "table-with-marker-column.txt", "page-snapshot.txt"]
)
def test_the_hook_leaves_whole_what_is_neither_a_log_nor_can_be_factored(name):
    assert strict_digest(case(name)) is None


def test_source_is_outlined_and_its_error_words_are_not_errors():
    body = '    if not rows:\n        raise ValueError("error: failed to load")\n' + "    rows = sorted(rows)\n" * 6
    text = "".join(f"def step_{n}(rows):\n{body}\n" for n in range(60))
    digest = by_command(text)
    assert all(f"{10 * n + 1}-{10 * n + 9}: def step_{n}(rows):" in digest for n in range(60))
    assert "error" not in digest.partition("\n")[0]
    assert strict_digest(text) is None


def test_a_diff_gives_each_file_its_counts_and_lines():
    hunk = "@@ -1,21 +1,31 @@\n context\n" + "-error: old\n" * 20 + "+ERROR: new\n" * 30
    text = "".join(f"diff --git a/f{n}.c b/f{n}.c\n--- a/f{n}.c\n+++ b/f{n}.c\n{hunk}" for n in range(30))
    digest = by_command(text)
    assert all(f"f{n}.c +30 -20 (lines {55 * n + 1}-{55 * n + 55})" in digest for n in range(30))
    assert digest.count(hunk) == 1
    assert strict_digest(text) is None


@both
def test_each_failing_pytest_test_has_its_name_place_and_message(digest_of):
    source = "        rows = load(rows)\n" * 30
    text = "".join(
        f"{f' test_case_{n} ':_^80}\n\n    def test_case_{n}():\n{source}>       assert rows == {n}\n"
        f"E       assert -1 == {n}\n\ntests/test_rows.py:{100 + n}: AssertionError\n"
        for n in range(12)
    )
    digest = digest_of(f"{' FAILURES ':=^80}\n{text}===== 12 failed in 0.31s =====\n")
    assert re.search(r"test_case_0 .*assert -1 == 0\n.*tests/test_rows.py:100:", digest, re.S)
    assert all(f"tests/test_rows.py:{100 + n} test_case_{n} E assert -1 == {n}" in digest for n in range(1, 12))


@both
def test_each_failure_in_json_events_has_its_own_message_though_tests_interleave(digest_of):
    def event(action, n, output=None):
        fields = {"Time": "2031-04-02T10:00:00Z", "Action": action, "Package": "shop", "Test": f"TestCase{n}"}
        return json.dumps(fields | ({"Output": output} if output else {})) + "\n"

    tests = range(130)
    text = "".join(event("run", n) + event("output", n, f"=== RUN   TestCase{n}\n") for n in tests)
    text += "".join(event("output", n, f"    a_test.go:{n}: got {n} rows, want 0\n") for n in tests if n % 10 == 0)
    for n in tests:
        verdict = "PASS" if n % 10 else "FAIL"
        text += event("output", n, f"--- {verdict}: TestCase{n} (0.00s)\n") + event(verdict.lower(), n)
    digest = digest_of(text)
    for n in tests[::10]:
        assert re.search(rf"a_test.go:{n}\b[^;]* got {n} rows, want 0 \[TestCase{n}\]", digest)
