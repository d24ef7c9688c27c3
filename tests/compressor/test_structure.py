"""Outputs with several tables, trees and records, and those that are cut short or very large."""

import json
import re
import tracemalloc

import pytest

from ctxbox.compressor.digest.data import parsing
from ctxbox.compressor.digest.for_hook import strict_digest
from ctxbox.compressor.digest.output import compress_output
from tests.compressor.test_rare_values import word


def test_each_of_several_tables_keeps_its_own_heading():
    ships = "Ships in port\nName      Berth  Crew   State\nheron     4      12     moored\n"
    crates = "".join(f"{word(n):<10}{n % 7:<7}{n % 50:<7}{'wet' if n == 300 else 'dry'}\n" for n in range(600))
    digest = compress_output(f"{ships}Crates\nLabel     Shelf  Kilos  Condition\n{crates}")
    assert "2 tables" in digest and "heron 4 12 moored" in digest
    assert "600 rows" in digest and "Condition: wet" in digest and "State: " not in digest


def test_a_heading_in_small_letters_over_numbers_starts_a_table():
    rows = "".join(
        f"  {n:>5}  {n % 9:>5}  {9000 if n == 77 else n % 60:>5}  {n % 4:>5}  {word(n)}\n" for n in range(400)
    )
    assert "bytes: 0 to 9000" in compress_output(f"#  slot  reads  bytes  waits  owner\n{rows}")


def test_a_remark_between_numbered_rows_is_no_row():
    rows = [f"{n:>5}  {word(n):<12}  {n % 60:>6}  idle" for n in range(400)]
    rows.insert(200, "summary:  the machine has been up for 3 days")
    assert "400 rows" in compress_output("\n".join(["  PID  OWNER           SIZE  STATE", *rows]))


def test_numbers_that_do_not_stand_under_their_names_keep_their_columns():
    rows = "".join(f"{word(n):<8} {n % 9:>3} {n % 60:>3} {n % 4:>3} {n:>4}\n" for n in range(400))
    assert "<written_bytes>: 0 to 59" in compress_output(f"name  <read_bytes> <written_bytes> <waits> <age>\n{rows}")


def test_a_number_that_repeats_another_column_leaves_room_for_the_message():
    issues = [
        {"rule": f"shop:{word(n) * 30}", "level": f"L{n}", "file": f"{'lib/' * 20}{n}.c", "line": n, "startLine": n}
        | {"message": f"The {word(n)} branch is empty", "url": f"https://ci.test/{'x' * 300}"}
        for n in range(20)
    ]
    digest = compress_output(json.dumps(issues))
    assert all(issue["message"] in digest for issue in issues) and "| startLine" not in digest


@pytest.mark.parametrize("failures", [0, 1])
def test_a_json_report_is_its_tally_only_if_nothing_failed(failures):
    tests = [{"title": f"adds up {word(n)}"} for n in range(400)]
    digest = compress_output(json.dumps({"stats": {"tests": 400, "passes": 399, "failures": failures}, "all": tests}))
    assert "stats.passes: 399" in digest and ("adds up" in digest) == bool(failures)


def test_a_padded_text_is_whole_if_it_fits_without_the_padding():
    lines = [f"{word(n)} limit:{' ' * 60}{n} {'units ' * (n % 3)}" for n in range(130)]
    assert compress_output("\n".join(lines)).splitlines()[1:] == [" ".join(line.split()) for line in lines]


def test_a_drawn_tree_keeps_its_outer_entries():
    text = ""
    for scope in ("compile", "runtime", "test"):
        text += f"{scope} - what it needs\n"
        for n in range(12):
            text += f"+--- shop:{scope}-{word(n)}:1.{n}\n" + "".join(f"|    +--- lib:{word(k)}:2\n" for k in range(30))
    digest = compress_output(text)
    assert all(line.removeprefix("+--- ") in digest for line in text.splitlines() if not line.startswith("|"))


def test_a_title_over_nested_lines_is_shown():
    detail = "".join(f"    {word(k * 37)}Setting {word(k)} mode {'on ' * (k % 5)}\n" for k in range(150))
    titles = ["Left sensor, brass", "The pump below deck", "Spare valve of the boiler room"]
    digest = compress_output("".join(f"\n{title}\n{detail}" for title in titles))
    assert all(title in digest for title in titles)


