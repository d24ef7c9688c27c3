import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxbox.compressor.digest.output import compress_output
from tests.compressor.samples import SAMPLES

ROUTINE = "".join(f"compiled module {n} in {n % 7} ms\n" for n in range(2500))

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
    assert "bytes omitted" in compress_output("汉" * 401, limit_bytes=1200)


@pytest.mark.parametrize("name", SAMPLES)
def test_the_lines_that_matter_survive_verbatim(name):
    text, needed = SAMPLES[name]
    digest = compress_output(text)
    assert [line for line in needed if re.sub(r"^[\d :-]{20}", "", line) not in digest] == []
    assert "\x1b" not in digest and "Downloading [" not in digest


@pytest.mark.parametrize("limit", [1000, 7500])
@pytest.mark.parametrize("fatal", ["fatal: the linker gave up", "ld terminated with signal 9"])
def test_one_odd_line_among_thousands_survives(fatal, limit):
    digest = compress_output(f"{ROUTINE}{fatal}\n{ROUTINE}", limit_bytes=limit)
    assert f"2501: {fatal}\n" in digest
    assert "×5,000 from line 1: compiled module ‹0 to 2499›" in digest


def test_the_digest_invents_no_verdict():
    assert not re.search("error|success|pass", compress_output(ROUTINE))
    assert "[errors]\n2501: error: no space" in compress_output(ROUTINE + "error: no space\n")


@pytest.mark.parametrize("limit", [1000, 7500])
def test_errors_that_do_not_fit_are_counted(limit):
    errors = [f"error: symbol {word(n)} is missing" for n in range(3000)]
    digest = compress_output("\n".join([*errors, "done"]), limit_bytes=limit)
    assert "×3,000 from line 1: error: symbol ‹a, +2,999 others› is missing" in digest
    few = compress_output(ROUTINE + "\n".join(errors[:30]))
    assert all(error in few for error in errors[:30])


def test_errors_that_differ_in_a_number_are_distinct_but_not_those_that_differ_in_time():
    repeated = "".join(f"10:00:{n:02} ERROR lost the lease\n" for n in range(60))
    digest = compress_output(f"{ROUTINE}{repeated}error: code 41\n{ROUTINE}error: code 42\n{ROUTINE}")
    assert digest.count("lost the lease") == 1
    assert "error: code 41\n" in digest and "error: code 42]" in digest


def test_one_warning_of_each_kind_is_kept():
    unused = "".join(f"src/error.c:{n}: warning: unused variable ‘{word(n)}’\n" for n in range(300))
    digest = compress_output(f"{ROUTINE}{unused}b.c:1: warning: shift overflows\n{ROUTINE}")
    assert "unused variable ‘a’" in digest and "[299 more like it" in digest and "shift overflows" in digest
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
    assert "TypeError: x is undefined" in digest and "[…]" in digest and digest.endswith("end\n")


@pytest.mark.parametrize("text", ["[" * 50_000 + "]" * 50_000, '{"a":' * 20_000])
def test_json_that_is_too_deep_to_read_keeps_its_ends(text):
    assert "its start and its end" in compress_output(text)


def test_json_that_is_cut_short_is_read_as_far_as_it_goes():
    assert "JSON that is cut short]\n[items: 4,999 records" in compress_output(json.dumps([{"a": 1}] * 5000)[:-9])


def test_a_log_that_starts_with_a_bracket_is_not_taken_for_json():
    assert "JSON" not in compress_output("[1] started\n" + ROUTINE)


def test_a_digest_says_when_it_stopped_reading():
    assert "only the start was read" in compress_output(json.dumps([[]] * 200_000))


def test_a_list_of_names_that_fits_without_its_padding_keeps_every_item():
    digest = compress_output("".join(f"{word(n):<40} 1.{n}\n" for n in range(400)))
    assert all(f"\n{word(n)} 1.{n}\n" in digest for n in range(400))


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
def test_each_shown_line_has_its_own_number(labels, count, limit, newline):
    lines = [f"INFO {labels[n * n % len(labels)]} {n} of the nightly batch" for n in range(count)]
    digest = compress_output(newline.join(lines), limit_bytes=limit)
    numbered = re.findall(r"^(\d+): (.*)", digest, re.M)
    assert numbered and all(lines[int(number) - 1] == shown for number, shown in numbered)


def test_every_failing_test_is_named_when_they_all_fit():
    failures = [f"FAILED tests/test_cart.py::test_{word(n)} - assert False" for n in range(70)]
    digest = compress_output(
        "".join(f"{line}\n    detail of {word(n)} and more\n" + ROUTINE[:270] + "\n" for n, line in enumerate(failures))
    )
    assert [n for n in range(70) if not re.search(rf"\btest_{word(n)}\b", digest)] == []
