import re
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxbox.base.documents import Limits
from ctxbox.base.errors import InvalidInputError
from ctxbox.base.text import size
from ctxbox.outputs.output_store import OutputStore

pytestmark = pytest.mark.anyio

ROWS = "".join(f"row {number}\n" for number in range(1, 40_001))


@pytest.fixture
def reader(output_store, owner):
    async def store(text):
        return partial(output_store.read, owner, (await output_store.store(owner, "run", text)).handle)

    return store


async def all_pages(read, **options):
    """The rows of every page, following each note as an agent would."""
    rows, line, column = [], 1, 1
    while True:
        page = await read(first_line=line, column=column, limit_bytes=2000, **options)
        assert size(page) <= 2000
        *shown, note = page.split("\n")
        rows += [re.fullmatch(r"(\d+)(?::(\d+))?: (.*)", row).groups("1") for row in shown]
        if not (more := re.search(r"continue from line (\d+)(?:, column (\d+))?", note)):
            return rows
        line, column = map(int, more.groups("1"))


async def test_a_range_is_numbered_and_clipped_to_the_text(reader):
    read = await reader(ROWS)
    assert await read(first_line=777, last_line=778) == "777: row 777\n778: row 778\n[lines 777-778 of 40000]"
    assert await read(first_line=40_000, last_line=10**30) == "40000: row 40000\n[lines 40000-40000 of 40000]"


LINES = st.lists(
    st.sampled_from(["", "a\r", "x\u2028y", "汉" * 1599, "ab " * 1500, "z" * 1600]), min_size=1, max_size=6
)


@settings(max_examples=25)
@given(lines=LINES)
async def test_following_the_notes_gives_back_every_character(reader, lines):
    rebuilt = [""] * len(lines)
    for line, column, text in await all_pages(await reader("\n".join(lines) + "\n")):
        assert int(column) == len(rebuilt[int(line) - 1]) + 1
        rebuilt[int(line) - 1] += text
    assert rebuilt == lines


async def test_a_pattern_pages_through_every_matching_line_once(reader):
    rows = await all_pages(await reader(ROWS), pattern=r"^row \d*00$")
    assert rows == [(str(number), "1", f"row {number}") for number in range(100, 40_001, 100)]


async def test_a_pattern_keeps_to_the_range(reader):
    read = await reader(ROWS)
    assert await read(pattern="5$", first_line=6, last_line=24) == "15: row 15\n[1 match in lines 6-24]"


async def test_a_pattern_finds_each_match_on_one_huge_line(reader):
    text = "".join(f"id{number}end" + "é" * 9001 for number in range(60))
    read = await reader(text)
    rows = await all_pages(read, pattern=r"id\d+end")
    assert [re.search(r"id(\d+)end", shown)[1] for *_, shown in rows] == [str(number) for number in range(60)]
    assert all(text.startswith(shown.rstrip("…"), int(column) - 1) for _, column, shown in rows)
    assert await read(pattern="^é") == "[no matches in lines 1-1]"
    assert len(await all_pages(read, pattern="é$")) == 1


@pytest.mark.parametrize(
    ("pattern", "lines"), [("error", "12"), ("Error", "1"), ("two$", "2"), ("^$", "3"), (r"\Wx", "4"), ("x*", "1234")]
)
async def test_patterns_work_line_by_line_and_mind_case_only_if_they_have_a_capital(reader, pattern, lines):
    rows = await all_pages(await reader("Error one\r\nerror two\r\n\r\ncall(X"), pattern=pattern)
    assert "".join(line for line, *_ in rows) == lines


async def test_a_broken_pattern_is_matched_as_text_and_says_so(reader):
    page = await (await reader("one\ncall(x)\n"))(pattern="call(")
    assert "plain text" in page and "2: call(x)" in page


async def test_a_pattern_that_would_backtrack_for_ever_returns(reader):
    assert "no matches" in await (await reader("a" * 100_000 + "!"))(pattern="(a+)+$")


async def test_a_pattern_out_of_time_says_where_to_continue(database, output_store, owner):
    stored = await output_store.store(owner, "run", ROWS)
    page = await OutputStore(database, Limits(pattern_seconds=0)).read(owner, stored.handle, pattern="absent")
    assert page.startswith("[out of time; continue from line ") and int(page[:-1].split()[-1]) > 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"first_line": 0}, "count from 1"),
        ({"first_line": 2, "last_line": 1}, "cannot come before"),
        ({"first_line": 3}, "ends at line 2"),
        ({"column": 10**12}, "ends before column"),
        ({"pattern": "x" * 501}, "1 to 500 characters"),
        ({"pattern": ".{999}x.{999}"}, "too complex"),
    ],
)
async def test_a_bad_request_names_its_cause(reader, options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        await (await reader("one\ntwo\n"))(**options)


async def test_an_empty_output_says_so(reader):
    assert await (await reader(""))() == "[empty]"