def test_records_with_padded_keys_and_no_gap_are_a_table():
    record = "Name       : {}\nVersion    : 1.{}\nBuild Host : north\nDisk Size  : {}\n"
    digest = compress_output("".join(record.format(word(n), n, 70_000 if n == 9 else n) for n in range(140)))
    assert "140 records, each listed" in digest and "Build Host: north" in digest
    assert f"\n{word(9)} | 1.9 | 70000\n" in digest


def test_a_field_that_few_records_have_is_named_where_it_is_filled():
    records = [{"name": f"job {word(n)}", "url": f"https://ci.test/{'x' * 900}"} for n in range(10)]
    records[4]["reason"] = "paused"
    assert "\njob e | reason: paused\n" in compress_output(json.dumps(records))


def test_a_failed_row_is_listed_once():
    records = [{"name": f"job {word(n)}", "state": "ok", "url": f"https://ci.test/{'x' * 900}"} for n in range(10)]
    records[4]["state"] = "failed"
    digest = compress_output(json.dumps(records))
    assert all(digest.count(record["name"]) == 1 for record in records)


def test_xml_that_breaks_off_is_read_as_far_as_it_goes():
    cases = [f'<testcase name="{word(n)}_adds_up"/>' for n in range(400)]
    cases[7] = '<testcase name="rounds"><failure message="3 is not 4"/></testcase>'
    digest = compress_output("<testsuite>\n" + "\n".join(cases) + "\n<testcase na")
    assert "XML that is cut short" in digest and "3 is not 4" in digest and "399 tests without a failure" in digest


def test_numbers_with_exponents_have_a_range_whatever_the_column_is_called():
    rows = "".join(f"{word(n)},{'NA' if n == 5 else '2.5e-03' if n == 6 else n + 1}\n" for n in range(1500))
    assert "baseline: 2.5e-03 to 1500, NA" in compress_output(f"gene,baseline\n{rows}")


def test_times_that_are_in_no_order_have_no_range():
    digest = compress_output("".join(f"INFO due at 10:{n * 7 % 60:02}:00 for the shop\n" for n in range(400)))
    assert "×400 from line 1: INFO due at ‹…› for the shop" in digest


def test_a_running_tally_is_not_added_up():
    assert "add up" not in compress_output("".join(f"{n} passed, 1 failed\n" for n in range(1, 600)))
    assert "add up" in compress_output("".join(f"{n % 7 + 1} passed, 1 failed\n" for n in range(1, 600)))


def test_the_hook_keeps_the_opening_line_that_a_preview_would_have_shown():
    lines = [f"INFO {word(n % 60 * 17)} {'stage ' * (n % 60 % 20)}took {n} ms" for n in range(1500)]
    lines[::50] = [f"INFO could not reach {word(n)} {'again ' * n}" for n in range(30)]
    lines[:0] = ["INFO stage took the stage"] * 2
    assert "stage took the stage" in strict_digest("\n".join(lines), limit_bytes=1840).text


def test_a_summary_after_more_json_than_is_read_is_still_shown(monkeypatch):
    monkeypatch.setattr(parsing, "MAX_VALUES", 500)
    digest = compress_output(json.dumps({"items": [{"id": n} for n in range(2000)], "summary": {"verdict": "late"}}))
    assert "only the start was read" in digest and "summary.verdict: late" in digest


@pytest.mark.parametrize("row", ["{n},w{n}x,{total}", "INFO order {n} of w{n}x came to {total}"])
def test_memory_does_not_follow_the_number_of_distinct_values(row):
    rows = [row.format(n=n, total=7_000_000 if n == 59_000 else n + 100_000) for n in range(60_000)]
    text = "id,name,total\n" * ("," in row) + "\n".join(rows)
    tracemalloc.start()
    digest = compress_output(text)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert "100000 to 7000000" in digest and re.search(r"59000.*7000000|7000000.*59000", digest)
    assert peak_bytes < 17_000_000


@pytest.mark.parametrize(
    "top",
    [{"latest": 3, "bypassed": 1, "errors": 0}, {"numTests": 9, "numPassed": 9, "numFailed": 0, "success": False}],
)
def test_a_document_that_only_resembles_a_green_report_keeps_its_tables(top):
    rows = [{"name": f"release-{n}", "channel": "beta" if n == 77 else "stable"} for n in range(400)]
    assert "beta" in compress_output(json.dumps(top | {"releases": rows}))
