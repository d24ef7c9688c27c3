import json
import re

import pytest

from ctxbox.compressor.digest.output import compress_output

NAMES = [f"{first}{second}" for first in ("cart", "tax", "mail", "user", "stock") for second in "abcdefghijkl"]

FUNCTIONS = {
    "python": "@cached\nasync def {name}(rows):\n    total = sum(rows)\n    return total\n",
    "go": "// Sums.\nfunc (s *Shop) {name}(rows []int) int {{\n\treturn sum(rows)\n}}\n",
    "typescript": "// Sums.\nexport const {name} = (rows: number[]): number => {{\n  return sum(rows);\n}};\n",
    "rust": "#[inline]\npub fn {name}(rows: &[u32]) -> u32 {{\n    rows.iter().sum()\n}}\n",
    "java": "@Override\npublic int {name}(List<Integer> rows) throws IOException {{\n    return sum(rows);\n}}\n",
    "c": "/* Sums. */\nstatic int *{name}(const int *rows) {{\n    return sum(&rows[0]);\n}}\n",
    "c#": "[Pure]\npublic int {name}(ref int[] rows) {{\n    return rows.Sum(x => x);\n}}\n",
    "ruby": "# Sums.\ndef {name}(rows)\n  rows.sum {{ |row| row.total }}\nend\n",
}


@pytest.mark.parametrize("language", FUNCTIONS)
@pytest.mark.parametrize("numbered", [False, True])
def test_each_definition_has_its_lines(language, numbered):
    text = "".join(FUNCTIONS[language].format(name=name) for name in NAMES)
    if numbered:
        text = "".join(f"{n:>6}\t{line}\n" for n, line in enumerate(text.splitlines(), 500))
    digest = compress_output(text, limit_bytes=3000)
    assert "an outline of 60 definitions" in digest and ("the file's line 500" in digest) == numbered
    assert all(re.search(rf"^{4 * n + 2}-{4 * n + 4}: .*{name}", digest, re.M) for n, name in enumerate(NAMES))


def test_a_language_without_a_grammar_is_outlined_by_indentation():
    body = "    my $rows = shift @_ unless $done;\n" * 6
    digest = compress_output("".join(f"sub {name} {{\n{body}}}\n" for name in NAMES))
    assert all(f"{8 * n + 1}-{8 * n + 7}: sub {name}" in digest for n, name in enumerate(NAMES))


def test_markdown_is_outlined_by_its_headings_outside_code():
    section = "\n```sh\n## not a heading\n```\n" + "这是一段说明文字。" * 10 + "\n\n"
    digest = compress_output("".join(f"## {name}\n{section}" for name in NAMES))
    assert "60 headings" in digest
    assert all(f"{7 * n + 1}-{7 * n + 7}: ## {name}\n" in digest for n, name in enumerate(NAMES))


@pytest.mark.parametrize(
    ("heading", "row"),
    [
        ("\ufeffid,city,state,total\r\n", '{},"{}",{},{}\r\n'),
        ("id\tcity\tstate\ttotal\n", "{}\t{}\t{}\t{}\n"),
        ("| id | city | state | total |\n|---|---|---|---|\n", "| {} | {} | {} | {} |\n"),
        ("ID     CITY        STATE      TOTAL\n", "{:<7}{:<12}{:<11}{}\n"),
    ],
)
def test_a_table_gives_its_columns_and_its_rare_row(heading, row):
    rows = [row.format(n, "Lyon, FR", "paid", n % 60) for n in range(2000)]
    rows[700] = row.format(700, "Oslo", "disputed", 9000)
    digest = compress_output(heading + "".join(rows)).lower()
    assert "2,000 rows" in digest and "state: paid ×1,999, disputed" in digest
    assert re.search(r"total: 9000.*disputed.* in id 700", digest) and "0 to 9000" in digest


def test_a_quoted_cell_may_hold_a_line_break():
    rows = "".join(f'{n},{"open" if n != 500 else "stuck"},"first line\nsecond, line"\n' for n in range(900))
    digest = compress_output(f"id,state,note\n{rows}")
    assert "900 rows" in digest and "state: stuck]\n500\n" in digest


def test_json_records_come_with_the_fields_beside_them():
    jobs = [{"id": n, "state": "stuck" if n == 300 else "ok"} for n in range(2000)]
    digest = compress_output(json.dumps({"jobs": jobs, "next": "p2"}))
    assert "next: p2" in digest and "state: ok ×1,999, stuck" in digest and "state: stuck in id 300" in digest


