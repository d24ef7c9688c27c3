"""What is rare is shown and what is routine is not, through the command and through the hook."""

import json
import random
import re

import pytest

from ctxbox.config.project import ProjectConfig
from ctxbox.routing.results import shorter_result
from ctxbox.sessions.observations import Shell, ToolFinished
from tests.compressor.expanding import spelled_out
from tests.compressor.test_cases import by_command, case

HANDLE_BYTES = 80


def after_hook(text):
    """What the agent sees of a command's output: the hook's replacement, or else all of it."""
    shorter = shorter_result(ToolFinished(Shell("make"), text), len(text.encode()), ProjectConfig(), verbatim=True)
    return shorter.with_handle("out_0123456789ab") if shorter else text


both = pytest.mark.parametrize("seen", [by_command, after_hook])


def word(number):
    return "".join(chr(97 + int(digit)) for digit in str(number))


@both
@pytest.mark.parametrize(
    ("name", "needed"),
    [
        ("status-500-at-info.txt", ["/api/items/61 500 3 ms", "/api/items/62 500 25 ms", "200 ×198, 500 ×2"]),
        ("errors-in-ru.txt", ["ОШИБКА не удалось списать оплату", "quota_mapper", "quota_cache"]),
        ("tasks-three-changed.txt", ["stock_writer", "order_guard", "basket_guard", "changed=3"]),
        ("place-after-long-value.txt", ["test_page_lists_empty_shelf", "ShelfTest.php:69", 'contains "Empty shelf"']),
        ("rare-warnings.txt", ["-Wreorder", "-Wstringop-overflow", "-Wmaybe-uninitialized", "-Warray-bounds"]),
        ("bare-error-after-steps.txt", ["Uploading shop_2.1_x64-setup.exe.sig", "##[error]Not Found"]),
        ("cause-cut-from-wide-line.txt", ["the disk image is missing from the storage pool"]),
        ("cr-line-ends.log", ["ERROR payment declined for order 7"]),
        ("query-plan.txt", ["shop.route_guard", "CPU: 8.10m (82.65%), Output: 910000000 rows"]),
    ],
)
def test_the_rare_line_is_shown(seen, name, needed):
    shown = seen(case(name))
    assert [text for text in needed if text not in shown] == []


@both
def test_one_number_among_zeros_is_shown_and_no_member_stands_for_all(seen):
    lines = [f"INFO tenant {n}: would delete {48213 if n == 131 else 0} rows\n" for n in range(300)]
    shown = seen("".join(lines))
    assert lines[131] in shown and "×300 from line 1: INFO tenant ‹0: to 299:› would delete ‹0 ×299, 48213›" in shown


def test_threads_are_counted_by_state_and_stack():
    text = case("thread-dump.txt")
    digest = by_command(text)
    assert re.search(r"×45 with .*0x7a11c0de.*BLOCKED.*RateTable\.lookup", digest)
    assert re.search(r'locked <0x7a11c0de>.*\n"worker-30"', digest)
    assert digest.count("BLOCKED") == 1 and digest.count("waiting for monitor entry") == 1
    assert after_hook(text) == text


@both
def test_every_place_after_a_blank_line_is_shown(seen):
    text = case("place-after-blank-line.txt")
    places = re.findall(r"at (checks/\S+)", text)
    shown = spelled_out(seen(text))
    assert len(places) == 44 and all(place in shown for place in places)


@both
def test_lint_is_counted_by_rule_and_a_rare_rule_is_shown_in_full(seen):
    lines = [f"m{n % 9}.py:{n}:80: E501 line too long ({81 + n % 30} > 79 characters)\n" for n in range(400)]
    lines[217] = "m3.py:217:5: F821 undefined name 'totl'\n"
    shown = seen("".join(lines))
    assert lines[217] in shown and "[398 more like it" in shown and len(shown) < 1000


def test_an_indented_build_log_has_its_warning_once_and_its_last_line():
    text = case("indented-build-log.txt")
    digest = by_command(text)
    assert digest.count("is deprecated") == 1 and text.splitlines()[-1] in digest
    assert text.splitlines()[-1] in after_hook(text)


@both
@pytest.mark.parametrize(
    ("passed", "tally"),
    [
        ("tests/test_shop.py::test_{} PASSED [ 50%]", "===== 300 passed in 1.02s ====="),
        ("test shop::keeps_the_{} ... ok", "test result: ok. 300 passed; 0 failed; 0 ignored"),
        ("    ✓ keeps the rows of the {} (2 ms)", "Tests:       300 passed, 300 total"),
        ("=== RUN   Test{0}\n--- PASS: Test{0} (0.00s)", "ok  \texample.test/shop\t0.412s"),
    ],
)
def test_a_green_run_is_its_tally(seen, passed, tally):
    shown = seen("".join(passed.format(f"{word(n)}_total") + "\n" for n in range(300)) + tally + "\n")
    assert tally in shown and "_total" not in shown and len(shown.encode()) + HANDLE_BYTES <= 600


@both
def test_a_green_run_keeps_its_last_line(seen):
    passes = "".join(f"tests/test_shop.py::test_{word(n)} PASSED\n" for n in range(300))
    assert "Terminated" in seen(passes + "===== 300 passed in 1s =====\nTerminated\n")


@both
def test_a_failure_after_passing_tests_is_no_green_run(seen):
    passes = "".join(f"tests/test_shop.py::test_{word(n)} PASSED\n" for n in range(300))
    errors = [f"shop/{word(n)}.py:{n}: error: Missing return statement" for n in range(1, 9)]
    shown = seen(passes + "===== 300 passed in 1s =====\n" + "\n".join(errors))
    assert all(error.partition(": ")[0] in shown for error in errors)


