import json
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from ctxbox.compressor.digest.factoring import braced
from ctxbox.compressor.digest.for_hook import strict_digest
from ctxbox.compressor.digest.output import compress_output
from tests.compressor.expanding import expanded, ungrouped

quick = settings(max_examples=40)
limits = st.sampled_from([500, 700, 1200, 3000, 7500])
names = st.sampled_from(["a", "src", "lib-2-x", "v1.2", "文档", "tests", "deeply_nested_package"])
paths = st.builds(lambda parts, n: "/".join([*parts, f"f{n}.py"]), st.lists(names, max_size=4), st.integers(0, 5))
texts = st.sampled_from(["", " x = f(a, b)", "\tif err != nil {", "a.py:3: b", "c.go-4-", "error: no", "汉字 " * 30])
messages = st.sampled_from(["no such name", "bad type 'x'", "bad type 'y'", "limit 3 passed", "limit 40 passed, " * 9])


def word(number):
    return "".join(chr(97 + int(digit)) for digit in str(number))


@given(st.lists(st.text("ab/:\\ ,", max_size=12) | paths, max_size=80))
def test_braces_lose_no_item(items):
    assert expanded(braced(items)) == items


@quick
@given(st.lists(st.tuples(paths, st.lists(st.tuples(st.sampled_from(":-"), texts), min_size=1)), min_size=3))
def test_the_hook_loses_no_hit(files):
    lines = [f"{path}{mark}{n}{mark}{text}" for path, hits in files for n, (mark, text) in enumerate(hits * 5, 1)]
    lines.append("1 more file was skipped")
    result = strict_digest("\n".join(lines))
    if result:
        assert result.lossless and ungrouped(result.text.splitlines()[1:]) == lines


@quick
@given(st.lists(st.tuples(st.sampled_from(["", " M ", "?? ", "\tdeleted:    "]), paths), min_size=5), limits)
def test_a_list_that_is_said_to_be_all_shown_is(entries, limit):
    lines = [f"{status}packages/{path}{n}" for status, path in entries for n in range(12)]
    header, *rows = compress_output("\n".join(lines), limit_bytes=limit).splitlines()
    if "all shown" in header:
        assert sorted(expanded(rows)) == sorted(lines)
    if result := strict_digest("\n".join(lines)):
        assert result.lossless and expanded(result.text.splitlines()[1:]) == lines


@quick
@given(st.lists(messages, min_size=1, max_size=30), st.integers(1, 12), st.integers(0, 2), limits)
def test_each_error_has_its_place_or_the_digest_says_that_some_are_left_out(said, times, form, limit):
    forms = [
        "{file}:7:1: error: {message}\n",
        "error: {message}\n --> {file}:7:1\n",
        "\n{file}\n  7:1  error  {message}\n",
    ]
    files = {f"unit_{word(n)}.c": message for n, message in enumerate(said * times)}
    routine = "10:00:00 INFO compiled a unit\n" * 4
    text = "".join(forms[form].format(file=file, message=message) + routine for file, message in files.items())
    digest = compress_output(text + routine * 70, limit_bytes=limit)
    if any(file not in digest for file in files):
        assert re.search(
            r"not shown: \d+ (?:repeat|error kind)|more (?:like it|with this message)(?:\]|.*…\]|, in)", digest
        )
        assert limit < 7500 or len(files) > 120


SHAPES = [
    lambda n, text: f"src/{n % 7}/f{n % 40}.py:{n}:{text}",
    lambda n, text: f" M src/{word(n)}/{n}.py",
    lambda n, text: f"{n},{word(n % 3)},{text}" if n else "id,state,note",
    lambda n, text: f"{word(n):<9} {n:>5}  {text}" if n else "NAME       SIZE  NOTE",
    lambda n, text: json.dumps({"id": n, "note": text, "inner": {"list": [n, {"a": text}]}}),
    lambda n, text: json.dumps({"id": n, text: [{"a": text}]}) + "," if n else "[",
    lambda n, text: f"commit {n:040x}\nAuthor: {word(n % 4)}\n\n    {word(n)} {text}\n",
    lambda n, text: f"diff --git a/{n} b/{n}\n@@ -1 +1,2 @@\n-{text}\n+{text}\n+{n}",
    lambda n, text: f"def f{n}(rows):\n    return rows  # {text}",
    lambda n, text: f"\n## Part {n}\n\n{text}",
    lambda n, text: f"key{n}:\n  inner:\n    value: {text}",
    lambda n, text: f'<testcase name="t{n}"><failure message="{n}">a.py:{n}</failure></testcase>' if n else "<suite>",
    lambda n, text: f"--- FAIL: Test{n} (0.1s)\n    a_test.go:{n}: {text}",
]
damage = st.sampled_from(["", "\r", "\0", "\ud83d", "\x1b[31m", '"', "\n\n", "{", "x" * 17_000]) | st.text(max_size=6)


@settings(max_examples=120)
@given(st.sampled_from(SHAPES), texts, st.integers(20, 250), st.lists(st.tuples(st.floats(0, 1), damage)), limits)
def test_no_shape_however_damaged_outgrows_its_limit_or_its_input(shape, note, count, faults, limit):
    text = "\n".join(shape(n, note) for n in range(count))
    for where, fault in faults[:3]:
        text = text[: int(where * len(text))] + fault + text[int(where * len(text)) :]
    total = len(text.encode(errors="surrogatepass"))
    assert len(compress_output(text, limit_bytes=limit).encode()) <= min(limit, total)
    if result := strict_digest(text, limit_bytes=limit):
        assert len(result.text.encode()) < (total if result.lossless else min(limit + 1, total))