def test_nested_json_records_carry_their_parents_fields():
    messages = [{"line": n, "message": f"rule {n} is broken", "source": "x" * 200} for n in (7, 9)]
    digest = compress_output(json.dumps([{"file": f"{name}.js", "messages": messages} for name in NAMES]))
    assert "9 | message: rule 9 is broken]" in digest and all(digest.count(f"{name}.js") >= 2 for name in NAMES)


def test_a_json_document_without_records_keeps_every_value_and_cuts_the_long_one():
    digest = compress_output(json.dumps({"title": "Slow", "body": "word " * 5000, "author": {"login": "dev"}}))
    assert "\ntitle: Slow\n" in digest and "\nauthor.login: dev\n" in digest and len(digest) > 6000


def test_xml_failures_keep_their_name_place_and_message():
    failure = '<failure message="got {n} &amp; wanted 0">at t.{name}(T.java:{n})</failure>'
    cases = [
        f'<testcase classname="T" name="{name}_{k}">{failure.format(n=n, name=name) if k == 3 else ""}</testcase>'
        for n, name in enumerate(NAMES)
        for k in range(5)
    ]
    digest = compress_output(f'<?xml version="1.0"?><testsuite tests="300" failures="60">{"".join(cases)}</testsuite>')
    assert "tests=300 failures=60" in digest
    assert all(f"{name}_3 | got {n} & wanted 0 | at t.{name}(T.java:{n})" in digest for n, name in enumerate(NAMES))


def test_xml_entities_are_not_expanded():
    body = '<testcase name="a"><failure message="&big; again"/></testcase>' * 200
    assert "; XML]" in compress_output(f"<suite>{body.replace('&big;', 'plain')}</suite>")
    assert "; XML]" not in compress_output(f'<!DOCTYPE suite [<!ENTITY big "xx">]><suite>{body}</suite>')


def test_hits_give_up_context_then_text_then_places_but_never_a_file():
    def hits(count, reach):
        lines = [
            f"src/{name}.py{mark}{100 * n + offset}{mark}value_{n} = lookup('{name}', {offset})"
            for name in NAMES
            for n in range(1, count + 1)
            for offset in range(reach + 1)
            for mark in ["-" if offset else ":"]
        ]
        digest = compress_output("\n".join(lines))
        assert all(f"{name}.py" in digest for name in NAMES)
        return digest.partition("\n")[0]

    assert "60 hits in 60 files, all shown with their text; the lines around them omitted" in hits(1, 9)
    assert "every place listed" in hits(12, 0)
    assert "counted by file" in hits(200, 0)


def test_paths_that_do_not_fit_are_counted_by_folder_and_a_rare_status_is_listed():
    lines = [f" M src/{name}/file_{n}.py" for name in NAMES for n in range(100)]
    digest = compress_output("\n".join([*lines[:3000], " D src/gone.py", *lines[3000:]]))
    assert " D src/gone.py\n" in digest and all(f"{name}/ ×100" in digest for name in NAMES)


def test_a_diff_inside_a_log_keeps_its_hunk_and_the_log_its_error():
    routine = "".join(f"restored layer {n}\n" for n in range(900))
    hunk = "@@ -1,2 +1,2 @@\n same\n--- a comment\n+++ a counter\n"
    digest = compress_output(f"{routine}--- a/x.sql\n+++ b/x.sql\n{hunk}error: stale files\n{routine}")
    assert "x.sql +1 -1 (lines 901-906)" in digest and hunk in digest and "error: stale files\n" in digest


def test_a_legend_does_not_shift_the_start_of_each_record():
    block = '  # a.{0} will be created\n  + resource "a" "{0}" {{\n' + "      + size = 20\n" * 9 + "    }}\n\n"
    digest = compress_output("Symbols:\n  + create\n\n" + "".join(map(block.format, NAMES)))
    assert all(f"a.{name} will be created" in digest for name in NAMES)


def test_tests_that_share_a_message_but_not_their_values_each_keep_them():
    report = (
        "  ● saves {0}\n\n    expect(a).toEqual(b)\n\n    - total: {1}\n    + total: 0\n\n      at x ({0}.js:4:2)\n\n"
    )
    text = "PASS a.js\n" * 800 + "".join(report.format(name, n) for n, name in enumerate(NAMES[:20], 100))
    digest = compress_output(text)
    assert all(re.search(rf"{name}\b[^●;]*- total: {n}\b", digest) for n, name in enumerate(NAMES[:20], 100))


def test_failures_too_many_to_show_are_still_named():
    text = "".join(
        f"--- FAIL: Test_{name} (0.1s)\n    a_test.go:{n}: {' '.join(NAMES[n : n + 1 + n % 9] * 8)}\n"
        for n, name in enumerate(NAMES)
    )
    digest = compress_output(text)
    assert all(f"Test_{name}" in digest and f"a_test.go:{n}" in digest for n, name in enumerate(NAMES))


