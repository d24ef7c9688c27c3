import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxbox.compressor.digest.output import compress_output
from tests.compressor.samples import SAMPLES

ROUTINE = "".join(f"compiled module {n} in {n % 7} ms\n" for n in range(2500))
OMISSION = re.compile(r"\[… (?:lines )?(\d+)(?:-(\d+))?(?: omitted(?:, [\d,]+ with errors)?)?\]")

fragments = st.sampled_from(
    [
        "\n",
        "\n",
        "\r\n",
        "\r",
        "error: ",
        "warning: ",
        "\x1b[31m",
        "\x1b",
        "😀",
        "失败",
        "\ud83d",
        "\0",
        "\u2028",
        "a,b",
    ]
) | st.sampled_from(["[", "{", '"k":', "1,", "}", "]", '"', "  ", "50%", "x" * 300])
pieces = st.lists(fragments | st.text(max_size=8), max_size=20).map("".join)


def word(number):
    return "".join(chr(97 + int(digit)) for digit in str(number))


@pytest.mark.parametrize(
    "text", ["", "twenty bytes of text", "ok\nok\n", "\x1b[31mred\r\n", "".join(f"KEY_{n}=v\n" for n in range(200))]
)
def test_text_that_fits_is_untouched(text):
    assert compress_output(text) == text


def test_the_limit_is_in_bytes():
    assert compress_output("汉" * 400, limit_bytes=1200) == "汉" * 400
    assert "line 1 cut" in compress_output("汉" * 401, limit_bytes=1200)


@pytest.mark.parametrize("name", SAMPLES)
def test_the_lines_that_matter_survive_verbatim(name):
    text, needed = SAMPLES[name]
    digest = compress_output(text)
    assert [line for line in needed if line not in digest] == []
    assert "\x1b" not in digest and "Downloading [" not in digest


@pytest.mark.parametrize("limit", [1000, 7500])
@pytest.mark.parametrize("fatal", ["fatal: the linker gave up", "ld terminated with signal 9"])
def test_one_odd_line_among_thousands_survives(fatal, limit):
    digest = compress_output(f"{ROUTINE}{fatal}\n{ROUTINE}", limit_bytes=limit)
    assert f"\n{fatal}\n" in digest
    assert "[×5,000 similar]" in digest


def test_the_digest_invents_no_verdict():
    assert not re.search("error|success|pass", compress_output(ROUTINE))
    assert "1 possible error, all shown" in compress_output(ROUTINE + "error: no space\n")


@pytest.mark.parametrize("limit", [1000, 7500])
def test_errors_that_do_not_fit_are_counted(limit):
    errors = [f"error: symbol {word(n)} is missing" for n in range(3000)]
    digest = compress_output("\n".join([*errors, "done"]), limit_bytes=limit)
    shown = [error for error in errors if f"{error}\n" in digest or f" {error.split()[2]};" in digest]
    assert errors[0] in shown and len(shown) > limit // 50
    assert f"3,000 errors, {3000 - len(shown):,} not shown" in digest


def test_errors_that_differ_in_a_number_are_distinct_but_not_those_that_differ_in_time():
    repeated = "".join(f"10:00:{n:02} ERROR lost the lease\n" for n in range(60))
    digest = compress_output(f"{ROUTINE}{repeated}error: code 41\n{ROUTINE}error: code 42\n{ROUTINE}")
    assert digest.count("lost the lease") == 1
    assert "error: code 41\n" in digest and "error: code 42\n" in digest


def test_one_warning_of_each_kind_is_kept():
    unused = "".join(f"src/error.c:{n}: warning: unused variable ‘{word(n)}’\n" for n in range(300))
    digest = compress_output(f"{ROUTINE}{unused}b.c:1: warning: shift overflows\n{ROUTINE}")
    assert "unused variable ‘a’" in digest and "[299 similar" in digest and "shift overflows" in digest
    assert digest.count("unused variable") <= 3


def test_redraws_are_dropped_but_an_error_that_one_hid_is_not():
    redraws = "".join(f"fetching {n}%\r" for n in range(100))
    digest = compress_output(f"{ROUTINE}{redraws}error: bad mirror\rfetching 100%\n")
    assert "error: bad mirror ␍ fetching 100%  [redraws omitted]" in digest
    assert "fetching 50%" not in digest


def test_text_that_fits_without_its_colours_is_shown_whole():
    lines = [f"row {n}" for n in range(600)]
    digest = compress_output("".join(f"\x1b[1;32m{line}\x1b[0m\r\n" for line in lines))
    assert [line.split("  [×")[0] for line in digest.splitlines()[1:]] == lines


@pytest.mark.parametrize("padding", [3_000, 300_000])
def test_an_error_in_the_middle_of_a_huge_line_is_shown(padding):
    digest = compress_output("ab " * padding + "TypeError: x is undefined " + "cd " * padding + "end")
    assert "TypeError: x is undefined" in digest and "line 1 cut" in digest and digest.endswith("end\n")


@pytest.mark.parametrize("text", ["[" * 50_000 + "]" * 50_000, '{"a":' * 20_000, json.dumps([{"a": 1}] * 5000)[:-9]])
def test_deep_and_truncated_json_is_outlined(text):
    assert "[outline of JSON" in compress_output(text)


def test_a_log_that_starts_with_a_bracket_is_not_taken_for_json():
    assert "outline" not in compress_output("[1] started\n" + ROUTINE)


def test_an_outline_says_when_it_stopped_early():
    assert re.search(r"JSON in the first [\d,]+ of", compress_output(json.dumps([0] * 450_000)))


@given(pieces, pieces, pieces, st.integers(1, 400), st.sampled_from([0, 100, 500, 1000, 1001, 3000, 7500]))
def test_a_digest_is_valid_utf8_within_the_limit_and_the_input(start, middle, end, times, limit):
    text = start + middle * times + end
    digest = compress_output(text, limit_bytes=limit)
    assert len(digest.encode()) <= min(limit, len(text.encode(errors="surrogatepass")))


@given(
    st.lists(
        st.sampled_from(["step", "error: bad", "warning: odd", "  at frame", "", "汉\u2028字\x0c"]),
        min_size=1,
        max_size=9,
    ),
    st.integers(300, 700),
    st.sampled_from([1000, 7500]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_shown_lines_and_omitted_ranges_account_for_every_line_in_order(labels, count, limit, newline):
    lines = [f"INFO {labels[n * n % len(labels)]} {n} of the nightly batch" for n in range(count)]
    number = 1
    for shown in compress_output(newline.join(lines), limit_bytes=limit).split("\n")[1:-1]:
        if omission := OMISSION.fullmatch(shown):
            assert int(omission[1]) == number
            number = int(omission[2] or omission[1]) + 1
        elif not shown.startswith("["):
            assert shown.split("  [")[0] == lines[number - 1]
            number += 1
    assert number == count + 1


def test_every_failing_test_is_named_when_they_all_fit():
    failures = [f"FAILED tests/test_cart.py::test_{word(n)} - assert False" for n in range(70)]
    digest = compress_output(
        "".join(f"{line}\n    detail of {word(n)} and more\n" + ROUTINE[:270] + "\n" for n, line in enumerate(failures))
    )
    assert "70 errors, all shown" in digest
    assert [n for n in range(70) if not re.search(rf"\btest_{word(n)}\b", digest)] == []