@both
def test_an_odd_line_is_shown_among_many_warnings(seen):
    lines = [f"src/{word(n)}.c:{n}:1: warning: {word(n % 40)} {'hides it ' * (n % 40)}[-Wshadow]" for n in range(400)]
    lines[200] = "the linker fell back to a static build"
    assert lines[200] in seen("\n".join(lines))


@both
def test_the_fields_that_tell_records_apart_are_shown(seen):
    text = case("manifests.yaml")
    shown = seen(text)
    assert all(field in shown for field in re.findall(r"(?:kind|  name): (\S+)", text))
    shown = seen(case("advisories-by-id.json"))
    for advisory in json.loads(case("advisories-by-id.json"))["advisories"].values():
        assert re.search(rf"{advisory['module_name']}\W.{{0,30}}{advisory['severity']}", shown, re.S)


@pytest.mark.parametrize(
    ("name", "extent"), [("amounts-with-thousands.csv", "2.50 to 2,000.50"), ("decimal-commas.csv", "2,50 to 2000,50")]
)
def test_a_range_is_true_in_any_notation(name, extent):
    assert f"amount: {extent}\n" in by_command(case(name))
    assert after_hook(case(name)) == case(name)


def test_numbers_that_cannot_be_compared_have_no_range():
    rows = "".join(f"{n},item {word(n)} of the shop,{n % 90} {'kg' if n % 2 else 'lb'}\n" for n in range(400))
    assert not re.search(r"weight: .* to ", by_command(f"id,name,weight\n{rows}"))


def test_one_long_function_keeps_its_end():
    text = "def total(rows):\n" + "".join(f"    part_{n} = sum(rows[{n}:])\n" for n in range(290)) + "    return 7\n"
    assert by_command(text).endswith("    return 7\n")
    assert after_hook(text) == text


def test_overloads_keep_their_signatures_and_imports_are_left_out():
    imports = "".join(f"import shop.parts.Part{n};\n" for n in range(150))
    method = "    public static void check{}(final Part{} part) {{\n        run(part);\n    }}\n"
    text = f"{imports}public class Checks {{\n{''.join(method.format(word(n // 60), n) for n in range(180))}}}\n"
    digest = by_command(text)
    assert all(f"(final Part{n} part)" in digest for n in range(180)) and "import" not in digest
    assert after_hook(text) == text


def test_a_diff_shows_logic_before_exports_imports_and_comments():
    def change(path, added):
        body = "".join(f" context({n});\n" for n in range(20)) + "".join(f"+{line}\n" for line in added)
        return f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1,20 +1,{20 + len(added)} @@\n{body}"

    text = "".join(change(f"index{n}.ts", [f"export * from './part{n}';"]) for n in range(4))
    for n in range(4):
        preamble = [f"import {{ a{k} }} from './a{k}';" for k in range(40)] + ["// Explains it at length."] * 200
        text += change(f"logic{n}.ts", [*preamble, *(f"if (rows > {k}) retry{n}();" for k in range(170))])
    digest = by_command(text)
    assert all(f"+if (rows > 0) retry{n}();" in digest and f"index{n}.ts +1 -0" in digest for n in range(4))
    assert not re.search(r"^\+(?:export|import|//)| context\(", digest, re.M)
    assert after_hook(text) == text


FORMATS = [
    "2031-05-06 10:{minute:02}:07 INFO {method} /items/{n} {status} {took} ms",
    "ts=10:{minute:02}:07 level=info id={n} method={method} status={status} took={took}ms",
    '{{"level":"info","id":{n},"method":"{method}","status":{status},"took":{took}}}',
    '10.0.0.{minute} - - [06/May/2031:10:{minute:02}:07 +0000] "{method} /items/{n} HTTP/1.1" {status} {took}',
    "10:{minute:02}:07 ИНФО заказ {n} способ {method} ответ {status} за {took} мс",
    "{n},{method},{status},{took}",
    '{{"id":{n},"method":"{method}","status":{status},"took":{took}}}',
]


@pytest.mark.parametrize("seed", range(42))
def test_one_planted_value_is_found(seed):
    draw = random.Random(seed)
    form = FORMATS[seed % len(FORMATS)]
    count = draw.randrange(700, 1500)
    rows = [
        {"n": n, "minute": n * 60 // count, "method": draw.choice(["GET", "POST"])}
        | {"status": draw.choice([200, 200, 304]), "took": draw.randrange(5, 90)}
        for n in range(count)
    ]
    planted = draw.choice(rows)
    field, value = draw.choice([("status", 503), ("took", draw.randrange(5000, 90000)), ("method", "PURGE")])
    planted[field] = value
    text = "id,method,status,took\n" * form.startswith("{n},") + "".join(form.format(**row) + "\n" for row in rows)
    for shown in (by_command(text), after_hook(text)):
        assert any(str(value) in line and re.search(rf"\b{planted['n']}\b", line) for line in shown.splitlines())


@pytest.mark.parametrize("seed", range(10))
def test_the_counts_and_ranges_of_a_template_are_true(seed):
    draw = random.Random(seed)
    took = [draw.randrange(-50, 10 ** draw.randrange(1, 6)) for _ in range(600)]
    states = draw.choices(["hit", "miss"], k=len(took))
    digest = by_command("".join(f"INFO cache {state} in {ms:,} ms\n" for state, ms in zip(states, took, strict=True)))
    said = re.findall(r"×(\d+) from line \d+: INFO cache (\w+) in ‹(\S+) to (\S+)› ms", digest)
    assert len(said) == 2
    for count, state, lowest, highest in said:
        own = [ms for other, ms in zip(states, took, strict=True) if other == state]
        assert (int(count), lowest, highest) == (len(own), f"{min(own):,}", f"{max(own):,}")