def test_a_report_that_is_mostly_source_is_still_a_report():
    source = "".join(f"    def step_{n}(rows):\n        return load(rows)\n" for n in range(600))
    failure = "E       assert 1 == 2\n\ntests/test_a.py:9: AssertionError\n"
    digest = compress_output(f"____ test_a ____\n{source}{failure}===== 1 failed in 0.1s =====\n")
    assert "assert 1 == 2" in digest and "tests/test_a.py:9" in digest and "1 failed" in digest


def test_a_grand_total_is_not_added_to_its_parts():
    parts = "[INFO] Tests run: 9, Failures: 0, Time elapsed: 0.1 s - in ShopTest\n" * 200
    digest = compress_output(f"{parts}[INFO] Tests run: 1800, Failures: 0\n")
    assert "add up to 1,800 tests run" in digest and "3,600" not in digest


@pytest.mark.parametrize(
    "template",
    [
        "/* Opens it, and says what that involves. */\nextern DIR *{name} (const char *__name) __THROW __wur;\n",
        '{name}() {{\n    if [ -f "$1" ]; then\n        echo "$1" >&2\n    fi\n}}\n',
        "sub {name} {{ _move(@_); }}\nsub _{name} {{\n    if ($x) {{\n\tmy $y = 1;\n\tmy $z = 2;\n    }}\n}}\n",
    ],
    ids=["prototypes with macros", "shell", "one-line blocks"],
)
def test_an_outline_names_definitions_of_every_form(template):
    digest = compress_output("".join(template.format(name=name) for name in NAMES), limit_bytes=3500)
    assert all(re.search(rf"^\d[\d-]*: .*\b{name}\b", digest, re.M) for name in NAMES)


def test_a_plan_is_not_source_code():
    change = '  # bucket.{0} will be updated\n  ~ resource "bucket" "{0}" {{\n      ~ tags = {{\n        }}\n    }}\n\n'
    digest = compress_output("".join(map(change.format, NAMES)) + "Plan: 60 to change.\n", limit_bytes=4000)
    assert "60 records" in digest and "Plan: 60 to change." in digest


@pytest.mark.parametrize("template", ["{size}\t./my lib/{n}", "{size:>7} src/{n}.py", "{size}K\tsrc/{n}"])
def test_the_largest_amounts_come_first(template):
    rows = [template.format(size=n * 37 % 900, n=n) for n in range(900)]
    rows[400] = template.format(size=5000, n=400)
    digest = compress_output("\n".join([*rows, "du: cannot read directory 'x'"]))
    assert re.search(r"values\]\namount: 5000K? in .*400", digest) and "cannot read" in digest


def test_numbered_lines_are_not_amounts():
    assert "amount" not in compress_output("".join(f"{n:>6}\tsrc/{n}.py\n" for n in range(900)))


@pytest.mark.parametrize("details", ["", "-rw-r--r-- 1 dev dev  214 Mar  1 10:00 "])
def test_a_recursive_listing_names_every_folder(details):
    def listing(files):
        entries = "".join(f"{details}a file {n}.txt\n" for n in range(files))
        return ".:\n\n" + "".join(f"./{name}:\n{entries}\n" for name in NAMES)

    assert all(f"{name}/ ×40" in compress_output(listing(40)) for name in NAMES)
    if details:
        assert all(f"{name}/{{a file 0.txt, " in compress_output(listing(4)) for name in NAMES)


def test_an_archives_listing_keeps_a_rare_mode():
    rows = [f"-rw-r--r-- dev/dev 214 2031-04-02 10:00 app/{name}/{n}.py" for name in NAMES for n in range(5)]
    rows[7] = rows[7].replace("rw-r--r--", "rwxrwxrwx")
    digest = compress_output("\n".join(rows))
    assert "300 rows, each listed" in digest and "mode: -rwxrwxrwx]\napp/cartb/2.py\n" in digest


def test_each_commit_of_an_annotated_file_has_its_lines():
    commits = ["^1a2b3c4 (Ann 2031-04-02 10:00:00 +0000", "5d6e7f80 (Bo  2031-05-02 11:00:00 +0000"]
    digest = compress_output("".join(f"{commits[n in (200, 201, 250)]} {n:>3}) f({n})\n" for n in range(1, 401)))
    assert re.search(r"×3 with commit: 5d6e7f80 .*\n200 .*\n201 .*\n250 ", digest)


def test_aligned_numbers_are_not_nested_blocks():
    text = "".join(f"{7 ** (n % 6):>8} bytes in {name} {n}\n" for n, name in enumerate(NAMES * 20))
    assert "outline" not in compress_output(text)
